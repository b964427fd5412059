"""The one place where anything is fitted."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from curate.baselines.method import Method
from curate.errors import CurateError
from curate.vision.opencv import Floats


@dataclass(frozen=True)
class Fitted:
    steps: list[Any]
    classifier: Any

    def transform(self, features: Floats) -> Floats:
        x = features.reshape(len(features), -1)
        for step in self.steps:
            x = step.transform(x)
        return x


def fit(
    method: Method, features: Floats, labels: Any, watched: tuple[Floats, Any] | None = None
) -> Fitted:
    """`features` are those of train. A network also draws a loss curve for `watched`."""
    if not (method.reduce or method.classifier or method.kind in ("sift", "geodesic")):
        return Fitted([], None)
    from curate.baselines import classifiers, reduce

    steps = reduce.steps(method) + (
        classifiers.steps(method, features.shape[1:]) if method.classifier else [None]
    )
    fitted, x = Fitted(steps[:-1], steps[-1]), features.reshape(len(features), -1)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for step in fitted.steps:
                x = step.fit(x, labels).transform(x)
            if watched and len(watched[1]) and hasattr(fitted.classifier, "epochs"):
                fitted.classifier.fit(x, labels, (fitted.transform(watched[0]), watched[1]))
            elif method.classifier:
                classifiers.class_scores(fitted.classifier.fit(x, labels), x[:1])
    except (ValueError, TypeError, IndexError, ZeroDivisionError, RuntimeError) as error:
        raise CurateError(
            f"{method.title} cannot be fitted on these {len(x):,} samples: {error}"
        ) from error
    return fitted
