"""Everything that is measured from one file's bytes, as rows for the facts tables.

After a change to what this gives, raise `MEASURE_VERSION` in `storage/facts.py`.
"""

from collections.abc import Sequence

import imagehash
import numpy as np
from PIL import Image

from curate.domain.faces import EYES, SAME_FACE_MIN_IOU, SEARCH_PREFIX, WHOLE_FRAME
from curate.domain.row import Row
from curate.vision import crops, detect, eyes, grades, quality, upright
from curate.vision.crops import BOX, LANDMARKS
from curate.vision.decode import Photo, decode, open_image
from curate.vision.models import Detection, Models
from curate.vision.opencv import Pixels, cv2, grey, shrink

FIRST_LOOK = 480  # Pixels on the longer side. An eighth of a 13-megapixel photo is enough.
PATCH = 24
FRAME_HASH_SIDE = 256  # Pixels on the longer side of the frame that is hashed.
ALIGNED_WITHIN = 3.5  # Pixels by which aligning a crop again may move it.


def content_box(frame: Pixels, only_bars: bool = False) -> tuple[slice, slice]:
    """The rows and columns that are left without plain borders, or only without black and white ones."""
    spans = []
    for axis in (1, 0):
        low, high = frame.min(axis=axis), frame.max(axis=axis)
        varied = np.flatnonzero((high > 24) & (low < 231) if only_bars else high - low > 24)
        spans.append(slice(varied[0], varied[-1] + 1) if len(varied) > 8 else slice(None))
    return spans[0], spans[1]


def compute_phash(content: Pixels) -> str:
    """Return the 64-bit perceptual hash of a greyscale frame, in hexadecimal."""
    return str(imagehash.phash(Image.fromarray(shrink(content, 64))))


def box_key(box: Sequence[float]) -> str:
    return ",".join(f"{value:.4f}" for value in box)


def _patch(picture: Pixels) -> bytes:
    return bytes(cv2.resize(picture, (PATCH, PATCH), interpolation=cv2.INTER_AREA))


def _rounded(measures: Row) -> Row:
    measures = {**measures, "quality": grades.overall(measures)}
    return {
        name: None if value is None else round(float(value), 4) for name, value in measures.items()
    }


class Reading:
    """One image, decoded again at a higher resolution only when a step needs it."""

    def __init__(self, data: bytes, models: Models, rotation: int = 0) -> None:
        self.data, self.models, self.rotation = data, models, rotation
        self.photo = decode(data, FIRST_LOOK, rotation)

    def at_least(self, longest: float) -> Photo:
        if max(self.photo.pixels.shape[:2]) < longest and self.photo.scale < 1:
            self.photo = decode(self.data, longest, self.rotation)
        return self.photo

    def find_faces(self, may_turn: bool = True) -> list[Row]:
        """Try ever larger detection sizes, and other ways up, until a face is beyond doubt."""
        best: list[Row] = []
        best_score = -1.0
        tried: list[upright.Look] = []
        for size in self.models.sizes:
            if size > max(320, 2 * max(self.photo.width, self.photo.height)):
                break
            pixels = self.at_least(0.75 * size).pixels
            faces = detect.at_size(self.models, pixels, size)
            score, done = detect.confidence(faces), detect.settled(faces, pixels, size)
            tried.append(upright.Look(pixels, size, faces))
            is_due = may_turn and not self.rotation and (size == 320 or (done and size < 320))
            if is_due and (turn := upright.turn_needed(self.models, tried)):
                self.rotation, self.photo = turn, self.photo.turned(turn)
                return self.find_faces()
            if done or score > best_score:
                best, best_score = [self.as_row(face, pixels) for face in faces], score
            if done or (best and size >= 320 and detect.large(faces, pixels, size)):
                break
        return best

    @staticmethod
    def as_row(face: Detection, pixels: Pixels) -> Row:
        frame = np.array(pixels.shape[1::-1])
        start, end = face.box[:2].clip(0, frame), (face.box[:2] + face.box[2:]).clip(0, frame)
        box = (np.r_[start / frame, (end - start) / frame]).round(4)
        return {
            "face_id": box_key(box.tolist()),
            **dict(zip(BOX, box.tolist(), strict=True)),
            **dict(zip(LANDMARKS, (face.landmarks / frame).round(5).ravel().tolist(), strict=True)),
            "prominence": round(detect.prominence(face, pixels), 5),
            "cut_off": quality.cut_off(face.box, frame),
        }

    def drawn(self, box: Sequence[float], face_id: str) -> Row:
        """A face from a box given as fractions, round the face or round its eyes."""
        pixels = self.at_least(160 / max(box[2:])).pixels
        area = np.array(box) * np.tile(pixels.shape[1::-1], 2)
        if face_id.startswith(EYES):
            face = Detection(area, eyes.landmarks_from(eyes.in_box(area)), 0.0)
        else:
            face = detect.in_box(self.models, pixels, area)
        return {**self.as_row(face, pixels), "face_id": face_id, "prominence": None}

    def crop(self, face: Row) -> Pixels:
        """The aligned face, from enough pixels for the recogniser."""
        if self.photo.scale < 1:
            matrix = crops.similarity(
                crops.geometry(face, self.photo.pixels.shape[1::-1])[1], crops.ARCFACE
            )
            self.at_least(0.9 * crops.scale_of(matrix) * max(self.photo.pixels.shape[:2]))
        return crops.aligned(
            self.photo.pixels, crops.geometry(face, self.photo.pixels.shape[1::-1])[1]
        )

    def graded(self, face: Row, crop: Pixels) -> Row:
        """The face with its quality columns."""
        pixels, strip = self.photo.pixels, grey(crop)[quality.EYES]
        width, height = face["box_w"] * self.photo.width, face["box_h"] * self.photo.height
        measures = {
            "face_size": width if face["face_id"].startswith(EYES) else min(width, height),
            "sharpness": quality.sharpness(strip),
            "exposure": quality.exposure(grey(pixels), strip),
            "cut_off": face["cut_off"],
            "yaw": quality.yaw(crops.geometry(face, pixels.shape[1::-1])[1])
            if self.models.has_landmarks
            else None,
        }
        return {**face, **_rounded(measures)}

    def embedding(self, face: Row, crop: Pixels, recognise: bool = True) -> Row:
        """With a `crop` for the recogniser to turn into its `vector`."""
        row = {"face_id": face["face_id"], "patch": _patch(grey(crop)[8:104, 8:104])}
        return {**row, "crop": crop} if recognise and self.models.has_landmarks else row


def looks_aligned(data: bytes, models: Models) -> bool:
    """Whether it is a crop as the recogniser takes it."""
    if not models.has_landmarks or open_image(data).size != crops.ALIGNED_FRAME:
        return False
    faces = detect.at_size(models, decode(data).pixels, models.sizes[0])
    if not faces:
        return False
    fitted = crops.moved(crops.ARCFACE, crops.similarity(faces[0].landmarks, crops.ARCFACE))
    return bool(np.linalg.norm(fitted - crops.ARCFACE, axis=1).mean() < ALIGNED_WITHIN)


def measure(
    data: bytes, models: Models, drawn: list[Detection] | None = None, aligned: bool = False
) -> dict[str, list[Row]]:
    """All faces are stored. Only the most prominent is embedded. `drawn` are the faces of a
    picture that we drew ourselves, which the recogniser was not trained on. One of a set
    of `aligned` crops needs no detector."""
    reading = Reading(data, models)
    pixel_hash = reading.photo.digest()
    faces: list[Row] = []
    embeddings: list[Row] = []
    aligned &= (reading.photo.width, reading.photo.height) == crops.ALIGNED_FRAME
    known = [Detection(crops.ALIGNED_BOX, crops.ARCFACE, 1.0)] if aligned else drawn
    found = (
        reading.find_faces()
        if known is None
        else [reading.as_row(f, reading.photo.pixels) for f in known]
    )
    for face in found:
        crop = reading.photo.pixels if aligned else reading.crop(face)
        faces.append(reading.graded(face, crop) | ({"yaw": None} if aligned else {}))
        if not embeddings:
            embeddings.append(reading.embedding(face, crop, drawn is None))
    frame = shrink(grey(reading.photo.pixels), FRAME_HASH_SIDE)
    content = frame[content_box(frame)]
    image = {
        "format": reading.photo.format,
        "width": reading.photo.width,
        "height": reading.photo.height,
        "rotation": reading.rotation,
        "face_count": len(faces),
        "pixel_hash": pixel_hash,
        "is_plain": reading.photo.is_plain,
        "phash": compute_phash(content),
    }
    if not faces:
        size = min(reading.photo.width, reading.photo.height)
        measures = {
            "face_size": size,
            "sharpness": quality.sharpness(frame),
            "exposure": quality.exposure(frame, content),
        }
        faces = [{"face_id": WHOLE_FRAME, **_rounded(measures)}]
        embeddings = [{"face_id": WHOLE_FRAME, "patch": _patch(content)}]
    return {"images": [image], "faces": faces, "embeddings": embeddings}


def embed_secondary_faces(data: bytes, models: Models, request: Row) -> list[Row]:
    """Detect at up to the largest size, and return the embedding rows of all but the primary face.

    Args:
        data: The image file.
        models: The detector.
        request: The primary face's box, and as its `face_id` the marker of the search, which holds
            the rotation. The marker is the last of the returned rows.
    """
    rotation = int(request["face_id"].rpartition("@")[2])
    reading = Reading(data, models, rotation)
    longer_side = max(reading.photo.width, reading.photo.height)
    size = next((size for size in models.sizes if size >= longer_side), models.sizes[-1])
    pixels = reading.at_least(size).pixels
    primary_box = np.array([request[name] or 0 for name in BOX])
    rows = []
    for detection in detect.at_size(models, pixels, size):
        face = reading.as_row(detection, pixels)
        if crops.overlap(np.array([face[name] for name in BOX]), primary_box) < SAME_FACE_MIN_IOU:
            face["face_id"] = f"{SEARCH_PREFIX}{face['face_id']}@{rotation}"
            rows.append(reading.embedding(face, reading.crop(face)))
    return [*rows, {"face_id": request["face_id"]}]


def measure_faces(
    data: bytes, models: Models, rotation: int, faces: list[Row]
) -> dict[str, list[Row]]:
    """Embed stored faces. One with a box and no landmarks was drawn, and is measured first.

    Search markers in place of faces request `embed_secondary_faces`.
    """
    rows: dict[str, list[Row]] = {"faces": [], "embeddings": []}
    if faces[0]["face_id"].startswith(SEARCH_PREFIX):
        for request in faces:
            rows["embeddings"] += embed_secondary_faces(data, models, request)
        return rows
    reading = Reading(data, models, rotation)
    for face in faces:
        is_drawn = face.get(LANDMARKS[0]) is None
        face = reading.drawn([face[name] for name in BOX], face["face_id"]) if is_drawn else face
        crop = reading.crop(face)
        if is_drawn:
            rows["faces"].append(reading.graded(face, crop))
        rows["embeddings"].append(
            reading.embedding(face, crop, not face["face_id"].startswith(EYES))
        )
    return rows
