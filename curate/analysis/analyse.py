"""The steps of the analysis, in the order in which they depend on each other."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from curate.analysis import chosen_faces, clusters, copies, graph, photographs, references, subjects
from curate.analysis.exact import Subset
from curate.analysis.faces import Faces, Measurer
from curate.analysis.photographs import NearPair
from curate.analysis.subjects import Subjects
from curate.analysis.thresholds import Thresholds
from curate.analysis.watchlist import WatchlistResult, screen_samples
from curate.domain import consent, consent_policy, refusals
from curate.domain import schema as s
from curate.domain.enums import Status
from curate.domain.faces import shows_face
from curate.domain.ledger import Ledger
from curate.domain.resolve import resolve_files
from curate.domain.state import as_checked
from curate.domain.tables import among, mapped, positions
from curate.storage.facts import Facts, face_keys

# The columns of `Analysis.samples`, beside these of `samples.parquet`:
_RESOLVED = ["id", "source", "path", "status", "subject", "subject_id", "provisional", "format"]
_RESOLVED += ["subject_confirmed", "age", "photograph_id", "box_w", "face_count"]
_RESOLVED += ["quality", "face_size", "sharpness", "exposure", "cut_off", "yaw"]
_DERIVED = {
    "subject_key": "the name, qualified where the scheme qualifies it",
    "whole_frame": "whether the frame stands in where no face is found",
    "refused": "whether a refusal of consent covers it",
    "is_on_watchlist": "whether its subject refused consent or is being forgotten",
    "counts": "whether it stands for a photograph that the checks are to judge",
    "plain_face": "whether it shows a face, and not a veil",
    "recognised": "whether that face has an embedding",
    "strength": "how much the recogniser found in it: about 1 for a clear face",
    "clarity": "from that, its size and its pose: 1 if it can be recognised, 0 if not, or between",
    "halved": "whether the picture's edge runs through the face's eyes or mouth",
    "node": "a number that files share if they have the same bytes and face",
    "photo": "a number that confirmed copies share",
    "copy_match": "how sure it is that it has a copy",
}
# Those of `Analysis.faces.rows`. It also has the subject's number of `photos`, and whether they are
# `sought`: they refused consent or are being forgotten, and must be found wherever they may be.
_SPEAKING = [
    "id",
    "source",
    "path",
    "subject",
    "subject_id",
    "subject_confirmed",
    "provisional",
    "age",
]
_SPEAKING += ["face_size", "face_count", "strength", "clarity", "halved", "node"]
_TO_MEASURE = ["id", "source", "path", "disk_path", "sha256", "present", "subject_id", "family_key"]
_TO_MEASURE += ["format", "rotation", "face_count", "age", "subject_confirmed", *s.FACE]
_LEAST_ROOM = 0.13
_MOST_YAW = 65  # Degrees.
LEAST_FACE = 24  # Pixels.


@dataclass(frozen=True)
class Analysis:
    files: pd.DataFrame  # The ledger's, with the chosen faces, photographs and clusters.
    samples: pd.DataFrame  # Those that were measured, kept copies first.
    digest: str  # Of the samples that it is true of.
    has_recogniser: bool
    thresholds: Thresholds | None  # None where no face has an embedding.
    faces: Faces | None  # One of each photograph for each subject.
    subjects: Subjects | None  # Told from those faces.
    near_pairs: list[NearPair]
    undecided_faces: pd.DataFrame  # As `chosen_faces.choose` gives them.
    search_results: dict[str, pa.Table]  # For the next analysis to start from.
    overlaps: list[references.Overlap]  # One for each reference.
    watchlist: WatchlistResult | None  # None while nobody has refused or is being forgotten.


def _measured(ledger: Ledger, facts: Facts, restored_ids: pd.Series) -> pd.DataFrame:
    """The samples to look at, as people left them. Whoever refused consent is still recognised when
    their files have gone, or a later photo of them under another name would get out."""
    rows = resolve_files(ledger).reset_index()
    wanted = rows["present"] | consent.refused(rows) | among(rows["id"], restored_ids)
    wanted &= ~rows["is_reference"].fillna(False)
    wanted &= rows["error"].isna() & among(rows["sha256"], facts.read("images")["sha256"])
    rows = rows[wanted & ~among(rows["id"], refusals.guarded(ledger, rows))]
    rows = rows.sort_values("id", ignore_index=True)
    faceless = ~shows_face(rows)
    # Where a subject's photos mostly show no face, the few detections are of a veil.
    share = faceless.groupby(rows["subject_id"].fillna(rows["source"])).transform("mean")
    veiled = rows["whole_frame"].fillna(False) & (share >= 0.3)
    return rows[_TO_MEASURE].assign(
        face_decided=rows["_face_decided"], plain_face=(~faceless & ~veiled).astype(bool)
    )


def _embeddings(rows: pd.DataFrame, facts: Facts, measurer: Measurer) -> np.ndarray:
    with_box = rows["present"] & rows["box_w"].notna()
    measurer.embed(rows[with_box & rows["face_decided"]].assign(**dict.fromkeys(s.LANDMARKS)))
    vectors = facts.vectors(face_keys(rows))
    lacking = with_box & (rows["format"] != s.MESH) & shows_face(rows) & ~vectors.any(axis=1)
    if facts.has_recogniser and lacking.any():  # Erased as a lookalike's, and now wanted again.
        measurer.embed(rows[lacking])
        vectors = facts.vectors(face_keys(rows))
    return vectors


def _strengths(rows: pd.DataFrame, facts: Facts) -> pd.Series:
    """ArcFace gives a short embedding where it sees little. Each model has its own scale, and the
    dataset's clearest faces show it."""
    lengths = pd.Series(facts.lengths(face_keys(rows)), rows.index).where(rows["recognised"])
    return (lengths / lengths.quantile(0.9)).fillna(1)


def _clarity(strength: pd.Series, size: pd.Series, yaw: pd.Series) -> pd.Series:
    """A small face must be stronger, since blur lengthens an embedding without adding to it."""
    spare = strength - np.interp(size, [LEAST_FACE, 80], [0.77, 0.68])
    is_clear = (spare >= 0) & (size >= LEAST_FACE) & ~(yaw.abs() > _MOST_YAW)
    return is_clear * np.where(spare < 0.04, 0.4, 1)


def _is_halved(faces: pd.DataFrame) -> pd.Series:
    """The detector draws such a face's box inside the picture, but its landmarks reach the edge."""
    frames = faces[["width", "height"]].to_numpy(np.float32, na_value=np.nan)[:, None]
    marks = faces[s.LANDMARKS].to_numpy(np.float32).reshape(-1, 5, 2)[:, [0, 1, 3, 4]] * frames
    eyes_to_mouth = np.linalg.norm(marks[:, :2].mean(axis=1) - marks[:, 2:].mean(axis=1), axis=1)
    room = np.minimum(marks, frames - marks).min(axis=(1, 2))
    return pd.Series(room < _LEAST_ROOM * eyes_to_mouth, faces.index)


def _with_clusters(
    files: pd.DataFrame, rows: pd.DataFrame, faces: Faces, thresholds: Thresholds, ledger: Ledger
) -> pd.DataFrame:
    unnamed = rows[
        rows["recognised"] & among(rows["id"], files.loc[files["subject_id"].isna(), "id"])
    ]
    if unnamed.empty:
        return files
    at = pd.Index(faces.rows["node"]).get_indexer(unnamed["node"])
    before = ledger.files[ledger.files["provisional"].fillna(False)].set_index("id")["subject_id"]
    ids = clusters.provisional_ids(
        faces.take(at, unnamed), thresholds, before, ledger.names["subject_id"]
    )
    found = mapped(files["id"], ids)
    return files.assign(
        subject_id=found.fillna(files["subject_id"]),
        provisional=files["provisional"].mask(found.notna(), True),
    )


def _samples(
    resolved: pd.DataFrame, rows: pd.DataFrame, restored_ids: pd.Series, watchlist: Collection[str]
) -> pd.DataFrame:
    resolved = resolved.iloc[positions(rows["id"], resolved["id"])].set_axis(rows.index)
    left_out, halved = (
        resolved["status"].isin([Status.DROPPED, Status.MISSING]),
        _is_halved(resolved),
    )
    found = rows[["plain_face", "recognised", "strength", "node", "photo", "copy_match"]].assign(
        clarity=_clarity(rows["strength"], resolved["face_size"], resolved["yaw"]) * ~halved,
        halved=halved,
        **resolved[[*_RESOLVED, "subject_key", "whole_frame"]],
        refused=consent.refused(resolved),
        is_on_watchlist=resolved["subject_id"].isin(watchlist),
        counts=(resolved["status"] != Status.DUPLICATE)
        & (~left_out | among(resolved["id"], restored_ids)),
    )
    found["provisional"] = found["provisional"].fillna(False).astype(bool)
    kept_first = (resolved["status"] == Status.DUPLICATE) + 2 * left_out
    return found[[*_RESOLVED, *_DERIVED]].iloc[kept_first.argsort(kind="stable")]


def _speaking(samples: pd.DataFrame, faces: Faces) -> Faces | None:
    """One copy of each photograph speaks for each subject, and whoever refused speaks even if dropped."""
    speaks = samples["counts"] | (samples["refused"] & (samples["status"] != Status.DUPLICATE))
    rows = samples[speaks & samples["recognised"] & samples["subject_id"].notna()]
    rows = rows.drop_duplicates(["photo", "subject_id"])
    rows = rows.drop_duplicates(["photograph_id", "subject_id"]).sort_index()
    if rows.empty:
        return None
    rows = rows[_SPEAKING].assign(
        photos=rows.groupby("subject_id")["id"].transform("size"), sought=rows["is_on_watchlist"]
    )
    return faces.take(pd.Index(faces.rows["node"]).get_indexer(rows["node"]), rows)


def _select_screened(
    resolved: pd.DataFrame, samples: pd.DataFrame, restored_ids: pd.Series, sought: Collection[str]
) -> pd.DataFrame:
    """Return the resolved samples in which watchlist subjects are searched for."""
    if sought:  # An erasure also covers references, and samples that other subjects have refused.
        is_screened = among(resolved["id"], samples["id"]) | resolved["is_reference"].fillna(False)
        return resolved[is_screened & ~resolved["subject_id"].isin(sought)]
    is_usable = (samples["status"] == Status.KEPT) | among(samples["id"], restored_ids)
    return resolved[among(resolved["id"], samples.loc[is_usable & ~samples["refused"], "id"])]


def analyse(
    ledger: Ledger,
    facts: Facts,
    measurer: Measurer,
    sought: Collection[str] = (),
    find_copies: bool = True,
    restored_ids: pd.Series | None = None,
) -> Analysis | None:
    """Return the analysis of the dataset, or None if no file is readable.

    Args:
        ledger: The stored files and decisions.
        facts: The feature store.
        measurer: Extracts the features that `facts` lacks.
        sought: The subjects who are being forgotten. They replace the refusing ones on the watchlist.
        find_copies: Whether to search for duplicates.
        restored_ids: Dropped or missing samples to check as if they were kept.
    """
    files = ledger.files
    restored_ids = files["id"][:0] if restored_ids is None else restored_ids
    clustered = files["provisional"].fillna(False) & files["present"]
    files = files.assign(
        subject_id=files["subject_id"].mask(clustered),
        provisional=files["provisional"].mask(clustered, False),
        photograph_id=files["photograph_id"].mask(files["is_reference"].fillna(False)),
    )
    rows = _measured(replace(ledger, files=files), facts, restored_ids)
    if rows.empty:
        return None
    vectors = _embeddings(rows, facts, measurer)
    rows["recognised"] = rows["plain_face"] & vectors.any(axis=1)
    recognised = rows["recognised"].to_numpy()
    ages, thresholds = rows["age"].to_numpy(float, na_value=np.nan), None
    if recognised.any():
        thresholds = Thresholds.fit(vectors, rows["subject_id"], recognised, ages)
    rows, undecided = chosen_faces.choose(rows, vectors, thresholds, facts, measurer)

    rows["strength"] = _strengths(rows, facts)
    rows["node"] = pd.factorize(face_keys(rows))[0]
    embedded = rows.loc[recognised, ["node", "sha256", "face_id", "subject_id"]].drop_duplicates(
        "node"
    )
    keys, known = face_keys(embedded), Subset(vectors, embedded.index.to_numpy())
    codes = pd.factorize(embedded["subject_id"])[0]
    neighbours = graph.updated(facts.search_result("graph"), keys, known, codes)
    faces = Faces(embedded[["node"]].reset_index(drop=True), known, neighbours, codes)
    distinct = rows.sort_values(["node", "present"], ascending=[True, False]).drop_duplicates(
        "node"
    )
    links, stored_links = copies.Links(), copies.Links().to_table("")
    if find_copies:
        links, stored_links = copies.find(distinct, faces, facts, measurer)
    if measurer.failures:
        links = photographs.with_earlier(links, rows, files)
    results = {"graph": graph.to_table(keys, neighbours), "links": stored_links}

    chosen = rows[~rows["face_decided"]]
    at = positions(chosen["id"], files["id"])
    for name in s.FACE:
        files.iloc[at, files.columns.get_loc(name)] = chosen[name].array
    # The rows are copied several times from here on, so they keep only what later steps read.
    rows = photographs.ranked(rows.drop(columns=["disk_path", *s.FACE]), links)
    if thresholds:
        files = _with_clusters(files, rows.sort_index(), faces, thresholds, ledger)
    files["photograph_id"] = photographs.photograph_ids(replace(ledger, files=files), rows, links)
    by_id = rows.set_index("id")
    ranks = by_id.groupby(
        mapped(rows["id"], files.set_index("id")["photograph_id"]).array
    ).cumcount()
    files["copy_rank"] = ranks.reindex(files["id"]).astype("Int64").array
    files["copy_match"] = by_id["copy_match"].reindex(files["id"]).array

    resolved = resolve_files(replace(ledger, files=files)).reset_index()
    watchlist = sought or consent_policy.get_refusing_subject_ids(resolved)
    samples, digest = _samples(resolved, rows, restored_ids, watchlist), as_checked(resolved)
    screened = _select_screened(resolved, samples, restored_ids, sought) if watchlist else None
    if not (resolved["status"] == Status.REFERENCE).any():
        resolved = resolved[:0].copy()  # Only they need it from here on, and it is large.
    near = photographs.near_pairs(samples, links)
    files["photo_group"] = photographs.photo_groups(files, samples, links, near)
    speaking = _speaking(samples, faces) if thresholds else None
    people = None
    if speaking and thresholds:
        people = subjects.model(speaking, thresholds, facts.search_result)
        results |= people.search_results
    return Analysis(
        files,
        samples,
        digest,
        facts.has_recogniser,
        thresholds,
        speaking,
        people,
        near,
        undecided,
        results,
        list(references.compare(resolved, speaking, people, facts, measurer)),
        None
        if screened is None
        else screen_samples(screened, watchlist, speaking, people, thresholds, facts, measurer),
    )
