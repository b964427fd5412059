"""Finding, and if need be downloading, a detector and a recogniser."""

import hashlib
import logging
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from curate.cache import remembered, user_cache
from curate.errors import CurateError, Unavailable, option
from curate.vision import description

log = logging.getLogger(__name__)

DEFAULT = "buffalo_sc"
RELEASE = "https://github.com/deepinsight/insightface/releases/download/model-zoo"
LICENCE = "insightface's pretrained models are for non-commercial research only"
# The detector, then the recogniser.
OFFICIAL = {
    "buffalo_sc": {
        "det_500m.onnx": "5e4447f50245bbd7966bd6c0fa52938c61474a04ec7def48753668a9d8b4ea3a",
        "w600k_mbf.onnx": "9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f",
    },
    "buffalo_l": {
        "det_10g.onnx": "5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91",
        "w600k_r50.onnx": "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
    },
}


@dataclass(frozen=True)
class Pack:
    name: str  # What `--models` takes to get it again.
    key: str  # Follows the weights, not their names. Facts are stored under it.
    detector: str = ""
    recogniser: str = ""
    described: str = ""  # The text of the folder's TOML file.
    batched: bool = False  # Whether workers leave the recogniser to the driver.


BASIC = Pack("basic", "basic")


def stored(models: Mapping[str, str]) -> Pack:
    """As a dataset's state has it. A copy from another machine uses this machine's official pack."""
    name, key, detector, recogniser = (models[k] for k in ("name", "key", "detector", "recogniser"))
    if name in OFFICIAL and not Path(detector).exists() and (pack := installed(name)):
        return pack
    return Pack(name, key, detector, recogniser, models.get("described", ""))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _compute_key(detector_sha256: str, recognizer_sha256: str, text: str = "") -> str:
    stated = repr(replace(description.read(text), file="")) if text else ""
    return hashlib.sha256((detector_sha256 + recognizer_sha256 + stated).encode()).hexdigest()[:12]


def _pack(name: str, detector: Path, recogniser: Path, text: str = "") -> Pack:
    key = _compute_key(_sha256(detector), _sha256(recogniser), text)
    return Pack(name, key, str(detector), str(recogniser), text)


def is_official_key(key: str) -> bool:
    """Return whether `key` is that of an official pack's pinned checksums."""
    return any(key == _compute_key(*checksums.values()) for checksums in OFFICIAL.values())


def has_original_files(pack: Pack) -> bool:
    """Return whether the model files of `pack` are readable and still produce `pack.key`."""
    try:
        return (
            _pack(pack.name, Path(pack.detector), Path(pack.recogniser), pack.described).key
            == pack.key
        )
    except OSError:
        return False


def _role_by_shapes(path: Path) -> str:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise CurateError(f"{path} is not a usable ONNX model ({error}). Copy it again.") from error
    inputs, outputs = session.get_inputs(), session.get_outputs()
    if len(outputs) in (9, 15):
        return "detector"
    if len(inputs) == len(outputs) == 1 and inputs[0].shape[1:] == [3, 112, 112]:
        return "recogniser"
    return "other"


def _role(path: Path) -> str:
    """Remembered by content, because loading a graph is slow."""
    return remembered(f"roles/{_sha256(path)}", lambda: _role_by_shapes(path).encode()).decode()


def _from_folder(folder: Path) -> Pack:
    roles = {
        path: _role(path) for path in sorted(folder.glob("*")) if path.suffix.lower() == ".onnx"
    }
    file, text = folder / description.FILE, ""
    if file.exists():
        text = file.read_text("utf-8-sig", "replace")
        own = folder / description.read(text, file).file
        if own not in roles:
            raise CurateError(f"{file} names {own.name}, which is no ONNX file in that folder.")
        roles = {path: role for path, role in roles.items() if role == "detector"} | {
            own: "recogniser"
        }
    chosen = []
    for role, what in (
        ("detector", "SCRFD detector with landmarks"),
        ("recogniser", "ArcFace recogniser"),
    ):
        found = [path for path in roles if roles[path] == role]
        if len(found) != 1:
            names = ", ".join(path.name for path in found) or "none"
            raise CurateError(
                f"{folder} must hold exactly one {what} as a .onnx file. It has: {names}."
                + f" Describe any other recogniser in {description.FILE}." * (role == "recogniser")
            )
        chosen += found
    return _pack(str(folder), chosen[0], chosen[1], text)


def _install(name: str, folder: Path) -> None:
    from curate.vision import download

    url = f"{os.environ.get('CURATE_MODELS_URL', RELEASE)}/{name}.zip"
    log.info("Downloading %s, once. Note that %s.", name, LICENCE)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    part = folder / "download.part"
    with FileLock(folder / "download.lock"):
        if installed(name):  # By another command, meanwhile.
            return
        download.fetch(url, part)
        try:
            with zipfile.ZipFile(part) as archive:
                members = {Path(member).name: member for member in archive.namelist()}
                files = {
                    f: archive.open(members[f]).read(download.MOST_BYTES) for f in OFFICIAL[name]
                }
        except (zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise CurateError(f"What came from {url} is not the pack ({error}).") from error
        finally:
            part.unlink()
        for file, data in files.items():
            if hashlib.sha256(data).hexdigest() != OFFICIAL[name][file]:
                raise CurateError(f"{file} in {url} has the wrong checksum.")
        for file, data in files.items():
            part.write_bytes(data)
            os.replace(part, folder / file)


def installed(name: str) -> Pack | None:
    """An official pack with the right checksums, in our cache or in insightface's."""
    for root in (user_cache(), Path.home() / ".insightface"):
        files = {root / "models" / name / file: digest for file, digest in OFFICIAL[name].items()}
        if all(path.is_file() and _sha256(path) == digest for path, digest in files.items()):
            detector, recogniser = files
            return _pack(name, detector, recogniser)
    return None


def named(name: str) -> Pack:
    """The pack that the user asked for, or an error."""
    if name == BASIC.name:
        return BASIC
    if name in OFFICIAL:
        if pack := installed(name):
            return pack
        folder = user_cache() / "models" / name
        try:
            _install(name, folder)
        except CurateError as error:
            raise type(error)(
                f"The pack {name} is not available. {str(error).rstrip('.')}. Try again, copy its files "
                f"into {folder}, or give other models, such as {option('models', 'basic')}."
            ) from error
        detector, recogniser = (folder / file for file in OFFICIAL[name])
        return _pack(name, detector, recogniser)
    for folder in (Path(name).expanduser(), Path.home() / ".insightface/models" / name):
        if folder.is_dir():
            return _from_folder(folder.resolve())
    raise CurateError(
        f"The models {name!r} are neither a folder nor one of: {', '.join(OFFICIAL)}, basic. "
        f"Give one of those with {option('models')}."
    )


def choose(asked: str | None, last_used: str | None = None) -> Pack:
    """What was asked for; else the dataset's own pack; else the default; else `basic`.

    Raises:
        CurateError: If the pack is unavailable, or its recognizer fails validation.
    """
    from curate.vision.validation import validate_pack

    name = asked or os.environ.get("CURATE_MODELS")
    if name or (last_used and last_used != BASIC.name):
        validate_pack(pack := named(str(name or last_used)))
        return pack
    try:
        return named(DEFAULT)
    except Unavailable as error:
        log.warning(
            "%s\nGoing on with `basic`, which has no recogniser: the identity checks will not run "
            "until an ingest has a pack.",
            error,
        )
        return BASIC


def credit(name: str) -> dict[str, str]:
    """A pack and its licence, for the public: without the folder that it lay in."""
    if name == BASIC.name:
        return {
            "models": "OpenCV's cascade detector and image hashes",
            "models_licence": "OpenCV's",
        }
    if name in OFFICIAL:
        return {"models": f"insightface's {name}", "models_licence": LICENCE}
    return {
        "models": "an SCRFD detector and a recogniser that the maker supplied",
        "models_licence": f"that of their weights; {LICENCE}",
    }
