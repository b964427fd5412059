"""Which label columns an export publishes."""

import pandas as pd
import pytest

from curate import Dataset
from tests.helpers import everything, write
from tests.project import photo

SHEET = {
    "source_url": "https://example.org/photo.jpg",
    "gender": "female",
    "session": "visit-of-zelda",
    "licence": "own-work-by-zelda",
    "email": "zelda@example.org",
    "date_of_birth": "1984-03-12",
    "consent": "2026-01-05",
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Ages come from the file names, and all other labels from a sheet."""
    root = tmp_path_factory.mktemp("labels")
    files = {f"s{n}/{k + 20}.jpg": photo(n, k) for n in (1, 2) for k in (1, 2)}
    pd.DataFrame({"file": list(files), **SHEET}).to_csv(root / "labels.csv", index=False)
    dataset = Dataset(root / "manifests")
    dataset.ingest(
        write(root / "raw", files), pattern="{subject}/{age}", labels=root / "labels.csv"
    )
    return dataset


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {*SHEET, "age"}),
        ({"format": "links"}, {"source_url", "gender", "session", "licence", "age"}),
        (
            {"format": "links", "keep": "email"},
            {"source_url", "gender", "session", "licence", "age", "email"},
        ),
        ({"anonymise": True}, {"age"}),
        ({"anonymise": True, "format": "csv", "keep": "gender"}, {"age", "gender"}),
    ],
)
def test_only_the_expected_labels_are_in_any_file_of_the_export(
    dataset, tmp_path, options, expected
):
    dataset.export(tmp_path / "out", whole=True, **options)
    assert set(pd.read_parquet(tmp_path / "out/index.parquet")) & {*SHEET, "age"} == expected
    exported_text = everything(tmp_path / "out")
    assert {name for name, value in SHEET.items() if value in exported_text} == expected - {"age"}
