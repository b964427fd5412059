"""What a recogniser other than insightface's takes, as its folder's TOML file states it."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

from curate.errors import CurateError, unknown

FILE = "recogniser.toml"


@dataclass(frozen=True)
class Description:
    file: str
    size: int = 112
    channels: str = "rgb"
    channels_last: bool = False
    # The input is (pixel - mean) / std, with pixels from 0 to 255. One number, or one a channel.
    mean: float | list[float] = 127.5
    std: float | list[float] = 127.5

    def __post_init__(self) -> None:
        means, stds = (own if isinstance(own, list) else [own] for own in (self.mean, self.std))
        rules = {
            "file": (isinstance(self.file, str), "the name of an ONNX file in the folder"),
            "size": (isinstance(self.size, int) and 16 <= self.size <= 1024, "16 to 1024 pixels"),
            "channels": (self.channels in ("rgb", "bgr"), '"rgb" or "bgr"'),
            "channels_last": (isinstance(self.channels_last, bool), "true or false"),
            "mean": (_are_numbers(means), "one number, or three"),
            "std": (_are_numbers(stds) and 0 not in stds, "one number other than 0, or three"),
        }
        for key, (holds, wanted) in rules.items():
            if not holds:
                raise CurateError(f"`{key}` is {getattr(self, key)!r}. Give {wanted}.")


def _are_numbers(values: list[float]) -> bool:
    return len(values) in (1, 3) and all(isinstance(own, int | float) for own in values)


def read(text: str, path: Path | str = FILE) -> Description:
    try:
        stated, keys = tomllib.loads(text), [field.name for field in fields(Description)]
        if stray := set(stated) - set(keys):
            raise unknown("key", min(stray), keys)
        stated.setdefault("file", None)
        return Description(**stated)
    except (tomllib.TOMLDecodeError, CurateError) as error:
        raise CurateError(f"{path}: {error}") from None
