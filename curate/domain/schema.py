"""Every stored table, as an Arrow schema whose fields carry their own descriptions."""

import hashlib
from typing import Any

import pyarrow as pa

from curate.domain.enums import Action, FindingState, Scope, Status

FORMAT = 3

SIDES = ("train", "val", "test")
MESH = "mesh"  # The `format` of a 3D scan.

WRITTEN_AT = "curate_step"  # In a table that we write: the last step of the log at that time.

_TEXT, _INT, _REAL, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()


def _field(name: str, kind: pa.DataType, about: str, required: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable=not required, metadata={"about": about})


def opaque_id(prefix: str, *parts: object) -> str:
    """A stable id. The leading letter keeps spreadsheets from reading it as a number."""
    text = "\0".join(map(str, parts)).encode(errors="surrogateescape")
    return prefix + hashlib.sha256(text).hexdigest()[:15]


_ID = _field("id", _TEXT, "Opaque id of the sample, from its source and first path.", True)
_SHA = _field("sha256", _TEXT, "SHA-256 of the file; null if it could not be opened.")
_LOCATION = [
    _field("source", _TEXT, "Name of the ingested folder.", True),
    _field("path", _TEXT, "POSIX path under the source, in Unicode NFC.", True),
]
_DISK_PATH = _field(
    "disk_path",
    _TEXT,
    "Where the file lies on the disk or in its archive, percent-encoded, if not at `path`.",
)
_FRAME = [
    _field("format", _TEXT, "By content: JPEG, PNG and so on, or `mesh` for a 3D scan."),
    _field("width", _INT, "Width of the upright image in pixels."),
    _field("height", _INT, "Height of the upright image in pixels."),
    _field("rotation", _INT, "Degrees anticlockwise, after EXIF, that put the face upright."),
    _field("face_count", _INT, "Number of faces detected."),
]
_SUBJECT = [
    _field("subject", _TEXT, "The person's name as supplied; null if unknown."),
    _field("subject_id", _TEXT, "Opaque key of the person."),
    _field("provisional", _FLAG, "True where the subject is a cluster of faces, not a label."),
]
_LABELS = [
    _field("age", _INT, "Age in completed years, as supplied."),
    _field("age_group", _TEXT, "As supplied, or from age: child, youth, adult, elderly."),
    _field("gender", _TEXT, "As supplied; spellings of male and female are unified."),
    *(
        _field(name, _TEXT, "As supplied.")
        for name in ("ethnicity", "country", "region", "expression", "session")
    ),
]
_BOX = [
    _field(f"box_{name}", _REAL, f"{edge} of the face, as a fraction of the upright image.")
    for name, edge in (("x", "Left edge"), ("y", "Top edge"), ("w", "Width"), ("h", "Height"))
]
_LANDMARKS = [
    _field(f"{point}_{axis}", _REAL, "Landmark, as a fraction of the upright image.")
    for point in ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
    for axis in "xy"
]
_FACE = [
    _field("face_id", _TEXT, "Key of the face in its image; `frame` where there is none."),
    *_BOX,
    _field("quality", _REAL, "0 to 1, led by the worst of the five measures that follow."),
    _field("face_size", _REAL, "Shorter side of the face in pixels."),
    _field("sharpness", _REAL, "0 to 1: fine detail around the eyes, relative to contrast."),
    _field(
        "exposure", _REAL, "0 to 1: low if the frame has no highlights or the eyes are burnt out."
    ),
    _field("cut_off", _REAL, "Share of the face's box that lies outside the image."),
    _field("yaw", _REAL, "Rough turn of the head in degrees; null without a landmark detector."),
    *_LANDMARKS,
]
_PHOTO_GROUP = _field(
    "photo_group", _TEXT, "Shared by copies, near-identical shots and augmentation families."
)
_PHOTOGRAPH = _field("photograph_id", _TEXT, "Shared by the copies of one photograph.")
_PIXEL_HASH = _field("pixel_hash", _TEXT, "Hash of the upright pixels, whatever the metadata.")

LABELS = tuple(field.name for field in _LABELS)
BOX = [field.name for field in _BOX]
LANDMARKS = [field.name for field in _LANDMARKS]
FACE = [field.name for field in _FACE]
FRAME = [field.name for field in _FRAME]
TURN = ["rotation", "width", "height"]  # What turning a photo changes.

SAMPLES = pa.schema(
    [
        _ID,
        *_LOCATION,
        _SHA,
        _field("status", _TEXT, f"One of: {', '.join(Status)}.", True),
        _field("reason", _TEXT, "Why the sample has that status."),
        _field("duplicate_of", _TEXT, "Id of the copy that was kept."),
        *_SUBJECT,
        _field("subject_confirmed", _FLAG, "Whether somebody has said that this is the subject."),
        *_LABELS,
        *_FRAME,
        *_FACE,
        _PHOTOGRAPH,
        _PHOTO_GROUP,
        _DISK_PATH,
    ]
)

FILES = pa.schema(
    [
        _ID,
        *_LOCATION,
        _DISK_PATH,
        _SHA,
        _field("first_path", _TEXT, "The path under which the file was first seen.", True),
        _field("file_size", _INT, "Bytes."),
        _field("file_time", _INT, "The later of modification and change time, in nanoseconds."),
        _field("present", _FLAG, "Whether the last ingest of its source saw the file.", True),
        _field("error", _TEXT, "Why the file is unreadable."),
        _field("whole_frame", _FLAG, "Whether the frame stands in where no face is found."),
        _field("subject_key", _TEXT, "The name, qualified where the scheme qualifies it."),
        _field("family_key", _TEXT, "Shared by a photo and its augmentations."),
        _field("found_side", _TEXT, "The train, val or test folder that the file lies in."),
        _field("own_labels", _TEXT, "Those that its archive or export holds for it, as JSON."),
        _field("is_reference", _FLAG, "Whether its source is only there to be compared with."),
        *_SUBJECT,
        *_LABELS,
        *_FRAME,
        *_FACE,
        _PHOTOGRAPH,
        _PHOTO_GROUP,
        _PIXEL_HASH,
        _field("copy_rank", _INT, "0 for the best copy of the photograph, then 1, and so on."),
        _field("copy_match", _REAL, "How sure it is that it has a copy, 0 to 1."),
        _field("first_subject_id", _TEXT, "The subject under which the file was first seen."),
    ]
)

# A row for each name that a subject has had in its source, oldest first.
NAMES = pa.schema(
    [
        _field("subject_id", _TEXT, "Opaque key of the person.", True),
        _field("source", _TEXT, "Name of the ingested folder.", True),
        _field("subject", _TEXT, "The name."),
        _field("subject_key", _TEXT, "The name, qualified where the scheme qualifies it."),
        _field("merged_into", _TEXT, "The subject into whose folder all their files were moved."),
    ]
)
PERSON_LABELS = pa.schema(
    [
        _field("subject_id", _TEXT, "The person whom a sheet's row names.", True),
        _field("field", _TEXT, "The label.", True),
        _field("value", _TEXT, "Its value.", True),
    ]
)
REFUSALS = pa.schema(
    [
        _field("refusal_id", _TEXT, "Shared by a refusal and the rows that carry it.", True),
        _field("time", _TEXT, "When it was first seen. ISO 8601, in UTC.", True),
        _field("origin", _TEXT, "The id of the sheet, or whatever else stated it.", True),
        _field("value", _TEXT, "The words that were read as a refusal.", True),
        _field("subject_id", _TEXT, "The person who refused."),
        _field("sample_id", _TEXT, "The photograph that is refused."),
        _field("name", _TEXT, "Where it matches nobody: the name that it gives."),
        _field("row", _TEXT, "Where it matches nobody: the row of the sheet, in words."),
        _field("stated", _FLAG, "Whether its origin still says so."),
        _field("carried", _FLAG, "Whether it went with photos that left the person."),
    ]
)

_FINDING = [
    _field("id", _TEXT, "Opaque id, from the kind and its samples or subjects.", True),
    _field("kind", _TEXT, "Which check found it. docs/findings.md lists the kinds.", True),
    _field("sample_id", _TEXT, "The sample in question: the suspect, or the lesser copy."),
    _field("other_sample_id", _TEXT, "The sample to compare it with."),
    _field("subject_id", _TEXT, "The subject in question."),
    _field("other_subject_id", _TEXT, "The suggested, owning or matching subject."),
    _field(
        "score", _REAL, "0 to 1, higher is more certain. From 0.9, it is nearly always right.", True
    ),
    _field("reason", _TEXT, "The evidence, in words.", True),
    _field("field", _TEXT, "What accepting would set."),
    _field("value", _TEXT, "What accepting would set it to."),
    _field("holds_out", _FLAG, "Whether the sample stays out of splits until this is settled."),
    _field("groups", _TEXT, "Where it is about many samples: lists of their ids, as JSON."),
]
DETECTED = pa.schema(_FINDING)
FINDINGS = pa.schema(
    [
        *_FINDING[:2],
        _field("state", _TEXT, f"One of: {', '.join(FindingState)}.", True),
        _field("subject", _TEXT, "Name of `subject_id`."),
        _field("other_subject", _TEXT, "Name of `other_subject_id`."),
        *_FINDING[2:],
        _field("cause_id", _TEXT, "Where it is `folded`: the open finding that explains it."),
        _field(
            "question",
            _TEXT,
            "Shared by open findings that are reviewed together; null if none need be.",
        ),
    ]
)

DECISIONS = pa.schema(
    [
        _field("step", _INT, "Rows of one command or click share a step, and undo together.", True),
        _field("step_id", _TEXT, "Names the step in every copy of the dataset.", True),
        _field("time", _TEXT, "ISO 8601, in UTC.", True),
        _field("clock", _INT, "Orders the log: microseconds, past any step seen before.", True),
        _field("who", _TEXT, "CURATE_USER, or the login name.", True),
        _field("action", _TEXT, f"One of: {', '.join(Action)}.", True),
        _field("scope", _TEXT, f"What a `set` is about. One of: {', '.join(Scope)}."),
        _field("sample_id", _TEXT, "The sample that it was made on."),
        _field(
            "subject_id", _TEXT, "The subject; beside a sample, the one whose copies it is for."
        ),
        _field("finding_id", _TEXT, "The finding that it settles."),
        _field("field", _TEXT, "What was set: status, subject, face or a label."),
        _field("old", _TEXT, "The value before."),
        _field("new", _TEXT, "The value after; for undo, the number of the step undone."),
        _field("reason", _TEXT, "Why it was dropped."),
        _field("other_sample_id", _TEXT, "The sample that it is a copy of, or is kept beside."),
        _field("other_subject_id", _TEXT, "The subject that it moves to, or merges into."),
        _field("refusal_id", _TEXT, "The refusal of consent that it lifts."),
        _field("undone_step_id", _TEXT, "The step that it undoes."),
        _field("overruled", _TEXT, "The row of another step that it takes back."),
        _field("pull_id", _TEXT, "The step that brought it from another copy of the dataset."),
        _field("face", _TEXT, "The columns of the chosen face and of its frame, as JSON."),
        _field("finding", _TEXT, "The finding as it was shown, as JSON."),
    ]
)

# With the order of a copy's own steps, this tells what each author had seen.
ANCESTRY = pa.schema(
    [
        _field("step_id", _TEXT, "A step, in any copy of the dataset.", True),
        _field("after", _TEXT, "One that its copy held by then.", True),
    ]
)

SPLIT = pa.schema([_ID, _field("split", _TEXT, "train, val or test.", True)])
FOLDS = pa.schema([_ID, _field("fold", _INT, "Counted from 0.", True)])
ASSIGNMENTS = pa.schema(
    [_ID, _field("part", _INT, "Index of the side or fold it was given.", True)]
)
EXPORTED = pa.schema([_ID])
USED = pa.schema([_ID, _field("mark", _TEXT, "What the run knew of the sample, hashed.", True)])
PREDICTIONS = pa.schema(
    [
        _ID,
        _field("other_id", _TEXT, "For verification, the pair's second sample."),
        _field("truth", _TEXT, "A subject id, a label, or `same` or `different`.", True),
        _field("prediction", _TEXT, "In the same terms as `truth`."),
        _field("score", _REAL, "The classifier's confidence, or the pair's similarity."),
        _field("threshold", _REAL, "For verification, the least score that counted as `same`."),
    ]
)
SHEET = pa.schema(
    [
        _field("_row", _INT, "Row number in the user's sheet.", True),
        _field("_id", _TEXT, "The sample or subject that the row is about."),
    ]
)

IMAGES = pa.schema(
    [
        _SHA,
        _field("error", _TEXT, "Why these bytes are not a usable image."),
        *_FRAME,
        _PIXEL_HASH,
        _field("is_plain", _FLAG, "Whether a browser shows the file as it was read."),
        _field("phash", _TEXT, "Perceptual hash of the frame without its borders."),
    ]
)
FACES = pa.schema(
    [
        _SHA,
        *_FACE,
        _field("prominence", _REAL, "Size and centrality; null for a frame or a drawn box."),
    ]
)
EMBEDDINGS = pa.schema(
    [
        _SHA,
        _FACE[0],
        _field("vector", pa.list_(pa.float32()), "Unit embedding; null without a recogniser."),
        _field(
            "length", _REAL, "Of the embedding before it was normalised. Unclear faces are short."
        ),
        _field("patch", pa.binary(), "A tiny grey picture of the face, for proposing copies."),
    ]
)
COMPARISONS = pa.schema(
    [
        _field("a", _TEXT, "`sha256/face_id` of one face.", True),
        _field("b", _TEXT, "The same, of the other.", True),
        _field("match", _REAL, "How sure it is that the two are one photograph, 0 to 1."),
        _field("likeness", _REAL, "The share of their detail that agrees."),
        _field("same_face", _FLAG, "Whether the two boxes cover the same part of the scene."),
        _field("merit", _REAL, "Above 0 where `a` is the better copy."),
    ]
)
SCANS = pa.schema(
    [
        _SHA,
        _field("shaded", pa.binary(), "The frontal view, lit and textured, as a PNG."),
        _field("depth", pa.binary(), "The same view's depth, as a PNG; nearer is brighter."),
        _field("pose", pa.list_(_REAL), "4x4 matrix from the file's axes to the view's."),
        _field("landmarks", pa.list_(_REAL), "Five points on the surface, in the file's axes."),
        _field("geodesics", pa.list_(_REAL), "Between each two landmarks, in eye distances."),
        _field("signature", pa.list_(_REAL), "The shape, free of position, size and order."),
        _field("textured", _FLAG, "Whether the scan has a texture or colours."),
    ]
)
LINKS = pa.schema(
    [
        _field("about", _TEXT, "Digest of the faces that were searched, in their order.", True),
        _field("kind", _TEXT, "copy, near or shared."),
        _field("a", _INT, "The number of one face."),
        _field("b", _INT, "The number of the other."),
        _field("agreement", _REAL, "`match` for a copy, and `likeness` for a near-identical shot."),
        _field("merit", _REAL, "Above 0 where `a` is the better copy."),
    ]
)
GRAPH = pa.schema(
    [
        _field(
            "key", _TEXT, "`sha256/face_id` of the face, or a hash of what was searched for.", True
        ),
        _field("neighbours", pa.list_(pa.int32()), "Row numbers of the nearest faces."),
        _field("similarities", pa.list_(pa.float32()), "Their cosines."),
    ]
)

PUBLISHED = {
    "samples": SAMPLES,
    "findings": FINDINGS,
    "decisions": DECISIONS,
    "split": SPLIT,
    "folds": FOLDS,
    "predictions": PREDICTIONS,
}
# No label may take these names: they are ours in some table or export.
RESERVED = frozenset(
    {*SAMPLES.names, *FILES.names, "split", "fold", "face", "label"}
    | {"file_name", "image", "mesh_path", "parent_id", "augmentation", WRITTEN_AT}
    | {"frame_hash", "face_hash", "class_index"}
) - {*LABELS, "subject"}


def label_columns(columns: list[str]) -> list[str]:
    """The standard labels, then those that came from sheets or decisions."""
    return [
        *LABELS,
        *(c for c in columns if c not in {*RESERVED, *LABELS, "subject"} and c[0] != "_"),
    ]


def describe(name: str) -> dict[str, Any]:
    """The published description of a table."""
    columns = [
        {
            "name": field.name,
            "type": str(field.type),
            "nullable": field.nullable,
            "description": field.metadata[b"about"].decode(),
        }
        for field in PUBLISHED[name]
    ]
    return {"table": name, "format": FORMAT, "columns": columns}
