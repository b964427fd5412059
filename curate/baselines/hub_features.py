"""Features from the inner layers of a pretrained image network, by its Hugging Face name."""

import functools
import importlib.util
import json
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from curate.baselines.method import Method
from curate.errors import CurateError, Unavailable, needs_extra, unknown
from curate.storage.hashes import sha256_of
from curate.vision.opencv import Floats, Pixels, cv2

_FILES = ("config.json", "model.safetensors")  # Never a pickle, which could run code.


def _config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / _FILES[0]).read_bytes())["pretrained_cfg"])
    except (OSError, ValueError, KeyError) as error:
        raise CurateError(
            "That network is not in timm's format. Give one that is, such as timm/resnet50.a1_in1k; "
            "huggingface.co/timm has most image networks."
        ) from error


@functools.cache
def _downloaded(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    def fetch(file: str) -> Path:
        try:
            return Path(hf_hub_download(name, file)).parent
        except Exception as error:  # The hub's errors and its client's share no base class.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise Unavailable(f"{name} could not be had from Hugging Face ({cause}).") from error

    _config(fetch(_FILES[0]))
    return fetch(_FILES[1])


def folder_of(method: Method) -> Path:
    """A folder of the user's, or the hub's copy in its cache."""
    if importlib.util.find_spec("timm") is None:
        raise needs_extra("A network from Hugging Face", "networks")
    if not method.file.is_dir():
        return _downloaded(method.file.as_posix())
    if absent := [name for name in _FILES if not (method.file / name).is_file()]:
        raise CurateError(f"{method.file} has no {absent[0]}, which a network's folder needs.")
    return method.file


def input_size(method: Method) -> int:
    return int(_config(folder_of(method))["input_size"][-1])


@functools.cache
def _digest(file: Path, changed: int) -> str | None:
    return sha256_of(file)


def identity(method: Method) -> list[str | None]:
    files = [folder_of(method) / name for name in _FILES]
    return [_digest(file, file.stat().st_mtime_ns) for file in files]


class HubFeatures:
    """A layer's map is averaged over its positions. With no layer, it is the classifier's input."""

    def __init__(self, method: Method) -> None:
        folder, self._layers, self._taken = folder_of(method), method.each_layer, threading.local()
        try:
            with warnings.catch_warnings(action="ignore"):
                import timm

            self._net = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        except Exception as error:  # From torch, torchvision or the file.
            raise CurateError(f"timm cannot load {method.file} ({error}).") from error
        self._config, known = _config(folder), dict(self._net.named_modules())
        for layer in filter(None, self._layers):
            if layer not in known:
                raise unknown(
                    "layer", layer, [name for name in known if name and name.count(".") < 2]
                )
            known[layer].register_forward_hook(functools.partial(self._take, layer))

    def _take(self, layer: str | None, module: Any, given: Any, output: Any) -> None:
        if output.ndim == 4 and getattr(self._net, "output_fmt", None) != "NHWC":
            output = output.movedim(1, -1)
        self._taken.layers[layer] = output.reshape(-1, output.shape[-1]).mean(dim=0).numpy()

    def __call__(self, picture: Pixels) -> list[Floats]:
        import torch

        config, self._taken.layers = self._config, {}
        if config.get("fixed_input_size"):
            picture = cv2.resize(picture, config["input_size"][:0:-1])
        scaled = ((picture / 255 - config["mean"]) / config["std"]).astype(np.float32)
        try:
            with torch.inference_mode():
                maps = self._net.forward_features(torch.from_numpy(scaled).permute(2, 0, 1)[None])
                self._take(None, None, None, self._net.forward_head(maps, pre_logits=True))
            return [self._taken.layers[layer] for layer in self._layers]
        except KeyError as error:
            raise CurateError(
                f"The layer {error} gives no features. Name an earlier one."
            ) from error
        except (RuntimeError, AttributeError) as error:
            raise CurateError(
                f"The network cannot give these layers at this size ({error})."
            ) from error
