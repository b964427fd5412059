"""Another model's output, as a table of predictions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from curate.baselines.trial import rounds
from curate.domain.labels import column_name, spell
from curate.errors import CurateError
from curate.splits.stored import Split
from curate.words import counted

_SAMPLE_COLUMNS = ("id", "file", "file_name", "path")


@dataclass(frozen=True)
class PredictionsFile:
    path: Path
    table: pd.DataFrame  # Text, indexed by row number.

    def has(self, *names: str) -> bool:
        return any(column_name(header) in names for header in self.table)

    def column(self, *names: str) -> pd.Series:
        for header in self.table:
            if column_name(header) in names:
                return self.complete(self.table[header], f"has no {header}")
        raise CurateError(
            f"{self.path} needs a column called {' or '.join(names)}. It has: {', '.join(self.table)}."
        )

    def complete(self, values: pd.Series, problem: str) -> pd.Series:
        if values.isna().any():
            raise CurateError(f"{self.path}, row {values.isna().idxmax()} {problem}.")
        return values

    def scores(self) -> pd.Series:
        numbers = pd.to_numeric(self.column("score").str.replace(",", "."), errors="coerce").astype(
            float
        )
        return self.complete(numbers.where(np.isfinite(numbers)), "has a score that is no number")

    def ids(self, samples: pd.DataFrame, *names: str) -> pd.Series:
        """From ids, paths, or the file names of an export."""
        written = self.column(*names).str.replace("\\", "/")
        keys = pd.concat(
            [samples["id"], samples["path"], samples["source"] + "/" + samples["path"]]
        )
        known = pd.concat([samples["id"]] * 3).set_axis(keys)[
            ~keys.duplicated(keep=False).to_numpy()
        ]
        found = written.map(known).fillna(stems(written).map(known))
        return self.complete(
            found, "names no single sample. Give its id, or its path under the source"
        )


def stems(paths: pd.Series) -> pd.Series:
    return paths.str.replace(r"^.*/|\.\w+$", "", regex=True)


def classes(
    given: PredictionsFile, split: Split, rows: pd.DataFrame, column: str | None
) -> pd.DataFrame:
    """The outcomes of every test sample. One that is left out would flatter the model."""
    said = given.column("prediction").map(lambda value: spell(column or "subject", value))
    if column is None:
        people = (
            rows.drop_duplicates("subject_id")
            .drop_duplicates("subject", keep=False)
            .dropna(subset="subject")
        )
        said = said.map(people.set_index("subject")["subject_id"]).fillna(said)
        said = said.where(said.isin(rows["subject_id"]), "(somebody else)")
    ids = given.ids(split.snapshot.samples, *_SAMPLE_COLUMNS)
    given.complete(ids.mask(ids.duplicated()), "repeats a sample")
    table = pd.DataFrame(
        {"id": ids, "prediction": said, "score": given.scores() if given.has("score") else np.nan}
    )
    for header in given.table:
        if column and header.startswith("score_"):
            own = PredictionsFile(given.path, given.table[[header]].set_axis(["score"], axis=1))
            table[f"_p:{spell(column, header[6:])}"] = own.scores()
    parts = [
        rows.loc[test, ["id", "subject_id", "truth", "path"]].assign(
            fold=fold, commonest=rows.loc[train, "truth"].mode().get(0)
        )
        for fold, (train, _, test) in enumerate(rounds(split, rows["split"]))
    ]
    outcomes = pd.concat(parts).merge(table, "left", "id")
    if len(absent := outcomes[outcomes["prediction"].isna()]):
        raise CurateError(
            f"{given.path} has no prediction for {counted(len(absent), 'test sample')}, "
            f"such as {absent['path'].iloc[0]}."
        )
    return outcomes
