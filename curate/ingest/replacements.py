"""Detection of subject directories whose photos were all replaced by another person's."""

import numpy as np
import pandas as pd

from curate.analysis.namesakes import are_different_people
from curate.analysis.thresholds import GROWN, Thresholds
from curate.domain.faces import shows_face
from curate.domain.ledger import Ledger
from curate.domain.tables import among
from curate.storage.facts import Facts, face_keys

MAX_CALIBRATION_FACES = 2000  # Of other subjects, for fitting the thresholds.


def find_replaced_subjects(
    ledger: Ledger, known_ids: pd.Series, predecessors: pd.Series, facts: Facts
) -> dict[str, list[str]]:
    """Return the ids of the new files, by subject id, where they clearly show another person.

    Only subjects that kept none of their photographs are compared. Where supplied ages show that a
    child is involved, or either side has no embedding, the subject is not considered replaced.

    Args:
        ledger: The ledger with new files assigned to subjects by name.
        known_ids: The sample ids from before this ingest.
        predecessors: The missing sample that each new file is a copy of, indexed by the new id.
        facts: The feature store.
    """
    files = ledger.files[ledger.files["subject_id"].notna()]
    is_new = ~among(files["id"], known_ids) & ~among(files["id"], predecessors.index)
    subject_ids = files["subject_id"]
    is_candidate = (
        among(subject_ids, subject_ids[is_new])
        & among(subject_ids, subject_ids[~files["present"]])
        & ~among(subject_ids, subject_ids[files["present"] & ~is_new])
    )
    if not is_candidate.any():
        return {}
    others = files[~is_candidate].drop_duplicates("subject_id").head(MAX_CALIBRATION_FACES)
    rows = pd.concat([files[is_candidate], others], ignore_index=True)
    vectors = facts.vectors(face_keys(rows))
    is_usable = np.asarray(vectors.any(axis=1) & shows_face(rows))
    if not is_usable.any():
        return {}
    ages = rows["age"].to_numpy(float, na_value=np.nan)
    thresholds = Thresholds.fit(vectors, rows["subject_id"], is_usable, ages)
    is_present, replacements = rows["present"].to_numpy(bool), {}
    for subject_id, indices in rows[: is_candidate.sum()].groupby("subject_id").indices.items():
        new_indices, old_indices = indices[is_present[indices]], indices[~is_present[indices]]
        new_faces, old_faces = (
            vectors[side[is_usable[side]]] for side in (new_indices, old_indices)
        )
        is_comparable = len(new_faces) and len(old_faces) and not (ages[indices] < GROWN).any()
        if is_comparable and are_different_people(new_faces, old_faces, thresholds):
            replacements[subject_id] = rows["id"].iloc[new_indices].tolist()
    return replacements
