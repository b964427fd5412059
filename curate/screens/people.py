"""The list of people, with search and filters."""

from collections import Counter

import numpy as np
import pandas as pd

from curate.domain.enums import Status
from curate.domain.labels import tidy
from curate.domain.roster import asked_about
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.screens import names
from curate.screens.catalogue import Catalogue, picture_key, searchable

_LACKS = "lacks:"


def filters(catalogue: Catalogue) -> list[list[str]]:
    """Each with its words."""
    plain = [["", "Everybody"], ["open", "With questions"], ["unnamed", "Unnamed"]]
    return plain + [[_LACKS + label, f"No {label} yet"] for label in catalogue.labels]


def listed(catalogue: Catalogue, search: str = "", only: str = "") -> pd.Index:
    """The ids by name, but with names that are or start with the search first."""
    texts, words = catalogue.searchable_names, searchable(pd.Series([search])).iloc[0].split()
    for word in words:
        texts = texts[texts.str.contains(word, regex=False)]
    if words:
        phrase = " ".join(words)
        rank = (texts != phrase).to_numpy(int) + (~texts.str.startswith(phrase)).to_numpy(int)
        texts = texts.iloc[np.argsort(rank, kind="stable")]
    samples, kept, label = catalogue.editor.samples, catalogue.kept, only.removeprefix(_LACKS)
    if catalogue.share is not None and not words:  # A photo may be moved to anybody.
        texts = texts[among(texts.index, catalogue.within_share(samples)["subject_id"])]
    if only == "open":
        wanted = asked_about(catalogue.unsettled)["id"]
    elif only == "unnamed":
        wanted = samples.loc[samples["subject"].isna(), "subject_id"]
    elif only:
        wanted = kept.loc[kept[label].isna(), "subject_id"] if label in kept else kept["subject_id"]
    else:
        return texts.index
    return texts.index[among(texts.index, wanted)]


def page(catalogue: Catalogue, search: str, only: str, start: int, count: int) -> Row:
    editor, ids = catalogue.editor, listed(catalogue, search, only)
    shown, asked = ids[start : start + count], asked_about(catalogue.unsettled)
    theirs, asked = editor.photos_of(shown), asked[among(asked["id"], shown)]
    best = theirs.assign(out=theirs["status"] != Status.KEPT)
    best = best.sort_values(["out", "quality"], ascending=[True, False]).drop_duplicates(
        "subject_id"
    )
    faces = {row["subject_id"]: picture_key(row, "face") for row in records(best)}
    given = [name for name in catalogue.labels if theirs[name].notna().any()]
    theirs = theirs[["subject_id", "source", "status", *given]]  # Each column costs in each person.
    people = {
        subject: {
            **catalogue.heading(subject, rows),
            "picture": faces[subject],
            "left_out": int((rows["status"] != Status.KEPT).sum()),
            "open": Counter(asked.loc[asked["id"] == subject, "kind"]),
        }
        for subject, rows in theirs.groupby("subject_id")
    }
    return {
        "people": [people[subject] for subject in shown],
        "total": len(ids),
        "filters": filters(catalogue),
        "holders": names.holders(editor, tidy(search)) if search.strip() else [],
    }
