"""Which known sample each file on disk is, and which known source a folder is."""

import os
from collections import defaultdict, deque
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from curate.domain import schema as s
from curate.domain import tables
from curate.domain.pulled_samples import PULLED_SOURCE
from curate.domain.row import Row
from curate.domain.state import State
from curate.domain.tables import among
from curate.errors import CurateError, either, option
from curate.ingest.label_state import tabulate_listing
from curate.sources.container import INSIDE, Container, Listing
from curate.sources.files import MOST_BYTES, Locator, SourceFile, container_at, sha256_of_each

_FOLLOWED = ["id", "first_path", "sha256", "pixel_hash", "photograph_id", "first_subject_id"]
# What makes a file a known sample, surest first.
_SAME_FILE = (
    ("source", "expected", "sha256"),
    ("source", "path", "sha256"),
    ("source", "expected", "pixel_hash"),
    ("sha256",),
    ("pixel_hash",),
    ("source", "path"),
)


def sightings(
    container: Container, listing: Listing, known: pd.DataFrame, here: list[str], hash_all: bool
) -> pd.DataFrame:
    """The listed files, with a hash wherever it may save measuring them.

    An unchanged file keeps its hash. A file can only repeat another of its size, so the rest are
    left for the workers, which read each file once. `here` names the sources in this container.
    """
    stamp = ["path", "disk_path", "file_size", "file_time"]
    seen = tabulate_listing(listing)
    before = known[known["source"].isin(here) & known["present"]].drop_duplicates(stamp)
    seen = seen.merge(before[[*stamp, "sha256"]], how="left", on=stamp)
    sizes = seen["file_size"]
    may_repeat = sizes.duplicated(keep=False) | sizes.isin(known["file_size"])
    doubtful = seen["sha256"].isna() & (may_repeat | hash_all) & (sizes <= MOST_BYTES)
    files = [SourceFile.of(container, row) for row in tables.records(seen[doubtful])]
    seen.loc[doubtful, "sha256"] = pd.array(sha256_of_each(files), dtype="str")
    return seen


def how_to_remove(source: str) -> str:
    return either(f"curate remove --source {source}", f"remove_source({source!r})")


def source_name(
    root: Path, asked: str | None, state: State, known: pd.DataFrame, seen: pd.DataFrame
) -> str:
    def moved_here(name: str) -> bool:
        hashes = known.loc[known["source"] == name, ["sha256", "present"]].dropna()
        hashes = hashes[hashes["present"]] if hashes["present"].any() else hashes
        return bool(among(hashes["sha256"], seen["sha256"]).mean() > 0.5)

    rooted = [name for name, source in state.sources.items() if source.root == str(root)]

    def is_read_by(name: str, outer: str) -> bool:
        """A folder's archive may have been passed over, such as the pairs beside a training set."""
        start = quote(os.fsencode(root.relative_to(outer).as_posix() + INSIDE), "/+")
        own = known.loc[known["source"] == name, "disk_path"]
        return root.is_dir() or bool(own.str.startswith(start).any())

    for name, source in state.sources.items() if not rooted else ():
        if (
            root.is_relative_to(source.root)
            and not source.removed
            and is_read_by(name, source.root)
        ):
            raise CurateError(
                f"{root} lies inside the source {name!r}, so its photos would be there twice. "
                f"Ingest {source.root} again, or first use `{how_to_remove(name)}`."
            )
    if rooted and asked not in (None, *rooted):
        raise CurateError(
            f"{root} is already the source {rooted[0]!r}. Leave out {option('source')}."
        )
    if rooted:
        return rooted[0]
    name = asked or root.name or "root"
    if name in state.sources and moved_here(name):
        return name
    if not asked:
        for other, source in state.sources.items():
            is_absent = other != PULLED_SOURCE and not container_at(source.root).exists()
            if is_absent and moved_here(other):
                return other
    if name in state.sources:
        raise CurateError(
            f"The source {name!r} is {state.sources[name].root}, and {root} holds other photos. "
            f"Give this folder a name of its own with {option('source')}."
        )
    return name


def _expected_paths(seen: pd.DataFrame, known: pd.DataFrame) -> pd.Series:
    """Where each known sample would be if it went where most of its folder did. That tells apart
    files with the same bytes, when folders were renamed."""
    before, now = (
        rows.assign(folder=rows["path"].str.replace(r"[^/]*$", "", regex=True))[
            ["sha256", "folder"]
        ]
        for rows in (known, seen)
    )
    single = [
        rows.dropna().drop_duplicates("sha256", keep=False)
        for rows in (before[known["present"]], now)
    ]
    moves = (
        single[0].merge(single[1], on="sha256").value_counts(["folder_x", "folder_y"]).reset_index()
    )
    folders = tables.mapped(before["folder"], moves["folder_y"].set_axis(moves["folder_x"]))
    return folders.fillna(before["folder"]) + known["path"].str.replace(r"^.*/", "", regex=True)


def _identify(source: str, seen: pd.DataFrame, known: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """Files that are new, renamed, retagged or unreadable, against the samples that are unaccounted
    for. `ids` are all that are in use."""
    files = tables.records(seen[["path", "sha256", "pixel_hash"]])
    columns = ["source", "path", "expected", *_FOLLOWED]
    order = known.sort_values(["present", "path"], ascending=[False, True])
    earlier = tables.records(order[columns]) if files else []
    for file in files:
        file |= {"expected": file["path"], "source": source}
    matches: dict[int, Row] = {}
    claimed: set[str] = set()
    for keys in _SAME_FILE:
        waiting: dict[tuple[str, ...], deque[Row]] = defaultdict(deque)
        for row in earlier:
            if row["id"] not in claimed:
                waiting[tuple(row[key] for key in keys)].append(row)
        for number, file in enumerate(files):
            key = tuple(file[key] for key in keys)
            if number in matches or None in key or not waiting[key]:
                continue
            # A file that cannot be opened, now or before, is taken to be the one at its path.
            if keys == _SAME_FILE[-1] and None not in (file["sha256"], waiting[key][0]["sha256"]):
                continue
            matches[number] = waiting[key].popleft()
            claimed.add(matches[number]["id"])
    taken = set(ids.tolist() if files else ())
    for number, file in enumerate(files):
        if match := matches.get(number):
            file |= {name: file.get(name) or match[name] for name in _FOLLOWED}
            continue
        file |= {"id": s.opaque_id("i", source, file["path"]), "first_path": file["path"]}
        while file["id"] in taken:
            file["id"] = s.opaque_id("i", file["id"], file["sha256"])
        taken.add(file["id"])
    return pd.DataFrame(files, columns=_FOLLOWED, index=seen.index, dtype="str")


def _left_other_sources(state: State, seen: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The samples of other sources whose files are no longer there, and may be among those seen."""
    alike = others[
        among(others["sha256"], seen["sha256"]) | among(others["pixel_hash"], seen["pixel_hash"])
    ]
    rows = tables.records(alike[["source", "path", "disk_path", "present"]])
    locate = Locator(state)
    return alike[np.array([not (row["present"] and locate(row).exists()) for row in rows], bool)]


def follow(source: str, seen: pd.DataFrame, known: pd.DataFrame, state: State) -> pd.DataFrame:
    """The files of every source: each that was seen under its id, and as missing the samples of this
    source whose files are gone."""
    ours, others = known[known["source"] == source], known[known["source"] != source]
    here, there = (rows["sha256"] + rows["path"] for rows in (seen, ours))
    at = tables.positions(here, there)
    same = (at >= 0) & ~here.duplicated().to_numpy()
    ours = ours.assign(expected=ours["path"])
    if not among(there[ours["present"]].dropna(), here).all():  # Files have moved, or gone.
        ours["expected"] = _expected_paths(seen, ours)
        same &= ~seen["sha256"].duplicated(keep=False).to_numpy()
    stayed = ours.iloc[at[same]][_FOLLOWED].set_axis(seen.index[same])
    stayed["pixel_hash"] = seen["pixel_hash"][same]
    rest = ours[~among(ours["id"], stayed["id"])]
    # A sample that became part of a reference would no longer be searched for after a refusal.
    others = others[others["is_reference"].fillna(False) == state.sources[source].reference]
    rest = pd.concat([rest, _left_other_sources(state, seen[~same], others)])
    followed = pd.concat([stayed, _identify(source, seen[~same], rest, known["id"])])
    present = (
        seen.drop(columns=["sha256", "pixel_hash"])
        .join(followed)
        .assign(source=source, present=True)
    )
    absent = known[~among(known["id"], present["id"])]
    absent = absent.assign(present=absent["present"] & (absent["source"] != source))
    files = pd.concat([present, absent]).sort_values("id", ignore_index=True)
    return tables.conform(files, s.FILES)
