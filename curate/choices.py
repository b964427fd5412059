"""The fixed choices that users give. Nothing heavy is imported here, so that `--help` can list them."""

from typing import Literal

Protocol = Literal["subject-disjoint", "closed-set", "session", "age-gap"]
Format = Literal["folders", "webdataset", "insightface", "lfw", "fiftyone", "csv", "links"]
Crop = Literal["none", "face", "aligned", "centre", "eyes", "mouth"]
State = Literal["open", "folded", "accepted", "rejected", "all"]
Task = Literal["identify", "verify", "attribute"]

_FEATURES = ("features", "layers", "merge", "preprocess", "crop", "size", "reduce")
_RUN = ("by", "compare_naive", "split", "release", "seed")
_LEARNING = (*_FEATURES, "classifier", "augment", "predictions", *_RUN, "name")
# The options of each baseline, in the terminal and in Python alike.
EVAL_OPTIONS = {
    "identify": _LEARNING,
    "verify": ("pairs", "all_pairs", *_FEATURES, "predictions", *_RUN, "name"),
    "attribute": _LEARNING,
    "preset": ("columns", "features", "layers", "preprocess", *_RUN),
}
