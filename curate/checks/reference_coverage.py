"""Whether every person in the references could be compared with the dataset."""

import pandas as pd

from curate.domain.faces import shows_face
from curate.domain.state import State
from curate.domain.tables import among
from curate.sources.container import damage_in
from curate.words import counted

MIN_FACE_FRACTION = 0.5  # Of a reference's images. The detector misses a few faces in any set.


def _describe_source_gap(name: str, files: pd.DataFrame) -> str | None:
    if files.empty:
        return f"all files of the reference {name} are missing"
    if damage := damage_in(files):
        return damage
    is_readable = files["error"].isna()
    is_covered = is_readable | among(files["subject_id"], files.loc[is_readable, "subject_id"])
    if unreadable_count := int((~is_covered).sum()):
        return f"{counted(unreadable_count, 'image')} of the reference {name} could not be read"
    if shows_face(files[is_readable]).mean() < MIN_FACE_FRACTION:
        return f"most images of {name} show no face to compare"
    return None


def describe_reference_gap(files: pd.DataFrame, state: State) -> str | None:
    """Return why people in a reference were not compared, or None if all were.

    An unreadable image is no gap if its subject has a readable one.

    Args:
        files: The ledger's files.
        state: The dataset's sources.
    """
    names = [
        name for name, source in state.sources.items() if source.reference and not source.removed
    ]
    gaps = (
        _describe_source_gap(name, files[(files["source"] == name) & files["present"]])
        for name in sorted(names)
    )
    return next(filter(None, gaps), None)
