"""Names of splits, runs and releases that stay distinct files on every file system."""

import re
import unicodedata
from collections.abc import Iterable

from curate.errors import CurateError

# Windows reserves these with any extension, such as `nul.parquet`.
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\..*)?", re.IGNORECASE)


def _normalize_name(name: str) -> str:
    """Return Unicode's canonical caseless form of `name`, without what Windows strips."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold()).rstrip(". ")


def require_portable_name(kind: str, name: str, existing_names: Iterable[str]) -> None:
    """Check that `name` is a file of its own on Linux, macOS and Windows.

    The rule is the same on every platform, because manifests are copied between them. A name that
    is exactly one of `existing_names` always passes: the caller decides whether to replace it.

    Args:
        kind: What is named, for the message: "split", "run" or "release".
        name: The requested name.
        existing_names: The stored names of that kind.

    Raises:
        CurateError: If `name` differs from an existing name only in case, Unicode normalization or
            trailing dots, or if Windows cannot store it.
    """
    existing_names = sorted(existing_names)
    if name in existing_names:
        return
    for existing_name in existing_names:
        if _normalize_name(existing_name) == _normalize_name(name):
            raise CurateError(
                f"The {kind} name {name!r} collides with the existing {kind} {existing_name!r}: "
                "macOS or Windows stores both under one file name. Use a name that differs in "
                "more than case, Unicode normalization or trailing dots."
            )
    if _WINDOWS_DEVICE_NAME.fullmatch(name):
        raise CurateError(
            f"The {kind} name {name!r} is a reserved device name on Windows. Use another name."
        )
    if name.endswith((".", " ")):
        raise CurateError(
            f"The {kind} name {name!r} ends in {name[-1]!r}, which Windows strips. Remove it."
        )
