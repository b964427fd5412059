"""Aligned crops to embeddings."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from curate.cache import remembered
from curate.domain.row import Row
from curate.errors import CurateError
from curate.vision import centre, description
from curate.vision.models import session
from curate.vision.opencv import Floats, Pixels, cv2
from curate.vision.packs import Pack

CPU_BATCH = 4  # Enough to share the reading of the weights, and few enough to stay in the cache.
# Bytes. The rewrite speeds up mobile networks. A ResNet spends its time in dense convolutions, and
# would only need twice the memory.
_MOST_REWRITTEN = 40_000_000


class _Described:
    """Any recogniser of aligned faces, fed as its folder describes."""

    def __init__(self, pack: Pack, runner: Any) -> None:
        self._runner, self._how = runner, description.read(pack.described)
        self._path = pack.recogniser

    def __call__(self, crops: Sequence[Pixels]) -> Floats:
        how = self._how
        blob = np.stack([cv2.resize(crop, (how.size, how.size)) for crop in crops])
        blob = ((blob[..., ::-1] if how.channels == "bgr" else blob) - np.array(how.mean)) / how.std
        blob = np.ascontiguousarray(
            blob if how.channels_last else blob.transpose(0, 3, 1, 2), np.float32
        )
        try:
            vectors, *more = self._runner.run(None, {self._runner.get_inputs()[0].name: blob})
        except Exception as error:  # onnxruntime's errors share no base class.
            raise CurateError(
                f"{self._path} does not take what {description.FILE} describes ({error})."
            ) from None
        # AdaFace gives a unit vector, and then its length.
        lengths = more[0].reshape(-1, 1) if more and more[0].size == len(crops) else 1
        return np.asarray(vectors.reshape(len(crops), -1) * lengths, np.float32)


def _arcface(path: str, runner: Any) -> Callable[[Sequence[Pixels]], Floats]:
    """insightface reads from the graph how pixels are to be scaled."""
    from insightface.model_zoo import ArcFaceONNX

    model = ArcFaceONNX(path, runner)
    return lambda crops: model.get_feat([cv2.cvtColor(crop, cv2.COLOR_RGB2BGR) for crop in crops])


class Recogniser:
    def __init__(self, pack: Pack, runner: Any, batch: int, least: int = 2) -> None:
        """A batch is filled up to `least`. Its size can change the rounding, and a fact must not
        depend on how work was dealt."""
        self._least = least
        self._batch = 1 if runner.get_inputs()[0].shape[0] == 1 else batch  # No batch axis.
        self._model = (
            _Described(pack, runner) if pack.described else _arcface(pack.recogniser, runner)
        )
        self._centre = centre.of(pack, self._model) if pack.described else 0

    def _run(self, crops: Sequence[Pixels]) -> tuple[Floats, Floats]:
        vectors = self._model(crops) - self._centre
        lengths = np.linalg.norm(vectors, axis=1)
        return np.asarray(vectors / lengths[:, None], np.float32), lengths

    def embed(self, crops: Sequence[Pixels]) -> Floats:
        return self._run(crops)[0]

    def fill(self, embeddings: Sequence[Row]) -> None:
        """Give each row that has a `crop` a `vector` and its `length` in its place."""
        waiting = [row for row in embeddings if "crop" in row]
        for start in range(0, len(waiting), self._batch):
            rows = waiting[start : start + self._batch]
            crops = [row.pop("crop") for row in rows]
            found = self._run(crops + crops[:1] * (min(self._least, self._batch) - len(crops)))
            for row, vector, length in zip(rows, *found, strict=False):
                row["vector"], row["length"] = vector, round(float(length), 2)


def _checked_rewrite(original: bytes) -> bytes:
    """The rewritten recogniser where it gives the original's output, else the original."""
    from curate.vision.rewrite import blocked

    with suppress(Exception):  # An unusual graph simply runs as it is.
        plain, rewritten = session(original), blocked(original)
        shape = [1, *plain.get_inputs()[0].shape[1:]]
        probe = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
        feed = {plain.get_inputs()[0].name: probe}
        expected, actual = plain.run(None, feed)[0], session(rewritten).run(None, feed)[0]
        if np.abs(expected - actual).max() <= 1e-4 * np.abs(expected).max():
            return rewritten
    return original


def _faster_session(path: str) -> Any:
    from curate.vision import rewrite

    with suppress(Exception):  # Whatever is wrong with the model itself is raised below.
        if Path(path).stat().st_size <= _MOST_REWRITTEN:
            original = Path(path).read_bytes()
            name = f"rewritten/{hashlib.sha256(original).hexdigest()}-{rewrite.VERSION}-{rewrite.BLOCK}"
            return session(remembered(name, lambda: _checked_rewrite(original)))
    return session(path)


@functools.lru_cache(maxsize=4)
def on_cpu(pack: Pack) -> Recogniser:
    return Recogniser(pack, _faster_session(pack.recogniser), CPU_BATCH)
