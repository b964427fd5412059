"""What a user asks of a baseline."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from curate.errors import CurateError, option
from curate.export.augment import check_count

NETWORKS = ("hf", "onnx")  # The kinds of features that have layers.


def parse(spec: str) -> tuple[str, dict[str, Any]]:
    """`dense:layers=3,dropout=0.5` as a name and its settings. A bare number is called `keep`."""
    name, _, rest = spec.partition(":")
    settings = {}
    for setting in filter(None, rest.split(",")):
        key, _, value = setting.rpartition("=")
        try:
            settings[key.strip() or "keep"] = json.loads(value)
        except ValueError:
            settings[key.strip() or "keep"] = value.strip()
    return name.strip().lower(), settings


@dataclass(frozen=True)
class Method:
    features: str | None = None
    layers: str | None = None
    merge: str | None = None
    preprocess: str | None = None
    crop: str | None = None
    size: int | None = None
    reduce: str | None = None
    classifier: str | None = None
    augment: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        check_count(self.augment)
        if not 0 <= self.seed < 2**32:
            raise CurateError(f"{option('seed')} is {self.seed}. Give 0 to {2**32 - 1}.")
        if re.fullmatch(r"[\w-]+/[\w.-]+(?<!\.onnx)", self.features or ""):
            object.__setattr__(self, "features", f"hf:{self.features}")
        if (self.layers or self.merge) and self.kind not in NETWORKS:
            raise CurateError(
                f"{option('layers')} and {option('merge')} need {option('features', 'hf:NAME')} or "
                f"{option('features', 'onnx:FILE')}."
            )
        if self.preprocess and self.kind != "onnx":
            raise CurateError(f"{option('preprocess')} needs {option('features', 'onnx:FILE')}.")

    @property
    def kind(self) -> str:
        return str(self.features).partition(":")[0]

    @property
    def file(self) -> Path:
        return Path(str(self.features).partition(":")[2]).expanduser()

    @property
    def each_layer(self) -> list[str | None]:
        """None stands for the features' own output."""
        return [name.strip() for name in self.layers.split(",")] if self.layers else [None]

    @property
    def title(self) -> str:
        features = {"onnx": self.file.stem, "hf": self.file.name}.get(self.kind, self.features)
        layers = (
            f"{self.merge or 'concat'}({self.layers})"
            if "," in (self.layers or "")
            else self.layers
        )
        parts = [
            " ".join(filter(None, (features, layers, f"[{self.crop}]"))),
            self.reduce,
            self.classifier,
        ]
        title = " + ".join(filter(None, parts))
        return f"{title}, {self.augment} variants" if self.augment else title
