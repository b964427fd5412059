"""The dataset at one moment, with the look-ups that many screens share."""

import functools
from dataclasses import dataclass

import pandas as pd

from curate.domain import consent
from curate.domain import schema as s
from curate.domain.edits import Editor
from curate.domain.enums import UNSETTLED, Status
from curate.domain.findings import about
from curate.domain.kinds import KINDS
from curate.domain.labels import in_natural_order
from curate.domain.row import Row
from curate.domain.tables import among, records
from curate.errors import CurateError

_VALUES_NAMED = 3


class Changed(CurateError):
    """What a screen showed is no longer so."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} changed elsewhere after it was shown. Look at it again.")


@dataclass(frozen=True)
class Catalogue:
    editor: Editor
    share: pd.Series | None = None  # The ids of the samples that this reviewer is given.

    def within_share(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows if self.share is None else rows[among(rows["id"], self.share)]

    @functools.cached_property
    def labels(self) -> list[str]:
        return s.label_columns(list(self.editor.samples))

    @functools.cached_property
    def kept(self) -> pd.DataFrame:
        samples = self.editor.samples
        columns = ["id", "subject_id", "source", "quality", "face_id", "rotation", *self.labels]
        return samples.loc[samples["status"] == Status.KEPT, columns]

    @functools.cached_property
    def unsettled(self) -> pd.DataFrame:
        """The findings that wait for a reviewer, each with the key of its `screen`.
        One that is folded is on its cause's sheet."""
        found = self.editor.findings
        asked = found[found["question"].notna()]
        on_sheet = [name for name, kind in KINDS.items() if kind.on_sheet]
        screens = ("person:" + asked["question"]).where(
            asked["kind"].isin(on_sheet), "finding:" + asked["id"]
        )
        sheets = screens[screens.str.startswith("person:")].set_axis(
            asked.loc[screens.str.startswith("person:"), "id"]
        )
        folded = found[
            found["state"].isin(UNSETTLED)
            & found["kind"].isin(on_sheet)
            & among(found["cause_id"], sheets.index)
        ]
        folded = folded.assign(screen=folded["cause_id"].map(sheets).astype("str"))
        found = pd.concat([asked.assign(screen=screens), folded])
        if self.share is None:
            return found
        # A sheet is settled whole.
        theirs = about(found, self.within_share(self.editor.samples))
        return found[among(found["screen"], found.loc[theirs, "screen"])]

    @functools.cached_property
    def searchable_names(self) -> pd.Series:
        """By subject id and in order, without case, accents or underscores."""
        return searchable(self.editor.names).sort_values(key=in_natural_order)

    @functools.cached_property
    def _copies(self) -> pd.Series:
        return self.editor.samples["duplicate_of"].value_counts()

    def row(self, sample_id: str) -> Row:
        if not (rows := records(self.editor.existing([sample_id]))):
            raise Changed("A photo")
        return rows[0]

    def tile(self, row: Row, crop: str = "face", caption: str | None = None) -> Row:
        """`mark` is what must still hold when an answer about the photo is saved."""
        age = None if row["age"] is None else f"age {row['age']}"
        return {
            "id": row["id"],
            "picture": picture_key(row, crop),
            "caption": caption or age,
            "about": row["path"],
            "copies": int(self._copies.get(row["id"], 0)),
            "mark": mark(row),
        }

    def summary(self, rows: pd.DataFrame) -> list[list[str]]:
        """Each label that these samples have, with its values in a few words."""
        found = [[name, told(rows, name)] for name in self.labels]
        return [pair for pair in found if pair[1]]

    def heading(self, subject_id: str, rows: pd.DataFrame) -> Row:
        """Who a screen is about. `rows` are all their samples."""
        kept = rows[rows["status"] == Status.KEPT]
        return {
            "id": subject_id,
            "name": self.editor.name_of(subject_id),
            "photos": len(kept),
            "sources": rows["source"].unique().tolist(),
            "labels": self.summary(kept),
            "refused": bool(consent.refused(rows).any()),
        }


def searchable(names: pd.Series) -> pd.Series:
    plain = names.str.normalize("NFKD").str.replace("[\u0300-\u036f]", "", regex=True)
    return plain.str.lower().str.replace("_", " ")


def picture_key(row: Row, crop: str) -> str:
    """Changes whenever the picture would."""
    return f"{row['id']}/{crop}/{row['face_id']}/{row['rotation']}"


def mark(row: Row) -> str:
    return s.opaque_id("", *(row[name] for name in ("subject_id", "status", "face_id", "rotation")))


def size(row: Row) -> str:
    return f"{row['width']} × {row['height']}"


def told(rows: pd.DataFrame, label: str) -> str:
    """The values that these samples have, in a few words."""
    if label not in rows or (stated := rows[label].dropna()).empty:
        return ""
    values = sorted(stated.unique())
    text = ", ".join(map(str, values[:_VALUES_NAMED]))
    if label == "age" and len(values) > 1:
        text = f"{values[0]} to {values[-1]}"
    elif len(values) > _VALUES_NAMED:
        text += f" and {len(values) - _VALUES_NAMED:,} more"
    return text if len(stated) == len(rows) else f"{text} (on {len(stated):,} of {len(rows):,})"


def spread(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """In order of age where it is known, and else best first. Of too many, some of every age."""
    rows = rows.sort_values(["age", "quality", "id"], ascending=[True, False, True])
    if len(rows) <= most or rows["age"].isna().all():
        return rows.head(most)
    return rows.iloc[[round(n * (len(rows) - 1) / (most - 1)) for n in range(most)]]
