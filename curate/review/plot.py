"""The stored embeddings, as a map for the Embeddings panel and as a search by likeness."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curate.domain import schema as s
from curate.review.documents import object_id
from curate.storage.facts import Facts, face_keys

KEY = "faces"
LANDMARKS = 2500


def _embedded(facts: Facts, samples: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.float32]]:
    rows = samples.dropna(subset=["sha256", "face_id"])
    vectors = facts.vectors(face_keys(rows))
    has = vectors.any(axis=1)
    return rows[has], vectors[has]


def similar(facts: Facts, samples: pd.DataFrame, ids: list[str]) -> pd.Series:
    """Each embedded sample's cosine with the mean of these, highest first. Empty if they have none."""
    rows, vectors = _embedded(facts, samples)
    query = vectors[rows["id"].isin(ids).to_numpy()].sum(axis=0)
    if not query.any():
        return pd.Series(dtype=float)
    return pd.Series(vectors @ query / np.linalg.norm(query), rows["id"]).sort_values(
        ascending=False
    )


def _points(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """t-SNE of some faces. Each of the others goes beside the nearest of those."""
    from sklearn.manifold import TSNE

    rng = np.random.default_rng(0)
    chosen = vectors[rng.permutation(len(vectors))[:LANDMARKS]]
    placed = TSNE(perplexity=min(15, len(chosen) / 3), max_iter=400, random_state=0).fit_transform(
        chosen
    )
    nearest = np.concatenate(
        [
            (part @ chosen.T).argmax(axis=1)
            for part in np.array_split(vectors, len(vectors) // 5000 + 1)
        ]
    )
    return np.asarray(
        placed[nearest] + rng.normal(0, 0.003 * placed.std(), (len(vectors), 2)), np.float32
    )


def version(samples: pd.DataFrame, facts: Facts) -> str:
    return s.opaque_id(
        "", facts.folder, pd.util.hash_pandas_object(samples[["id", "face_id"]], index=False).sum()
    )


def compute(facts: Facts, samples: pd.DataFrame) -> dict[str, NDArray[np.float32]]:
    """A point for each sample's id in the database."""
    rows, vectors = _embedded(facts, samples)
    if len(rows) < 4:
        return {}
    return {
        str(object_id(key)): point for key, point in zip(rows["id"], _points(vectors), strict=True)
    }


def register(dataset: Any, points: dict[str, NDArray[np.float32]], made_from: str) -> None:
    import fiftyone.brain

    if dataset.has_brain_run(KEY):
        dataset.delete_brain_run(KEY)
    if points:
        fiftyone.brain.compute_visualization(dataset, points=points, brain_key=KEY, progress=False)
    dataset.info["curate"] = {**dataset.info["curate"], "plot": made_from}
    dataset.save()
