"""What this installation has: schemes, model packs, and the things that can be amiss."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from curate.cache import user_cache
from curate.dataset import upgrading
from curate.errors import CurateError, needs_extra
from curate.naming.scheme import built_in
from curate.review import executables
from curate.sources.files import container_at
from curate.storage.manifests import Manifests
from curate.vision import batches, packs, validation
from curate.words import counted

_PACKS = {
    "buffalo_sc": "the default: small and fast, a 16 MB download",
    "buffalo_l": "more accurate, above all outside Europe; 326 MB and slower",
    "basic": "OpenCV's cascade: no download, and no identity checks",
}
_EXTRAS = {
    "mesh": ("3D scans", "potpourri3d"),
    "train": ("Neural baselines", "torch"),
    "networks": ("Networks from Hugging Face", "timm"),
    "cluster": ("A Dask cluster", "distributed"),
}


def schemes() -> dict[str, Any]:
    keys = ("name", "about", "layout", "notes", "examples")
    return {
        "schemes": [{key: getattr(scheme, key) for key in keys} for scheme in built_in().values()]
    }


def models(wanted: str | None) -> dict[str, Any]:
    """`wanted` is fetched first, or checked if it is a folder."""
    own = [packs.choose(name).name for name in (wanted or os.environ.get("CURATE_MODELS"),) if name]
    about = {**dict.fromkeys(own, "your own detector and recogniser"), **_PACKS}
    return {
        "packs": [
            {
                "name": name,
                "ready": name not in packs.OFFICIAL or bool(packs.installed(name)),
                "about": text,
            }
            for name, text in about.items()
        ],
        "folder": str(user_cache() / "models"),
        "licence": packs.LICENCE,
    }


def _opencv() -> str:
    from curate.vision.opencv import cv2

    return f"version {cv2.__version__}"


def _pack() -> packs.Pack:
    asked = os.environ.get("CURATE_MODELS") or packs.DEFAULT
    if asked in packs.OFFICIAL and not packs.installed(asked):
        raise CurateError(f"{asked} is not downloaded. Run: curate models {asked}")
    return packs.choose(asked)


def _models() -> str:
    from curate.ingest.workers import InProcess

    pack = _pack()
    ((_, rows),) = InProcess(pack).map("try_out", [None])
    if isinstance(rows, CurateError):
        raise CurateError(f"{pack.name} does not work: {rows}.")
    return f"{pack.name} found{' and embedded' * bool(pack.recogniser)} a face"


def _processor() -> str:
    if batches.CUDA in batches.providers():
        if not (pack := _pack()).recogniser:
            return "onnxruntime has CUDA, and the `basic` models do not use it"
        if why := batches.why_not_cuda(pack):
            raise CurateError(
                f"onnxruntime has CUDA, but {why}, so ingest uses the CPU. Check the driver with "
                "nvidia-smi, and run: pip install 'onnxruntime-gpu[cuda,cudnn]'"
            )
        return "the recogniser ran on CUDA"
    if (
        shutil.which("nvidia-smi")
        and not subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode
    ):
        raise CurateError(
            "there is an NVIDIA GPU, but this onnxruntime was built without CUDA. Run: "
            "pip uninstall -y onnxruntime && pip install 'onnxruntime-gpu[cuda,cudnn]'"
        )
    return f"{os.cpu_count()} CPU cores, and no NVIDIA GPU"


def _mongodb(manifests: Path) -> str:
    executables.require_no_conflicting_wheel()
    if os.environ.get("FIFTYONE_DATABASE_URI"):
        return "the server in FIFTYONE_DATABASE_URI will be used"
    executable = executables.select_for_review(Manifests(manifests).root / "cache" / "database")
    return f"version {executable.version} at {executable.path}"


def _extra(name: str) -> str:
    what, module = _EXTRAS[name]
    if not importlib.util.find_spec(module):
        raise needs_extra(what, name)
    return "installed"


def _dataset(path: Path) -> str:
    manifests = upgrading.opened(Manifests(path))
    if not manifests.exists():
        return f"none in {manifests.root} yet"
    snapshot = manifests.snapshot()
    for name, source in snapshot.state.sources.items():
        if not source.removed and not container_at(source.root).exists():
            raise CurateError(
                f"the source {name} is not at {source.root}. Mount it, or ingest its new folder."
            )
    validation.validate_dataset_models(snapshot.state.models)
    return f"{counted(len(snapshot.samples), 'sample')} in {manifests.root}"


def _checked(name: str, check: Callable[..., str], *given: object) -> dict[str, Any]:
    try:
        return {"name": name, "ok": True, "detail": check(*given)}
    except CurateError as error:
        return {"name": name, "ok": False, "detail": str(error)}


def doctor(manifests: Path) -> dict[str, Any]:
    checks = [
        _checked("OpenCV", _opencv),
        _checked("Models", _models),
        _checked("Processor", _processor),
        _checked("MongoDB", _mongodb, manifests),
        *(_checked(f"The {name} extra", _extra, name) for name in _EXTRAS),
        _checked("Dataset", _dataset, manifests),
    ]
    return {"checks": checks}
