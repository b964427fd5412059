"""Faces with their embeddings and neighbours."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from curate.analysis.exact import Graph, Ints, Subset, Vectors
from curate.analysis.graph import adapt
from curate.domain.row import Row


class Measurer(Protocol):
    """Measures what a check needs and the facts lack."""

    failures: int  # Of requests whose files could not be read again.

    def embed(self, faces: pd.DataFrame) -> None: ...

    def compare(self, a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Faces:
    """Samples with their embeddings and neighbours, row for row."""

    rows: pd.DataFrame
    vectors: Vectors
    graph: Graph
    people: Ints  # A number for each subject, and -1 for none.

    def take(self, positions: Ints, rows: pd.DataFrame) -> "Faces":
        """Other rows, whose faces are at these positions here. A position may repeat."""
        vectors = Subset(self.vectors, positions)
        first = np.where(pd.Series(positions).duplicated(), -1, positions)
        people = self.people[positions]
        graph = adapt(self.graph, first, vectors, people, may_lose=4)
        return Faces(rows.reset_index(drop=True), vectors, graph, people)


def by_subject(subjects: pd.Series) -> dict[str, Ints]:
    """The row numbers of each subject."""
    return dict(subjects.groupby(subjects.array, sort=True).indices)


def called(row: pd.Series | Row) -> str:
    """A sample's subject, in a sentence."""
    return str(row["subject"] if pd.notna(row["subject"]) else row["subject_id"])
