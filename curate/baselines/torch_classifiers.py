"""The papers' neural networks, in plain torch, behind scikit-learn's interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn

_HAAR_AND_EDGES = [
    [[1, 1, 0], [1, 1, 0], [0, 0, 0]],
    [[1, -1, 0], [1, -1, 0], [0, 0, 0]],
    [[1, 1, 0], [-1, -1, 0], [0, 0, 0]],
    [[1, -1, 0], [-1, 1, 0], [0, 0, 0]],
    [[1, 0, -1], [2, 0, -2], [1, 0, -1]],
    [[1, 2, 1], [0, 0, 0], [-1, -2, -1]],
    [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
]


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """Steps this small gain little from more, and are ten times slower once another program has a core."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _convolution(before: int, after: int, size: int) -> Any:
    return nn.Sequential(
        nn.Conv2d(before, after, size, padding="same"), nn.BatchNorm2d(after), nn.ReLU()
    )


class _Inception(nn.Module):  # type: ignore[misc]
    def __init__(self, before: int, each: int) -> None:
        super().__init__()
        pooled = nn.Sequential(nn.MaxPool2d(3, 1, 1), _convolution(before, each, 1))
        self.paths = nn.ModuleList(
            [*(_convolution(before, each, size) for size in (1, 3, 5)), pooled]
        )

    def forward(self, x: Any) -> Any:
        return torch.cat([path(x) for path in self.paths], dim=1)


def _cnn() -> list[Any]:
    blocks = ((1, 16), (16, 32), (32, 64))
    return [nn.Sequential(_convolution(*channels, 3), nn.MaxPool2d(2)) for channels in blocks]


def _hybrid() -> list[Any]:
    fixed = nn.Conv2d(1, len(_HAAR_AND_EDGES), 3, padding=1, bias=False).requires_grad_(False)
    fixed.weight.copy_(torch.tensor(_HAAR_AND_EDGES)[:, None])
    stem = [fixed, _convolution(len(_HAAR_AND_EDGES), 16, 3), nn.MaxPool2d(2)]
    return [*stem, _Inception(16, 8), nn.MaxPool2d(2), _Inception(32, 16), nn.MaxPool2d(2)]


class Net(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`layers` counts the dense layers, the output included. `shape` is that of the pictures."""

    def __init__(
        self,
        body: str = "dense",
        shape: tuple[int, ...] = (),
        layers: int = 1,
        dropout: float = 0.2,
        epochs: int = 50,
        batch: int = 16,
        rate: float = 1e-4,
        random_state: int = 0,
    ) -> None:
        self.body, self.shape, self.layers, self.dropout = body, shape, layers, dropout
        self.epochs, self.batch, self.rate, self.random_state = epochs, batch, rate, random_state

    def _built(self) -> Any:
        parts = []
        if self.body != "dense":
            parts = [
                nn.Unflatten(1, (1, *self.shape)),
                *(_cnn if self.body == "cnn" else _hybrid)(),
                nn.Flatten(),
            ]
        for _ in range(self.layers - 1):
            parts += [nn.Dropout(self.dropout), nn.LazyLinear(256), nn.ReLU()]
        return nn.Sequential(*parts, nn.Dropout(self.dropout), nn.LazyLinear(len(self.classes_)))

    def fit(self, x: Any, y: Any, watched: tuple[Any, Any] | None = None) -> "Net":
        """`watched` only gets a loss curve. It steers nothing."""
        self.classes_, y = np.unique(y, return_inverse=True)
        x, y = torch.tensor(x, dtype=torch.float32), torch.tensor(y)
        self.losses_: dict[str, list[float]] = {"train": [], **({"val": []} if watched else {})}
        with torch.random.fork_rng([]), _on_one_thread():
            torch.default_generator.manual_seed(self.random_state)
            self.net_ = self._built()
            self.net_.eval()(x[:1])  # Sizes the lazy layers.
            optimiser = torch.optim.Adam(self.net_.parameters(), self.rate)
            for _ in range(self.epochs):
                total = 0.0
                self.net_.train()
                for rows in torch.randperm(len(x)).tensor_split(max(1, len(x) // self.batch)):
                    loss = nn.functional.cross_entropy(self.net_(x[rows]), y[rows])
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                    total += loss.item() * len(rows)
                self.losses_["train"].append(total / len(x))
                if watched:
                    right = (
                        self.predict_proba(watched[0]) * (watched[1][:, None] == self.classes_)
                    ).sum(axis=1)
                    self.losses_["val"].append(float(-np.log(right + 1e-9).mean()))
        return self

    def predict_proba(self, x: Any) -> Any:
        with torch.no_grad():
            parts = torch.tensor(x, dtype=torch.float32).split(256)
            return torch.cat([self.net_.eval()(part) for part in parts]).softmax(dim=1).numpy()
