"""From what a person types to the samples, subjects and findings that they mean."""

import difflib
import unicodedata
from collections.abc import Sequence

import pandas as pd

from curate.domain.enums import Status
from curate.domain.labels import tidy
from curate.errors import CurateError


def in_a_reference(thing: str, source: str) -> CurateError:
    return CurateError(f"{thing} is in the reference {source!r}, which is never edited.")


def _people(samples: pd.DataFrame) -> pd.DataFrame:
    rows = samples[["subject_id", "subject", "source", "country", "path", "status"]]
    rows = rows[rows["status"] != Status.REFERENCE]
    rows = rows.dropna(subset="subject_id").assign(gone=rows["status"] == Status.MISSING)
    return rows.drop_duplicates(["subject_id", "source", "country", "gone"])


def subjects_called(samples: pd.DataFrame, name: str) -> pd.DataFrame:
    """One row for each subject with this id, `name`, `source/name` or `country/name`."""
    people, name = _people(samples), tidy(name)
    fits = (people["subject_id"] == name) | (people["subject"] == name)
    if not fits.any():
        for qualifier in ("source", "country"):
            fits |= people[qualifier] + "/" + people["subject"] == name
    # Somebody whose files are gone yields the name to whoever has it now.
    here = fits & ~people["gone"]
    return people[here if here.any() else fits].drop_duplicates("subject_id")


def subject(samples: pd.DataFrame, name: str) -> str:
    """The id of the one subject that goes by this name."""
    found = subjects_called(samples, name)
    if len(found) == 1:
        return str(found["subject_id"].iloc[0])
    if len(found):
        choices = found["subject_id"] + " (" + found["source"] + "/" + found["path"] + ")"
        raise CurateError(
            f"{len(found)} subjects are called {name!r}. Write SOURCE/NAME or COUNTRY/NAME, "
            f"or give the id: {', '.join(choices.head(5))}."
        )
    if len(theirs := samples[(samples["subject"] == name) | (samples["subject_id"] == name)]):
        raise in_a_reference(name, theirs["source"].iloc[0])
    known = {own.casefold(): own for own in samples["subject"].dropna().unique()}
    close = [known[own] for own in difflib.get_close_matches(name.casefold(), known, 3)]
    hint = f"Did you mean {' or '.join(close)}?" if close else "Give a name or a subject_id."
    raise CurateError(f"There is no subject {name!r}. {hint}")


def samples_called(samples: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Each name is an id, or the end of `source/path`."""
    ids = set(samples.loc[samples["id"].isin(names), "id"])
    if not (names := [name for name in names if name not in ids]):
        return samples[samples["id"].isin(ids)]
    full_paths = "/" + samples["source"] + "/" + samples["path"]
    for name in names:
        written = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
        found = samples[samples["path"] == written]
        found = found if len(found) else samples[full_paths == "/" + written]
        found = found if len(found) else samples[full_paths.str.endswith("/" + written)]
        here = found[~found["status"].isin([Status.MISSING, Status.REFERENCE])]
        found = here if len(here) else found
        if len(found) != 1:
            some = ", ".join(full_paths[found.index].str[1:].head(3))
            raise CurateError(
                f"{name!r} fits {len(found)} samples, such as {some}. Give more of its path."
                if len(found)
                else f"There is no sample {name!r}. Give its id, or its path under the source."
            )
        ids.add(found["id"].iloc[0])
    return samples[samples["id"].isin(ids)]
