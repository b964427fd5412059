"""The recogniser on a GPU: workers decode, detect and align, and the driver embeds in batches."""

import contextlib
import dataclasses
import logging
import os
import sys
from typing import TYPE_CHECKING

from curate.domain.row import Row
from curate.errors import CurateError
from curate.vision.packs import Pack

if TYPE_CHECKING:
    from curate.vision.recognise import Recogniser

log = logging.getLogger(__name__)

CUDA = "CUDAExecutionProvider"


def providers() -> list[str]:
    import onnxruntime

    return list(onnxruntime.get_available_providers())


def _on_cuda(pack: Pack, batch: int) -> "Recogniser":
    """One that has run. onnxruntime falls back to the CPU by itself, even after it has started."""
    import numpy as np
    import onnxruntime

    from curate.vision import crops, models, recognise

    try:
        with contextlib.redirect_stdout(sys.stderr):  # It prints what it cannot load.
            # It does not look by itself for the CUDA libraries that pip installed.
            onnxruntime.preload_dlls()
            runner = models.session(pack.recogniser, CUDA)
            # cuDNN plans anew for each size of batch, so all are of one size.
            recogniser = recognise.Recogniser(pack, runner, batch, least=batch)
            recogniser.fill([{"crop": np.zeros((*crops.ALIGNED_FRAME, 3), np.uint8)}])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise CurateError(f"a model failed on it ({error})") from error
    if CUDA not in runner.get_providers():
        raise CurateError("CUDA did not start")
    return recogniser


def why_not_cuda(pack: Pack) -> str | None:
    try:
        _on_cuda(pack, 1)
    except CurateError as error:
        return str(error)
    return None


class Batches:
    """`pack` is what the workers should load. CURATE_BATCH sets the size, and batches a CPU too."""

    def __init__(self, pack: Pack) -> None:
        asked = os.environ.get("CURATE_BATCH", "")
        if asked and not (asked.isdecimal() and int(asked)):
            raise CurateError(f"CURATE_BATCH is {asked!r}. It must be a number above 0.")
        self.pack, self._size = pack, int(asked or 128)
        self._waiting: list[Row] = []
        self.provider = "CPU" if pack.recogniser else None
        self._recogniser: Recogniser | None = None
        if not pack.recogniser:
            return
        if CUDA in providers():
            try:
                self._recogniser, self.provider = _on_cuda(pack, self._size), "CUDA"
            except CurateError as error:
                log.warning("The CPU does the work, since %s. See `curate doctor`.", error)
        if asked and not self._recogniser:
            from curate.vision import models, recognise

            self._recogniser = recognise.Recogniser(
                pack, models.session(pack.recogniser), self._size
            )
        self.pack = dataclasses.replace(pack, batched=bool(self._recogniser))

    def add(self, embeddings: list[Row]) -> None:
        """Rows with the crops that the workers left. Each full batch is embedded at once, while the
        workers still have work."""
        if self._recogniser:
            self._waiting += embeddings
            if len(self._waiting) >= self._size:
                self.finish()

    def finish(self) -> None:
        if self._recogniser:
            waiting, self._waiting = self._waiting, []
            self._recogniser.fill(waiting)
