"""The work on one file or pair, as it runs in a worker. Nothing here writes."""

import hashlib
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from curate.domain.row import Row
from curate.errors import Unreadable
from curate.sources.files import SourceFile
from curate.vision import compare as comparing
from curate.vision import decode, models, recognise
from curate.vision import measure as measuring
from curate.vision.orl import orl
from curate.vision.packs import Pack
from curate.vision.register import Copy


def _keyed(rows: dict[str, list[Row]], sha256: str) -> Row:
    return {name: [{"sha256": sha256, **row} for row in table] for name, table in rows.items()}


def _same_bytes(sample: Row) -> bytes:
    file: SourceFile = sample["file"]
    return file.read_unchanged(sample["sha256"])


def measure(pack: Pack, file: SourceFile, aligned: bool = False) -> Row:
    """A fault in the bytes is a fact. A failure to read them, or a lack of memory, is not, and is tried again."""
    loaded, data = models.load(pack), file.read()
    sha256 = hashlib.sha256(data).hexdigest()
    try:
        if file.is_scan:
            from curate.meshes import scan

            rows = scan.measure(Path(str(file)), loaded)
        else:
            rows = measuring.measure(data, loaded, aligned=aligned)
    except Unreadable as error:
        rows = {"images": [{"error": str(error)}]}
    return _keyed(rows, sha256)


def measure_aligned(pack: Pack, file: SourceFile) -> Row:
    return measure(pack, file, aligned=True)


def looks_aligned(pack: Pack, file: SourceFile) -> Row:
    try:
        return {
            "aligned": not file.is_scan and measuring.looks_aligned(file.read(), models.load(pack))
        }
    except (OSError, ValueError, EOFError, SyntaxError):  # Measuring it will say what is wrong.
        return {"aligned": False}


def measure_faces(pack: Pack, faces: list[Row]) -> Row:
    """Further faces of one image."""
    image = faces[0]
    boxes = [{k: v for k, v in face.items() if k not in ("file", "rotation")} for face in faces]
    rows = measuring.measure_faces(_same_bytes(image), models.load(pack), image["rotation"], boxes)
    return _keyed(rows, image["sha256"])


def compare(_: Pack, pair: tuple[Row, Row]) -> Row:
    """By their faces if both have one, else by their frames."""
    by_face = all(side["box_w"] is not None for side in pair)
    copies = [
        Copy.of(_same_bytes(side), side["rotation"], side if by_face else None) for side in pair
    ]
    return {
        "comparisons": [{"a": pair[0]["key"], "b": pair[1]["key"], **comparing.compare(*copies)}]
    }


def load(pack: Pack, _: None) -> Row:
    models.load(pack)
    if pack.recogniser:
        recognise.on_cpu(pack)
    return {}


def try_out(pack: Pack, _: None) -> Row:
    orl(1, 1).save(buffer := io.BytesIO(), "PNG")
    rows = measuring.measure(buffer.getvalue(), models.load(pack))
    if not rows["images"][0]["face_count"]:
        raise Unreadable("it finds no face in a portrait")
    return rows


_TASKS: dict[str, Callable[[Pack, Any], Row]] = {
    task.__name__: task
    for task in (measure, measure_aligned, looks_aligned, measure_faces, compare, load, try_out)
}


def run(task: str, pack: Pack, chunk: Sequence[object]) -> list[Row | Unreadable]:
    """The recogniser comes last, for all at once: between files it would empty the CPU's cache."""
    results: list[Row | Unreadable] = []
    embeddings: list[Row] = []
    for job in chunk:
        try:
            results.append(rows := _TASKS[task](pack, job))
            embeddings += rows.get("embeddings", [])
        except Unreadable as error:
            results.append(error)
        except Exception as error:
            if not decode.is_out_of_memory(error):
                raise
            results.append(Unreadable("there was not enough memory to read it, or it is damaged"))
    if embeddings and pack.recogniser and not pack.batched:
        recognise.on_cpu(pack).fill(embeddings)
    return results
