"""A tree-augmented naive Bayes net: each feature depends on the class and on one other feature."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import f_classif


class TreeAugmented(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """On the `features` that best tell the classes apart, each cut into `bins` of equal size."""

    def __init__(self, bins: int = 3, features: int = 64) -> None:
        self.bins, self.features = bins, features

    def _binned(self, x: Any) -> Any:
        return (x[:, self.chosen_, None] > self.edges_).sum(axis=2)

    def _parents(self, binned: Any, y: Any) -> Any:
        """The tree of greatest mutual information, given the class."""
        count = binned.shape[1]
        marks, information = np.eye(self.bins)[binned].reshape(len(y), -1), 0.0
        for own in (marks[y == label] for label in range(y.max() + 1)):
            joint = own.T @ own / len(own) + 1e-12
            information += len(own) * joint * np.log(joint / np.outer(*[joint.diagonal()] * 2))
        pairs = np.reshape(information, (count, self.bins) * 2).sum(axis=(1, 3))
        tree = minimum_spanning_tree(pairs.max() + 1 - pairs)
        return np.maximum(breadth_first_order(tree, 0, directed=False)[1], 0)

    def _cells(self, binned: Any) -> tuple[Any, Any, Any]:
        above = binned[:, self.parents_]
        above[:, 0] = 0  # The root depends on the class alone.
        return np.arange(binned.shape[1]), above, binned

    def fit(self, x: Any, y: Any) -> "TreeAugmented":
        self.classes_, y = np.unique(y, return_inverse=True)
        self.chosen_ = np.argsort(-np.nan_to_num(f_classif(x, y)[0]), kind="stable")[
            : self.features
        ]
        self.edges_ = np.quantile(x[:, self.chosen_], np.arange(1, self.bins) / self.bins, axis=0).T
        binned = self._binned(x)
        self.parents_ = self._parents(binned, y)
        counts = np.zeros((binned.shape[1], self.bins, self.bins, len(self.classes_)))
        np.add.at(counts, (*self._cells(binned), y[:, None]), 1)
        # With few photos of a class, most cells are empty. They lean on the plain naive Bayes.
        plain = counts.sum(axis=1, keepdims=True) + 0.5
        counts += 2 * plain / plain.sum(axis=2, keepdims=True)
        self.tables_ = np.log(counts / counts.sum(axis=2, keepdims=True))
        self.prior_ = np.log(np.bincount(y))
        return self

    def predict_proba(self, x: Any) -> Any:
        features, above, binned = self._cells(self._binned(x))
        return softmax(
            self.prior_ + sum(self.tables_[f, above[:, f], binned[:, f]] for f in features), axis=1
        )
