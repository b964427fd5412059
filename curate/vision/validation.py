"""Validation of a recognizer on ORL's known identities.

A recognizer that receives wrongly scaled input still returns embeddings. The identity checks then
find nothing, and a split that leaks would be reported as checked by face.
"""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from curate.cache import remembered
from curate.errors import CurateError, option
from curate.vision import description, packs
from curate.vision.packs import Pack

log = logging.getLogger(__name__)

FALSE_MATCH_RATE = 0.001
# At FALSE_MATCH_RATE. Set with `python -m benchmarks.validation`.
MIN_TRUE_MATCH_RATE = 0.95
PROTOCOL_VERSION = 1  # Part of the cache key. Increment it when the measurement changes.
# In a dataset's `state.models`: the protocol version under which its recognizer passed. A copy of the
# dataset then needs neither the model files nor this machine's cache.
VALIDATED_KEY = "validated"
ORL_SUBJECTS = range(1, 41)
# The factor on each shot's pixel values. ORL's exposure is uniform, which would hide a scaling that
# saturates the network only on bright or dark photos.
GAIN_BY_SHOT = {1: 1.0, 3: 1.3, 5: 0.6, 7: 1.0}
MIN_DETECTED_FRACTION = 0.9


class ValidationUnavailable(CurateError):
    """The validation could not run, so the recognizer has neither passed nor failed."""


def compute_true_match_rate(embeddings: np.ndarray, subject_ids: np.ndarray) -> float:
    """Return the fraction of genuine pairs that match at `FALSE_MATCH_RATE`.

    Args:
        embeddings: Unit vectors, one row for each face. Any NaN gives a rate of 0.
        subject_ids: The subject of each row.
    """
    first, second = np.triu_indices(len(subject_ids), 1)
    scores = (embeddings @ embeddings.T)[first, second]
    is_genuine = subject_ids[first] == subject_ids[second]
    threshold = np.quantile(scores[~is_genuine], 1 - FALSE_MATCH_RATE)
    return float(np.mean(scores[is_genuine] > threshold))


def measure_true_match_rate(pack: Pack) -> float:
    """Run `pack` on ORL, and return its true match rate at `FALSE_MATCH_RATE`.

    Raises:
        ValidationUnavailable: If the pack's files are missing or have changed, or if its detector
            finds too few faces.
    """
    from curate.vision import centre, recognise

    if not packs.has_original_files(pack):
        raise ValidationUnavailable(
            f"The recognizer of {pack.name} has not been validated on this machine, and its model "
            f"files are missing or have changed. Restore {pack.recogniser} and {pack.detector}, "
            f"or ingest again with {option('models')}."
        )
    log.info("Validating the recognizer of %s, once.", pack.name)
    faces = centre.align_orl_faces(pack, ORL_SUBJECTS, list(GAIN_BY_SHOT))
    image_count = len(ORL_SUBJECTS) * len(GAIN_BY_SHOT)
    if len(faces) < MIN_DETECTED_FRACTION * image_count:
        raise ValidationUnavailable(
            f"The detector {pack.detector} found a face in {len(faces)} of {image_count} ORL "
            f"portraits; validating the recognizer requires {MIN_DETECTED_FRACTION:.0%}. "
            "Replace it with one of insightface's SCRFD detectors."
        )
    for face in faces:
        face["crop"] = np.clip(face["crop"] * GAIN_BY_SHOT[face["shot"]], 0, 255).astype(np.uint8)
    with np.errstate(invalid="ignore"):  # A constant output has norm 0 after centering.
        recognise.on_cpu(pack).fill(faces)
    return compute_true_match_rate(
        np.stack([face["vector"] for face in faces]), np.array([face["subject"] for face in faces])
    )


def validate_pack(pack: Pack) -> None:
    """Check that the recognizer of `pack` separates identities.

    The measured rate is cached under `pack.key`. Official packs, and packs without a recognizer,
    are not run.

    Raises:
        CurateError: If its true match rate is below `MIN_TRUE_MATCH_RATE`.
        ValidationUnavailable: If the rate is not cached and cannot be measured.
    """
    if not pack.recogniser or packs.is_official_key(pack.key):
        return
    cache_name = f"validations/{pack.key}-{PROTOCOL_VERSION}"
    rate = float(remembered(cache_name, lambda: repr(measure_true_match_rate(pack)).encode()))
    if rate < MIN_TRUE_MATCH_RATE:
        recognizer_path = Path(pack.recogniser)
        raise CurateError(
            f"The recognizer {recognizer_path} cannot separate the identities of the ORL faces: "
            f"its true match rate is {rate:.1%} at a false match rate of {FALSE_MATCH_RATE:.1%}, "
            f"and the minimum is {MIN_TRUE_MATCH_RATE:.0%}. The usual cause is wrong input "
            f"scaling. In {recognizer_path.with_name(description.FILE)}, set `mean = 0` and "
            "`std = 1` for input from 0 to 255 (SFace), `mean = 0` and `std = 255` for 0 to 1, or "
            "127.5 for both for -1 to 1 (AdaFace), and check `channels_last`. Then ingest again, "
            f"or ingest with {option('models', packs.DEFAULT)}."
        )


def validate_dataset_models(models: Mapping[str, str]) -> None:
    """Apply `validate_pack` to the pack that a dataset was ingested with.

    Args:
        models: The dataset's `state.models`. It is empty before the first ingest.
    """
    if models.get("recogniser") and models.get(VALIDATED_KEY) != str(PROTOCOL_VERSION):
        validate_pack(packs.stored(models))
