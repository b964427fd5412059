"""One row of a table. It stands apart from `tables`, so that workers need not import pandas."""

from typing import Any

Row = dict[str, Any]  # By column name.
