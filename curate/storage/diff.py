"""What changed between two versions of the dataset."""

from typing import Any

import pandas as pd

from curate.domain import schema as s
from curate.domain.tables import records
from curate.results import Diff
from curate.storage.manifests import Manifests


def _changes(
    before: pd.Series, after: pd.Series, paths: pd.Series, **about: str
) -> list[dict[str, Any]]:
    both = pd.DataFrame({"old": before.astype("str"), "new": after.astype("str")}).reindex(
        paths.index
    )
    both = both[both["old"].fillna("\0") != both["new"].fillna("\0")]
    return records(both.assign(path=paths[both.index], **about).reset_index(names="id"))


def diff(a: Manifests, b: Manifests) -> Diff:
    old, new = (side.snapshot().samples.set_index("id") for side in (a, b))
    was, now = (samples.index[samples["status"] == "kept"] for samples in (old, new))
    paths = new.loc[now.intersection(was), "path"]
    fields = dict.fromkeys(["subject", "face_id", *s.label_columns([*old, *new])])
    old_labels, new_labels = (samples.reindex(columns=list(fields)) for samples in (old, new))
    gone = old.loc[was.difference(now), ["path"]].join(new[["status", "reason"]])
    return {
        "added": records(new.loc[now.difference(was), ["path", "subject"]].reset_index()),
        "dropped": records(gone.reset_index()),
        "relabelled": [
            c for f in fields for c in _changes(old_labels[f], new_labels[f], paths, field=f)
        ],
        "moved": [
            change
            for name in sorted({*a.split_names()} & {*b.split_names()})
            for change in _changes(a.sides(name), b.sides(name), paths, split=name)
        ],
    }
