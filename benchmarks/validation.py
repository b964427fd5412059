"""The recognizer validation against what it protects: aliases found in LFW, for faulty recognizers."""

import random
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from curate import Dataset
from curate.vision import packs, validation
from tests.weights import DATA, create_variant_pack, projected, weights

ALIAS_COUNT, OTHER_SUBJECT_COUNT = 50, 150
ALIAS_OFFSET = 1000  # Subject N's second name is N + ALIAS_OFFSET.
# The range that the network needs, and the range that recogniser.toml describes.
RANGE_PAIRS = [
    *[("-1..1", described) for described in ("0..1", "0..255", "-2..2", "-0.1..0.1")],
    *[("-1..1", described) for described in ("-1.3..1.3", "-1.5..1.5", "-1.7..1.7")],
    *[("-1..1", described) for described in ("-0.5..1.5", "-0.3..1.7", "-0.2..1.8")],
    ("0..1", "-1..1"),
    ("0..1", "0..255"),
    ("0..255", "-1..1"),
    ("0..255", "0..1"),
    ("-2..2", "-1..1"),
    ("-2..2", "0..1"),
    ("-128..128", "0..255"),
]


def plant_aliases(directory: Path) -> None:
    """Copy LFW subjects, with two of four photos under a second name for `ALIAS_COUNT` of them."""
    known_errors, rng = (DATA / "lfw-known-errors.csv").read_text(), random.Random(0)
    photos = {
        path.name: sorted(path.glob("*.jpg"))
        for path in sorted((DATA / "lfw").iterdir())
        if path.is_dir() and path.name not in known_errors
    }
    aliased = rng.sample([name for name in photos if len(photos[name]) >= 4], ALIAS_COUNT)
    others = rng.sample([name for name in photos if name not in aliased], OTHER_SUBJECT_COUNT)
    for subject_index, name in enumerate(aliased + others):
        for photo_index, path in enumerate(photos[name][: 4 if name in aliased else 2]):
            subject_directory = directory / f"p{subject_index + ALIAS_OFFSET * (photo_index >= 2)}"
            subject_directory.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, subject_directory / f"{photo_index}.jpg")


def create_packs(directory: Path) -> dict[str, Path]:
    variants = {
        **{
            f"needs {expected}, given {described}": {
                "expected_range": expected,
                "described_range": described,
            }
            for expected, described in RANGE_PAIRS
        },
        **{layout: {"layout": layout} for layout in ("bgr", "transposed", "reshaped")},
        "random weights": {"random_weights": True},
    }
    return {
        "test weights": weights(),
        "128 dimensions": projected(directory / "projected"),
        **{
            name: create_variant_pack(directory / name, **options)
            for name, options in variants.items()
        },
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        plant_aliases(root / "raw")
        for name, pack_directory in create_packs(root / "packs").items():
            rate = validation.measure_true_match_rate(packs.named(str(pack_directory)))
            dataset = Dataset(root / "manifests" / name)
            with mock.patch.object(validation, "validate_pack"):
                dataset.ingest(
                    root / "raw", models=str(pack_directory), scheme="folders", workers=1
                )
            findings = dataset.findings("same_person")
            found_count = sum(
                abs(int(first[1:]) - int(second[1:])) == ALIAS_OFFSET
                for first, second in zip(
                    findings["subject"], findings["other_subject"], strict=True
                )
            )
            verdict = "passes" if rate >= validation.MIN_TRUE_MATCH_RATE else "refused"
            print(
                f"{name:34} {rate:6.1%} {verdict:8} {found_count} of {ALIAS_COUNT} aliases, "
                f"{len(findings) - found_count} false",
                flush=True,
            )


if __name__ == "__main__":
    main()
