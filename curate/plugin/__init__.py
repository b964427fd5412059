"""The FiftyOne plugin. A review copies this file, `fiftyone.yml` and `panel/` into its plugins folder."""

from typing import Any


def register(plugin: Any) -> None:
    from curate.plugin.operators import OPERATORS

    for operator in OPERATORS:
        plugin.register(operator)
