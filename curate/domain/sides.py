"""The words by which folders and shards name the sides of a split."""

import re

_SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SUFFIX = re.compile(r"[-_ ]?(set|data|images|split)$")


def side_word(name: str) -> str | None:
    return _SIDES.get(_SUFFIX.sub("", name.lower()))
