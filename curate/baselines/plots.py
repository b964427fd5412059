"""A run's plots, as PNG files. One whose name starts with `faces` is made of faces."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from curate.baselines import metrics
from curate.baselines.fitting import Fitted
from curate.baselines.method import Method, parse
from curate.vision.opencv import Floats

_MOST_NAMED = 20
_MOST_CLASSES = 200


def _png(draw: Callable[[Any], object], **labels: Any) -> bytes:
    # Labels are users' text, and `$` must not start a formula.
    with matplotlib.rc_context(
        {
            "text.parse_math": False,
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
        }
    ):
        figure = Figure((4, 3.2), dpi=110)
        figure.subplots_adjust(0.2, 0.2, 0.96, 0.9)
        draw(axes := figure.subplots())
        axes.set(**labels)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
        figure.savefig(buffer := io.BytesIO(), format="png", metadata={"Software": None})
    return buffer.getvalue()


def _lines(lines: dict[str, tuple[Any, Any]], **labels: Any) -> bytes:
    def draw(axes: Any) -> None:
        for name, (x, y) in lines.items():
            axes.plot(x, y, marker="." if len(x) <= 20 else "", label=name)
        axes.grid(alpha=0.3)
        if labels["title"] != "Loss":  # A share.
            axes.set_ylim(min(axes.get_ylim()[0], 0.9), 1.01)
        if np.asarray(x).dtype.kind == "i":
            axes.xaxis.get_major_locator().set_params(integer=True)

    return _png(draw, **labels)


def _rates(positive: Any, scores: Any) -> tuple[Any, Any]:
    true, false, _ = metrics.curve(positive, scores, np.ones((1, len(scores))))
    corners = np.flatnonzero(np.diff(true[0], 2, prepend=np.inf, append=-1))
    return false[0, corners] / max(false[0, -1], 1), true[0, corners] / max(true[0, -1], 1)


def of_pairs(outcomes: pd.DataFrame) -> dict[str, bytes]:
    far, tar = _rates(outcomes["same"], outcomes["score"])
    floors = [0.5 / max(2, (outcomes["same"] == kind).sum()) for kind in (False, True)]

    def det(axes: Any) -> None:
        axes.loglog(far.clip(floors[0]), (1 - tar).clip(floors[1]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.grid(alpha=0.3)

    return {
        "roc": _lines(
            {"": (far, tar)}, title="ROC", xlabel="False match rate", ylabel="True match rate"
        ),
        "det": _png(det, title="DET", xlabel="False match rate", ylabel="False non-match rate"),
    }


def _confusion(outcomes: pd.DataFrame, named: bool) -> bytes:
    classes = sorted({*outcomes["truth"], *outcomes["prediction"]})
    counts = (
        pd.crosstab(outcomes["truth"], outcomes["prediction"])
        .reindex(index=classes, columns=classes, fill_value=0)
        .to_numpy()
    )
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    def draw(axes: Any) -> None:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        names = [name[:11] for name in classes] if named and len(classes) <= _MOST_NAMED else []
        axes.set_xticks(range(len(names)), names, rotation=30 * (len(names) > 3), size=8)
        axes.set_yticks(range(len(names)), names, size=8)
        for (row, column), count in np.ndenumerate(counts) if 0 < len(names) <= 10 else ():
            axes.text(
                column,
                row,
                count,
                ha="center",
                va="center",
                color="w" if shares[row, column] > 0.6 else "k",
            )

    return _png(draw, title="Confusion", xlabel="Predicted", ylabel="True")


def of_classes(outcomes: pd.DataFrame, cmc: list[float] | None, named: bool) -> dict[str, bytes]:
    found = {}
    if outcomes["truth"].nunique() <= _MOST_CLASSES:
        found["confusion"] = _confusion(outcomes, named)
    if cmc:
        found["cmc"] = _lines(
            {"": (np.arange(len(cmc)) + 1, cmc)}, title="CMC", xlabel="Rank", ylabel="Identified"
        )
    if scored := [name for name in outcomes if name.startswith("_p:")][:8]:
        lines = {
            f" {name[3:20]}": _rates(outcomes["truth"] == name[3:], outcomes[name].fillna(0))
            for name in scored
        }
        found["roc"] = _lines(
            lines, title="ROC", xlabel="False positive rate", ylabel="True positive rate"
        )
    return found


def of_age_gaps(bands: dict[str, Any]) -> dict[str, bytes]:
    """`bands` has the scores of each."""
    accuracy = np.array([own["accuracy"] for own in bands.values()])
    bounds = np.array([own["intervals"]["accuracy"] for own in bands.values()]).T
    names = [f"{name}\n({own['scored']:,})" for name, own in bands.items()]

    def draw(axes: Any) -> None:
        axes.errorbar(names, accuracy, np.abs(bounds - accuracy), fmt="o", capsize=3)
        axes.margins(x=0.15)
        axes.grid(alpha=0.3)

    labels = {"xlabel": "Years from the nearest in train (photos)", "ylabel": "Rank-1"}
    return {"age_gap": _png(draw, title="Accuracy against age gap", **labels)}


def _against_k(fitted: Fitted, features: Floats, truth: Any) -> bytes:
    knn = fitted.classifier
    nearest = knn._y[knn.kneighbors(fitted.transform(features), min(15, knn.n_samples_fit_))[1]]
    ks, accuracy = np.arange(1, nearest.shape[1] + 1, 2), []
    for k in ks:
        votes = (nearest[:, :k, None] == nearest[:, None, :k]).sum(axis=2)
        accuracy.append(
            np.mean(knn.classes_[nearest[np.arange(len(nearest)), votes.argmax(axis=1)]] == truth)
        )
    return _lines({"": (ks, accuracy)}, title="Accuracy against k", xlabel="k", ylabel="Accuracy")


def _basis(fitted: Fitted, shape: tuple[int, ...], title: str) -> bytes:
    """The reduction is linear, so its answer to each single pixel draws its directions."""
    count = int(np.prod(shape))
    answers = np.vstack(
        [
            fitted.transform(np.eye(min(512, count - at), count, at, np.float32))[:, :12]
            for at in range(0, count, 512)
        ]
    )
    faces = (answers - fitted.transform(np.zeros((1, count), np.float32))[:, :12]).T
    faces = np.pad(faces / np.abs(faces).max(axis=1, keepdims=True), ((0, 12 - len(faces)), (0, 0)))
    sheet = faces.reshape(3, 4, *shape).transpose(0, 2, 1, 3).reshape(3 * shape[0], -1)
    return _png(
        lambda axes: (
            axes.imshow(sheet, cmap="gray"),
            axes.axis("off"),
            axes.set_position((0, 0.02, 1, 0.88)),
        ),
        title=title,
    )


def of_model(method: Method, fitted: Fitted, features: Floats, truth: Any) -> dict[str, bytes]:
    from curate.baselines.reduce import FACES

    found = {}
    if hasattr(fitted.classifier, "kneighbors"):
        found["k"] = _against_k(fitted, features, truth)
    if losses := getattr(fitted.classifier, "losses_", None):
        lines = {side: (np.arange(len(own)) + 1, own) for side, own in losses.items()}
        found["loss"] = _lines(lines, title="Loss", xlabel="Epoch", ylabel="Cross-entropy")
    if method.kind == "pixels" and method.reduce:
        found["faces"] = _basis(fitted, features.shape[1:], FACES[parse(method.reduce)[0]])
    return found
