"""Each classifier by its name, and a score for every class from any of them."""

import importlib
import importlib.util
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from curate.baselines.method import Method, parse
from curate.errors import CurateError, needs_extra, unknown

_NET = "curate.baselines.torch_classifiers.Net"
_LEARNS_PIXELS = {"layers": 2, "dropout": 0.3, "epochs": 20, "batch": 32, "rate": 1e-3}
# Each class, imported when chosen, and its settings.
_CLASSIFIERS: dict[str, tuple[str, dict[str, Any]]] = {
    "knn": (f"{__name__}.Nearest", {"n_neighbors": 1}),
    "svm": ("sklearn.svm.LinearSVC", {"C": 0.01}),
    "forest": ("sklearn.ensemble.RandomForestClassifier", {"n_jobs": -1}),
    "boost": (
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {
            "max_iter": 50,
            "max_bins": 31,
            "max_features": 0.2,
            "min_samples_leaf": 5,
            "early_stopping": False,
            "l2_regularization": 1,
        },
    ),
    "bayes": ("sklearn.naive_bayes.GaussianNB", {"var_smoothing": 0.01}),
    "tan": ("curate.baselines.bayesnet.TreeAugmented", {}),
    "mlp": ("sklearn.neural_network.MLPClassifier", {"max_iter": 300}),
    "dense": (_NET, {}),
    "cnn": (_NET, {"body": "cnn", **_LEARNS_PIXELS}),
    "hybrid": (_NET, {"body": "hybrid", **_LEARNS_PIXELS}),
}
_SCALED = ("svm", "mlp", "dense")
_SHORT = {"k": "n_neighbors", "trees": "n_estimators"}


class Nearest(KNeighborsClassifier):  # type: ignore[misc]
    """Classes with equal votes rank by their nearest sample, so rank 5 means something at k=1."""

    def predict_proba(self, x: Any) -> Any:
        order = np.argsort(self._y, kind="stable")
        starts = np.searchsorted(self._y[order], np.arange(len(self.classes_)))
        distances = pairwise_distances(x, self._fit_X, metric=self.effective_metric_)[:, order]
        closeness = 1 / (1 + np.minimum.reduceat(distances, starts, axis=1).astype(float))
        if self.n_neighbors == 1:
            return closeness
        return (self.n_neighbors * super().predict_proba(x) + closeness / 2) / (
            self.n_neighbors + 0.5
        )


def needs_torch(spec: str) -> bool:
    """Whether this classifier cannot run here."""
    is_net = _CLASSIFIERS.get(parse(spec)[0], ("",))[0] == _NET
    return is_net and importlib.util.find_spec("torch") is None


def steps(method: Method, shape: tuple[int, ...]) -> list[Any]:
    name, settings = parse(str(method.classifier))
    if name not in _CLASSIFIERS:
        raise unknown("classifier", name, _CLASSIFIERS)
    if needs_torch(name):
        raise needs_extra(f"The classifier {name}", "train")
    import_path, usual = (
        ("sklearn.svm.SVC", {}) if name == "svm" and "kernel" in settings else _CLASSIFIERS[name]
    )
    module, _, kind = import_path.rpartition(".")
    classifier = getattr(importlib.import_module(module), kind)(**usual)
    known = classifier.get_params()
    settings = {_SHORT.get(key, key): value for key, value in settings.items()}
    if stray := set(settings) - set(known):
        raise CurateError(
            f"{name} has no setting {min(stray)!r}. Write {name}:NAME=VALUE with: {', '.join(known)}."
        )
    ours = {
        key: value
        for key, value in (("random_state", method.seed), ("shape", shape))
        if key in known
    }
    # After a reduction, scaling would blow its weakest directions up to the size of its strongest.
    scaler = StandardScaler() if not method.reduce else _OneScale()
    classifier.set_params(**{**ours, **settings})
    return [scaler, classifier] if name in _SCALED else [classifier]


class _OneScale(StandardScaler):  # type: ignore[misc]
    def fit(self, x: Any, y: Any = None, sample_weight: Any = None) -> "_OneScale":
        self.scale_ = np.full(x.shape[1], np.sqrt(super().fit(x).var_.mean()) + 1e-12)
        return self


def class_scores(classifier: Any, x: Any) -> Any:
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(x)
    margins = classifier.decision_function(x)
    return softmax(margins if margins.ndim == 2 else np.c_[-margins, margins], axis=1)
