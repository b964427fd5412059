"""Measuring the face that a person chose or drew."""

from collections.abc import Sequence

import pandas as pd

from curate.domain import schema as s
from curate.domain.faces import EYES, WHOLE_FRAME
from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError
from curate.storage.facts import Facts
from curate.storage.manifests import Manifests
from curate.words import counted

LEAST_PIXELS = 8


def _is_turned(manifests: Manifests, row: Row) -> bool:
    """Whether somebody has turned the photo since its faces were found."""
    files = manifests.read("facts/files")
    return bool((files.loc[files["id"] == row["id"], "rotation"] != row["rotation"]).any())


def _found_now(manifests: Manifests, row: Row) -> list[Row]:
    """The faces in the photo as the row has it turned, most prominent first."""
    from curate.sources.samples import Sources
    from curate.vision import models, packs
    from curate.vision.measure import Reading

    state = manifests.state()
    data, loaded = Sources(manifests, state).original(row), models.load(packs.stored(state.models))
    return [
        {
            "sha256": row["sha256"],
            "face_id": f"{face['face_id']}@{row['rotation']}",
            **{name: face[name] for name in s.BOX},
        }
        for face in Reading(data, loaded, row["rotation"]).find_faces(may_turn=False)
    ]


def detected(manifests: Manifests, row: Row) -> list[Row]:
    """The faces found in a sample's image, from left to right."""
    if _is_turned(manifests, row):
        return sorted(_found_now(manifests, row), key=lambda face: face["box_x"])
    faces = Facts(manifests, manifests.state().models["key"]).read(
        "faces", pd.Series([row["sha256"]])
    )
    return records(faces[faces["prominence"].notna()].sort_values("box_x"))


def _require_photo(row: Row) -> None:
    if row["status"] in ("unreadable", "missing") or row["format"] == s.MESH:
        raise CurateError(f"That can be done only to a readable photo, and {row['path']} is none.")


def turned(manifests: Manifests, row: Row, degrees: int) -> Row:
    """The frame after a clockwise turn, with the most prominent face that it then shows."""
    _require_photo(row)
    if degrees not in (90, 180, 270, -90):
        raise CurateError(f"A photo cannot be turned by {degrees} degrees. Give 90, 180 or 270.")
    size = (row["width"], row["height"]) if degrees == 180 else (row["height"], row["width"])
    frame = dict(zip(s.TURN, ((row["rotation"] - degrees) % 360, *size), strict=True))
    found = _found_now(manifests, row := {**row, **frame})
    return {**measure(manifests, row, found[0] if found else None), **frame}


def _inside(box: Sequence[float], row: Row) -> list[float]:
    if len(box) == 4:
        left, top = max(box[0], 0), max(box[1], 0)
        width, height = min(box[0] + box[2], 1) - left, min(box[1] + box[3], 1) - top
        if width * row["width"] >= LEAST_PIXELS and height * row["height"] >= LEAST_PIXELS:
            return [round(value, 4) for value in (left, top, width, height)]
    raise CurateError(
        f"The box {list(box)} covers under {LEAST_PIXELS} pixels of the image. "
        "Give x, y, width and height as fractions of it."
    )


def measure(manifests: Manifests, row: Row, face: int | Sequence[float] | Row | None) -> Row:
    """The face's columns, once it has an embedding. `face` is its number from the left, one of
    those `detected`, a box, or None for no face."""
    from curate.ingest.measurer import Measurer
    from curate.ingest.workers import InProcess
    from curate.vision import packs
    from curate.vision.eyes import WIDE
    from curate.vision.measure import box_key

    _require_photo(row)
    if face is None:
        return {"face_id": WHOLE_FRAME}
    if isinstance(face, dict):
        if face.get("sha256") != row["sha256"]:
            raise CurateError(f"That is not one of the faces of {row['path']}.")
        chosen = face
    elif isinstance(face, int):
        found = detected(manifests, row)
        if not 1 <= face <= len(found):
            raise CurateError(
                f"{row['path']} has {counted(len(found), 'detected face')}, so no face {face}."
            )
        chosen = found[face - 1]
    else:
        box = _inside([float(number) for number in face], row)
        is_wide = box[2] * row["width"] >= WIDE * box[3] * row["height"]
        turn = f"@{row['rotation']}" if _is_turned(manifests, row) else ""
        chosen = {
            **dict(zip(s.BOX, box, strict=True)),
            "face_id": (EYES if is_wide else "") + box_key(box) + turn,
        }
    state = manifests.state()
    measurer = Measurer(
        Facts(manifests, state.models["key"]), state, InProcess(packs.stored(state.models))
    )
    measurer.embed(pd.DataFrame([{**row, **dict.fromkeys(s.FACE), **chosen}]))
    if measurer.failures:
        raise CurateError(
            f"{measurer.locate(row)} is gone or has changed. Ingest its folder again."
        )
    faces = measurer.facts.read("faces")
    return records(
        faces[(faces["sha256"] == row["sha256"]) & (faces["face_id"] == chosen["face_id"])]
    )[0]
