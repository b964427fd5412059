"""The stored runs, with the same tables as in the terminal, and their mistakes as faces."""

import base64
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from curate.domain import mistakes
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.report import scores
from curate.screens.catalogue import Catalogue
from curate.storage.runs import Run
from curate.words import counted

_MOST_BLAMED = 8


def listing(runs: Sequence[Run]) -> list[Row]:
    """Newest first."""
    return [
        {
            **{key: run.record[key] for key in ("name", "method", "split", "stale")},
            "task": run.record["column"] or run.record["task"],
            "accuracy": scores.percent(run.record, "accuracy"),
        }
        for run in runs[::-1]
    ]


@dataclass(frozen=True)
class RunScreen:
    catalogue: Catalogue
    run: Run

    @functools.cached_property
    def _wrong(self) -> pd.DataFrame:
        table = self.run.table("predictions")
        samples, task = self.catalogue.editor.samples, self.run.record["task"]
        return mistakes.worst_first(task, table[table["truth"] != table["prediction"]], samples)

    def _tiles(self, ids: Sequence[str | None], captions: Sequence[str]) -> list[Row]:
        rows = {
            row["id"]: row for row in records(self.catalogue.editor.existing(filter(None, ids)))
        }
        return [
            self.catalogue.tile(rows[own], caption=caption)
            for own, caption in zip(ids, captions, strict=True)
            if own in rows
        ]

    def _blamed(self) -> list[Row]:
        """The photos that have a part in the most mistakes, which are often filed wrongly."""
        photos = mistakes.per_photo(self._wrong)
        photos = photos[photos["errors"] > 1].nlargest(_MOST_BLAMED, "errors")
        return self._tiles(photos["id"].tolist(), [counted(n, "mistake") for n in photos["errors"]])

    def summary(self) -> Row:
        record = self.run.record
        return {
            "name": record["name"],
            "about": f"{record['method']}, on {record['scored']:,} "
            f"{'pairs' if record['task'] == 'verify' else 'images'} of {record['subjects']:,} people",
            "stale_because": record["stale_because"],
            "tables": [scores.of_one(record), *scores.details(record)],
            "remarks": scores.remarks([{**record, "stale": False}]),
            "plots": {
                plot.stem: "data:image/png;base64," + base64.b64encode(plot.read_bytes()).decode()
                for plot in self.run.plots()
            },
            "errors": round(record["scored"] * (1 - record["accuracy"])),
            "stored": len(self._wrong),
            "blamed": self._blamed(),
        }

    def mistakes(self, start: int, count: int) -> list[Row]:
        """Each with its pair, or with a photo of the person that it was taken for."""
        page, kept = self._wrong.iloc[start : start + count], self.catalogue.kept
        if "taken_for" in page:
            theirs = kept[among(kept["subject_id"], page["taken_for"])].sort_values("quality")
            best = dict(zip(theirs["subject_id"], theirs["id"], strict=True))
            page = page.assign(other_id=page["taken_for"].map(best))
        if "name" not in page:
            page = page.assign(name=page["truth"], other_name=page["prediction"])
        return [
            {
                "verdict": row["verdict"],
                "tiles": self._tiles(
                    [row["id"], row["other_id"]], [row["name"], row["other_name"]]
                ),
            }
            for row in records(page)
        ]
