"""The real errors in LFW that others have listed."""

import csv
from pathlib import Path

from tests.weights import DATA


def known_errors():
    with (DATA / "lfw-known-errors.csv").open() as file:
        return list(csv.DictReader(file))


def is_found(error, findings):
    """Where a misfiled photo is its subject's only one, the two subjects are one person."""
    kinds = {error["kind"], "same_person"} if error["kind"] == "wrong_subject" else {error["kind"]}
    for row in findings[findings["kind"].isin(kinds)].itertuples():
        files = (Path(str(path)).name for path in (row.path, row.other_path))
        if {error["a"], error["b"]} <= {row.subject, row.other_subject, *files}:
            return True
    return False
