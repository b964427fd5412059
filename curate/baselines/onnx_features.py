"""Features from the inner layers of any ONNX image model."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from curate.baselines.method import Method
from curate.errors import CurateError, unknown
from curate.vision.models import session
from curate.vision.opencv import Floats, Pixels, cv2

USUAL_SIZE = 224
_PREPROCESS: dict[str, Callable[[Any], Any]] = {
    "arcface": lambda rgb: rgb / 127.5 - 1,
    "imagenet": lambda rgb: (rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225),
    "caffe": lambda rgb: rgb[..., ::-1] - (103.939, 116.779, 123.68),
    "unit": lambda rgb: rgb / 255,
}


def input_size(method: Method) -> int:
    """The width of the pictures that the model takes. Its weights are not set up for this."""
    import onnx

    # A model that cannot be read is reported when it is loaded in full.
    with suppress(Exception):
        graph = onnx.load(method.file, load_external_data=False).graph
        shape = [side.dim_value for side in graph.input[0].type.tensor_type.shape.dim]
        return int(shape[3] if shape[1] == 3 else shape[2]) or USUAL_SIZE
    return USUAL_SIZE


class OnnxFeatures:
    def __init__(self, method: Method) -> None:
        import onnx

        preprocess = method.preprocess or "arcface"
        if preprocess not in _PREPROCESS:
            raise unknown("preprocessing", preprocess, _PREPROCESS)
        self._preprocess = _PREPROCESS[preprocess]
        try:
            model = onnx.load(method.file)
            known = [name for node in model.graph.node for name in node.output]
            self._layers = [name or model.graph.output[0].name for name in method.each_layer]
            if stray := [name for name in self._layers if name not in known]:
                raise unknown("layer", stray[0], ["...", *known[-20:]])
            del model.graph.output[:]
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._layers)
            self._session = session(model.SerializeToString())
        except CurateError:
            raise
        except Exception as error:  # Neither library's errors share a base class.
            raise CurateError(f"{method.file} is not a usable ONNX model ({error}).") from error
        self._input, *others = self._session.get_inputs()
        shape = self._input.shape
        if others or len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise CurateError(
                f"{method.file} takes {shape}. It must take one batch of colour images."
            )
        self._planar = shape[1] == 3
        self._shape = [
            side if isinstance(side, int) else None
            for side in (shape[2:] if self._planar else shape[1:3])
        ]

    def __call__(self, picture: Pixels) -> list[Floats]:
        height, width = (
            fixed or own for fixed, own in zip(self._shape, picture.shape, strict=False)
        )
        batch = self._preprocess(cv2.resize(picture, (width, height))[None].astype(np.float32))
        batch = np.ascontiguousarray(
            batch.transpose(0, 3, 1, 2) if self._planar else batch, np.float32
        )
        layers = self._session.run(self._layers, {self._input.name: batch})
        return [np.asarray(layer, np.float32).ravel() for layer in layers]
