"""Watchlist screening: compares every face in a frame with the subjects that no output may show.

The watchlist holds the subjects who refused consent, or the subject who is being forgotten. Ingest
embeds one primary face per image and stops detecting once that face is found. This module also
detects at full resolution and embeds the secondary faces. Those results are stored with the other
embeddings, so each frame is searched once.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curate.analysis.exact import Floats, Graph, Subset, Vectors
from curate.analysis.faces import Faces, Measurer
from curate.analysis.folder import Verdict
from curate.analysis.search import search
from curate.analysis.subjects import Subjects
from curate.analysis.thresholds import Thresholds
from curate.domain import schema as s
from curate.domain.faces import SAME_FACE_MIN_IOU, get_search_marker_id
from curate.domain.tables import among, positions
from curate.storage.facts import Facts, face_keys

# A miss exposes a person while a false match withholds one photo, so the threshold is lower than
# that of the identity checks. Both values are cosines, checked with `benchmarks.watchlist`.
MATCH_THRESHOLD_OFFSET = 0.04
SINGLE_FACE_PENALTY = 0.03  # The best of a subject's single faces scores high by chance.
MAX_UNSEARCHED_SIDE = 200  # Pixels. Ingest's detection sees a smaller frame at about full size.
NEAREST_TEMPLATE_COUNT = 16
_BOX_PATTERN = r"([\d.]+),([\d.]+),([\d.]+),([\d.]+)"
_FACE_COLUMNS = ["id", "subject_id", "box_x", "box_w", "is_primary"]


@dataclass(frozen=True)
class WatchlistResult:
    """The outcome of screening.

    Attributes:
        threshold: The cosine from which a face matches.
        matches: One row per sample and matched subject, with the sample's `id` and `subject_id`, the
            face's `box_x`, `box_w` and `is_primary`, the `cosine`, and the watchlist subject's
            `other_id` (a sample), `other_subject` and `other_subject_id`.
        uncompared: The `id` and `subject_id` of samples with secondary faces but no embeddings.
        failure_count: The number of source files that could not be read for screening.
    """

    threshold: float
    matches: pd.DataFrame
    uncompared: pd.DataFrame
    failure_count: int = 0


@dataclass(frozen=True)
class Gallery:
    """The templates of the watchlist: row i of `vectors` belongs to row i of `rows`."""

    rows: pd.DataFrame  # With `id`, `subject`, `subject_id` and `penalty`.
    vectors: Floats
    threshold: float


def build_gallery(
    subject_ids: Collection[str], faces: Faces, subjects: Subjects, thresholds: Thresholds
) -> Gallery:
    """Return the centroids of `subject_ids`, and their single faces that are not outliers."""
    columns, centroids = ["id", "subject", "subject_id"], subjects.looks
    centroid_indices = np.flatnonzero(
        centroids["is_person"] & centroids["subject_id"].isin(subject_ids)
    )
    is_outlier = np.isin(subjects.verdicts, [Verdict.REFUTED, Verdict.UNUSABLE])
    face_indices = np.flatnonzero(faces.rows["subject_id"].isin(subject_ids) & ~is_outlier)
    rows = [
        centroids.iloc[centroid_indices][columns].assign(penalty=0.0),
        faces.rows.iloc[face_indices][columns].assign(penalty=SINGLE_FACE_PENALTY),
    ]
    return Gallery(
        pd.concat(rows, ignore_index=True),
        np.vstack([subjects.directions[centroid_indices], faces.vectors[face_indices]]),
        max(thresholds.match - MATCH_THRESHOLD_OFFSET, thresholds.stranger),
    )


def match_faces(probes: pd.DataFrame, vectors: Vectors, gallery: Gallery) -> pd.DataFrame:
    """Return the best match of each sample with each other subject in `gallery`.

    Args:
        probes: One row per face, with the columns in `_FACE_COLUMNS`.
        vectors: The embeddings of `probes`.
        gallery: The templates to compare with.
    """
    neighbors = Graph.empty(len(probes), NEAREST_TEMPLATE_COUNT)
    if len(probes) and len(gallery.rows) and vectors.shape[1]:
        neighbors = search(vectors, gallery.vectors, NEAREST_TEMPLATE_COUNT)
    probe_indices, template_indices, cosines = neighbors.edges(gallery.threshold)
    templates = gallery.rows.iloc[template_indices].reset_index(drop=True)
    matches = probes.iloc[probe_indices][_FACE_COLUMNS].reset_index(drop=True)
    matches = matches.join(templates.drop(columns="penalty").add_prefix("other_"))
    matches["cosine"] = cosines - templates["penalty"]
    is_other_subject = matches["subject_id"] != matches["other_subject_id"]
    matches = matches[is_other_subject & (matches["cosine"] >= gallery.threshold)]
    matches = matches.sort_values(["is_primary", "cosine"], ascending=[True, False])
    return matches.drop_duplicates(["id", "other_subject_id"])


def _compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union of two arrays of boxes, row by row; NaN without a box."""
    ends = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    intersection = (ends - np.maximum(first[:, :2], second[:, :2])).clip(0).prod(axis=1)
    union = first[:, 2:].prod(axis=1) + second[:, 2:].prod(axis=1) - intersection
    return np.asarray(intersection / np.maximum(union, 1e-12))


def _list_detected_faces(samples: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    """Return ingest's detections other than the primary face, each as a row of its sample."""
    detections = facts.read("faces", samples["sha256"]).dropna(subset="prominence")
    primary_keys = samples["id"] + samples["face_id"]
    # The boxes are in the frame that ingest saw, which a later turn does not change.
    rotations = facts.read("images", samples["sha256"])[["sha256", "rotation"]]
    faces = samples.drop(columns=[*s.FACE, "rotation"]).merge(detections).merge(rotations)
    return faces[~among(faces["id"] + faces["face_id"], primary_keys)]


def _embed_secondary_faces(samples: pd.DataFrame, facts: Facts, measurer: Measurer) -> None:
    samples = samples[samples["present"]]
    measurer.embed(_list_detected_faces(samples, facts))
    is_large = samples[["width", "height"]].max(axis=1) > MAX_UNSEARCHED_SIDE
    frames = samples[is_large | samples["_face_decided"]]
    marker_ids = frames["rotation"].map(get_search_marker_id).astype("str")
    measurer.embed(frames.assign(face_id=marker_ids))


def list_embedded_faces(samples: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    """Return every stored embedding of `samples` as a row with `_FACE_COLUMNS` and its key columns."""
    stored = facts.read("embeddings", samples["sha256"])[["sha256", "face_id"]]
    boxes = stored["face_id"].str.extract(_BOX_PATTERN).astype(float).set_axis(s.BOX, axis=1)
    primary_boxes = samples[s.BOX].add_prefix("primary_")
    faces = (
        samples[["id", "subject_id", "sha256"]]
        .join(primary_boxes)
        .merge(stored.join(boxes).dropna(subset="box_w"))
    )
    iou = _compute_iou(faces[s.BOX].to_numpy(float), faces[primary_boxes.columns].to_numpy(float))
    return faces.assign(is_primary=iou >= SAME_FACE_MIN_IOU)


def _select_uncompared(samples: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    detected = _list_detected_faces(samples, facts)
    if facts.has_recogniser:  # A present file that failed is counted, and is tried again.
        is_embedded = among(face_keys(detected), face_keys(facts.read("embeddings")))
        detected = detected[~is_embedded & ~detected["present"]]
    return detected[["id", "subject_id"]].drop_duplicates("id")


def screen_samples(
    samples: pd.DataFrame,
    subject_ids: Collection[str],
    faces: Faces | None,
    subjects: Subjects | None,
    thresholds: Thresholds | None,
    facts: Facts,
    measurer: Measurer,
) -> WatchlistResult:
    """Compare the faces in `samples` with the watchlist subjects in `subject_ids`.

    A primary face is compared unless it is confirmed or an inlier of its own subject. In those cases
    the `same_person` check covers it. In a reference, all stored faces are compared and no file is
    read.

    Args:
        samples: The resolved samples to screen.
        subject_ids: The watchlist.
        faces: The representative faces of all subjects, or None if no face has an embedding.
        subjects: The subject models built from `faces`.
        thresholds: The dataset's calibrated thresholds.
        facts: The feature store.
        measurer: Extracts the features that `facts` lacks.
    """
    samples = samples[samples["format"] != s.MESH]
    is_reference = samples["is_reference"].fillna(False)
    no_templates = pd.DataFrame(columns=["id", "subject", "subject_id", "penalty"])
    gallery = Gallery(no_templates, np.zeros((0, 0), np.float32), 1.0)
    if faces and subjects and thresholds:
        gallery = build_gallery(subject_ids, faces, subjects, thresholds)
    failures_before = measurer.failures
    if len(gallery.rows):
        _embed_secondary_faces(samples[~is_reference], facts, measurer)
    probes = list_embedded_faces(samples, facts)
    is_probe = ~probes["is_primary"] | among(probes["id"], samples.loc[is_reference, "id"])
    if faces and subjects:
        is_doubtful = (subjects.verdicts != Verdict.PERSON) & ~faces.rows["subject_confirmed"]
        is_probe |= among(probes["id"], faces.rows.loc[is_doubtful, "id"])
    probes = probes[is_probe]
    keys = face_keys(probes)
    distinct_keys = keys.drop_duplicates()
    vectors = Subset(facts.vectors(distinct_keys), positions(keys, distinct_keys))
    return WatchlistResult(
        gallery.threshold,
        match_faces(probes, vectors, gallery),
        _select_uncompared(samples[~is_reference], facts),
        measurer.failures - failures_before,
    )
