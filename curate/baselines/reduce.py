"""What is fitted before the classifier: visual words, and the linear reductions."""

from typing import Any

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.neighbors import kneighbors_graph

from curate.baselines.descriptors import SIFT_GRID
from curate.baselines.method import Method, parse
from curate.errors import CurateError, option, unknown

FACES = {"pca": "Eigenfaces", "lda": "Fisherfaces", "lpp": "Laplacianfaces"}


class Words(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """SIFT descriptors as counts of visual words, in each cell of a 4x4 grid."""

    def __init__(self, count: int = 48, seed: int = 0) -> None:
        self.count, self.seed = count, seed

    def fit(self, x: Any, y: Any = None) -> "Words":
        self.words_ = MiniBatchKMeans(self.count, random_state=self.seed).fit(x.reshape(-1, 128))
        return self

    def transform(self, x: Any) -> Any:
        found = np.eye(self.count, dtype=np.float32)[self.words_.predict(x.reshape(-1, 128))]
        cells = found.reshape(len(x), 4, SIFT_GRID // 4, 4, SIFT_GRID // 4, self.count)
        return np.sqrt(cells.mean(axis=(2, 4))).reshape(len(x), -1)


class LocalityPreserving(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """He and Niyogi's projection: the directions along which neighbours stay closest."""

    def __init__(self, keep: int = 60) -> None:
        self.keep = keep

    def fit(self, x: Any, y: Any = None) -> "LocalityPreserving":
        graph = kneighbors_graph(x, min(4, len(x) - 1), mode="distance")
        graph.data = np.exp(-(graph.data**2) / (np.mean(graph.data**2) + 1e-12))
        graph = graph.maximum(graph.T)
        spread = x.T @ (np.asarray(graph.sum(axis=1)) * x)
        steady = spread + 1e-3 * np.trace(spread) / len(spread) * np.eye(len(spread))
        self.directions_ = eigh(x.T @ (graph @ x), steady)[1][:, ::-1][:, : self.keep]
        return self

    def transform(self, x: Any) -> Any:
        return x @ self.directions_


def _reduction(spec: str, seed: int) -> list[Any]:
    name, settings = parse(spec)
    if name not in FACES:
        raise unknown("reduction", name, FACES)
    keep = settings.pop("keep", {"pca": 0.95, "lda": None, "lpp": 60}[name])
    is_share = name == "pca" and isinstance(keep, float) and 0 < keep < 1
    if settings or not (keep is None or is_share or (isinstance(keep, int) and keep > 0)):
        raise CurateError(
            f"Cannot use {option('reduce', spec)}. Give pca:0.97 for a share of the variance, or a "
            "count such as lpp:40."
        )
    if name == "pca":
        return [PCA(keep, random_state=seed)]
    # Both need fewer dimensions than samples, and would otherwise fit the noise.
    first = PCA(0.9 if name == "lpp" else 0.95)
    return [
        first,
        LocalityPreserving(keep)
        if name == "lpp"
        else LinearDiscriminantAnalysis(n_components=keep),
    ]


def steps(method: Method) -> list[Any]:
    preparing = {
        "sift": [Words(seed=method.seed)],
        "geodesic": [SimpleImputer(keep_empty_features=True)],
    }
    return preparing.get(method.kind, []) + (
        _reduction(method.reduce, method.seed) if method.reduce else []
    )
