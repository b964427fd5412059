"""The label files of one image: `KEY.json`, `KEY.cls` and `KEY.consent[.txt]`."""

import json
import re
from typing import Any

from curate.sources.label_values import (
    LabelError,
    LabelValues,
    flatten_labels,
    merge_labels,
    select_consent,
)

MAX_JSON_BYTES = 4_000_000
MAX_SIDECAR_BYTES = 100_000_000  # With the copy of the image that LabelMe embeds.
_SUFFIX = re.compile(r"\.(?:(?P<consent>consent(?:\.txt|\.cls)?)|(?P<cls>cls)|json)\Z", re.I)
_LABELME_IMAGE = re.compile(rb'"imageData"\s*:\s*"[\w+/=]*"')
# These keys identify the records of Google Takeout and LabelMe. Their other values, such as
# private links and local paths, are not labels and must not reach an export.
_FOREIGN_KEYS = {"photoTakenTime", "geoData", "imagePath"}


def get_sidecar_key(name: str) -> str | None:
    """Return `name` without its sidecar suffix, or None if it has none."""
    match = _SUFFIX.search(name)
    return name[: match.start()] if match else None


def list_image_keys(name: str) -> list[str]:
    """Return the sidecar keys that describe the image `name`, least specific first.

    WebDataset's key ends at the first dot, most tools' at the last, and some keep the extension.
    """
    directory, slash, file_name = name.rpartition("/")
    stems = (file_name.partition(".")[0], file_name.rpartition(".")[0], file_name)
    return list(dict.fromkeys(directory + slash + stem for stem in stems if stem))


def parse_json(data: bytes) -> Any:
    """Parse `data`, and raise `LabelError` if it is invalid or over `MAX_JSON_BYTES`."""
    if len(data) > MAX_JSON_BYTES:
        raise LabelError(f"the JSON is over the limit of {MAX_JSON_BYTES:,} bytes")
    try:
        return json.loads(data, object_pairs_hook=merge_labels)
    except RecursionError as error:
        raise LabelError("the JSON is nested too deeply") from error
    except ValueError as error:
        raise LabelError(f"invalid JSON: {error}") from error


def parse_sidecar(name: str, data: bytes, include_nested: bool = True) -> LabelValues:
    """Return the flattened labels of a sidecar.

    Args:
        name: The file name, whose suffix selects the format.
        data: The file content.
        include_nested: Whether consent values below the top level of a JSON object are read.

    Raises:
        LabelError: If `data` is damaged or exceeds a limit.
    """
    if (suffix := _SUFFIX.search(name)) and suffix.lastgroup:
        try:
            return flatten_labels({suffix.lastgroup: data.decode("utf-8-sig").strip()})
        except UnicodeDecodeError as error:
            raise LabelError("the text is not UTF-8") from error
    record = parse_json(_LABELME_IMAGE.sub(b'"imageData":null', data))
    if not isinstance(record, dict):
        return select_consent(flatten_labels(record)) if include_nested else {}
    record.pop("exif", None)  # img2dataset's copy of the metadata that exports strip.
    labels = flatten_labels(record)
    if not include_nested:
        labels = {key: value for key, value in labels.items() if key in record}
    return labels if _FOREIGN_KEYS.isdisjoint(record) else select_consent(labels)
