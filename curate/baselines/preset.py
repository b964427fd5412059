"""A paper's methods, from a TOML file, as the runs that this dataset and machine allow."""

import itertools
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from curate.baselines import hub_features
from curate.baselines.classifiers import needs_torch
from curate.baselines.method import Method
from curate.errors import CurateError, option, unknown

_FOLDER = Path(__file__).with_name("presets")
NETWORK = "network"  # As `features`: the paper's own, or its stand-in.


@dataclass(frozen=True)
class Preset:
    """In `runs`, a list of values makes one run for each, and `layer` takes the network's nth alone."""

    about: str = ""
    published: str = ""
    network: str = ""  # The paper's own, in words.
    features: str = ""  # Where that can be had, and its layers.
    layers: str = ""
    stand_ins: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)


def load(name: str) -> Preset:
    known = sorted(path.stem for path in _FOLDER.glob("*.toml"))
    if name not in known and not name.endswith(".toml"):
        raise unknown("preset", name, [*known, "a .toml file"])
    try:
        return Preset(
            **tomllib.loads(
                (_FOLDER / f"{name}.toml" if name in known else Path(name)).read_text("utf-8-sig")
            )
        )
    except (OSError, ValueError, TypeError) as error:
        raise CurateError(f"Cannot read the preset {name}: {error}.") from error


def _attributes(preset: Preset, asked: list[str], kept: pd.DataFrame, said: list[str]) -> list[str]:
    usable = [name for name in preset.attributes if name in kept and kept[name].nunique() > 1]
    if not asked and (lacking := [name for name in preset.attributes if name not in usable]):
        said.append(
            f"Left out, for want of labels: {', '.join(lacking)}. {option('columns')} names others."
        )
    return asked or usable


def _with_network(run: dict[str, Any], network: dict[str, Any]) -> dict[str, Any]:
    number, stand_in_crop = run.pop("layer", None), run.pop("stand_in_crop", run.get("crop"))
    if run.get("features") != NETWORK:
        return run
    layers = network.get("layers", "").split(",")
    run = {**run, "features": None, **network}
    if len(layers) == 1 or number:
        run["merge"] = None
    if len(layers) > 1 and number:
        run["layers"] = layers[min(number, len(layers)) - 1]
    return run if network else {**run, "crop": stand_in_crop, "size": None}


def _network(preset: Preset, asked: dict[str, Any], said: list[str]) -> dict[str, Any]:
    """The user's, or else the paper's where it can be had. Otherwise none."""
    if asked and not preset.network:
        raise CurateError(f"This preset has no network to replace. Leave out {option('features')}.")
    if "features" in asked or not preset.network:
        return asked
    why = f"Give that with {option('features', 'onnx:FILE')}."
    if preset.features:
        try:
            hub_features.folder_of(Method(preset.features))
            return {"features": preset.features, "layers": preset.layers, **asked}
        except CurateError as error:
            why = str(error)
    said.append(f"Stand-in: the features in the table replace {preset.network}. {why}")
    return asked


def plan(
    preset: Preset,
    columns: list[str],
    kept: pd.DataFrame,
    network: dict[str, Any],
    has_split: bool = False,
) -> tuple[list[dict[str, Any]], list[str]]:
    """The options of each run, and what to say first. `network` has features, layers and preprocess."""
    said = [preset.about]
    if preset.published:
        said.append(
            f"Published: {preset.published} That dataset is not here, so nothing below reproduces it."
        )
    said += [f"Stand-in: {text}" for text in preset.stand_ins]
    network = _network(preset, network, said)
    has_sessions = "session" in kept and (kept.groupby("subject_id")["session"].nunique() > 1).any()
    attributes, runs = _attributes(preset, columns, kept, said), []
    for entry in preset.runs:
        entry = {
            **entry,
            "column": entry.get("column", attributes) if entry.get("task") == "attribute" else None,
        }
        for values in itertools.product(
            *(value if isinstance(value, list) else [value] for value in entry.values())
        ):
            run = _with_network(dict(zip(entry, values, strict=True)), network)
            if run.get("protocol") == "session" and (has_split or not has_sessions):
                if not has_split:
                    said.append("The session protocol is left out, since nobody has two sessions.")
                continue
            if needs_torch(run.get("classifier", "")):
                said.append(
                    "Stand-in: scikit-learn's MLP replaces the networks, which need the `train` extra."
                )
                run["classifier"] = "mlp"
            run = {
                key: value
                for key, value in run.items()
                if value not in (None, "none") or key == "crop"
            }
            if run not in runs:
                runs.append(run)
    if not runs:
        raise CurateError(
            f"This preset learns {', '.join(preset.attributes)}, and the dataset has none. Name a "
            f"label with {option('columns')}."
        )
    return runs, list(dict.fromkeys(said))
