"""What a run is called in FiftyOne."""

import re

from curate.domain import schema as s

SIDES = ("truth", "prediction")  # Each run has a field for each.


def _suffix(name: str) -> str:
    """FiftyOne ignores case and punctuation, so a name that depends on them gets a hash."""
    is_plain = re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) and not name.endswith(SIDES)
    return "" if is_plain else f" H{s.opaque_id('', name)[:6]}"


def key_of(name: str) -> str:
    return "eval_" + re.sub(r"[\W_]+", "_", name + _suffix(name), flags=re.ASCII).lstrip("_")


def view_title(name: str) -> str:
    return f"Mistakes: {name}{_suffix(name)}"
