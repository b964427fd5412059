"""The front matter by which the Hugging Face Hub lists a dataset, and finds its sides."""

import re
from typing import Any

import yaml

# Those of the Hub's identifiers that datasets have. It refuses any that it does not know.
_LICENCE = r"cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|mit|apache-2\.0|odbl|odc-by|pddl"
_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")
_FILES = {"folders": "{}/**", "webdataset": "{}-*.tar"}


def _size(count: int) -> str:
    step = max(len(str(count)) - 3, 0)
    return f"{_SIZES[step - 1]}<n<{_SIZES[step]}" if step else "n<1K"


def front_matter(about: dict[str, str], format: str, sides: list[str], images: int) -> str:
    stated: dict[str, Any] = {"pretty_name": about.get("title", "Face dataset")}
    if "licence" in about:
        spelt = re.sub(r"[\s_]+", "-", about["licence"].strip().lower())
        stated["license"] = spelt if re.fullmatch(_LICENCE, spelt) else "other"
    stated |= {
        "task_categories": ["image-classification"],
        "tags": ["face-recognition"],
        "size_categories": [_size(images)],
    }
    names = [f"fold{side}" if side.isdigit() else side for side in sides]
    files = [
        {"split": "validation" if name == "val" else name, "path": _FILES[format].format(name)}
        for name in (names if format in _FILES else ())
    ]
    if format == "links":  # One table, whose column `split` has the sides.
        files = [{"split": "links", "path": "index.parquet"}]
    if files:
        stated["configs"] = [{"config_name": "default", "data_files": files}]
    return f"---\n{yaml.safe_dump(stated, sort_keys=False, allow_unicode=True)}---\n"
