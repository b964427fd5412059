"""Knowing the files of somebody who was forgotten, from keyed hashes alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from curate.domain.people import loose
from curate.domain.state import State
from curate.domain.tables import records
from curate.storage.manifests import Manifests, keyed_by


def _where_it_lay(row: dict[str, object]) -> str:
    """A file that cannot be read has only its size to go by."""
    return f"{row['source']}\0{row['path']}\0{row['sha256'] or row['file_size']}"


@dataclass(frozen=True)
class Forgotten:
    marks: set[str]
    hashes: Sequence[Callable[[str], str]] = ()  # Under our key, then under other copies'.

    @classmethod
    def of(cls, manifests: Manifests, state: State, adding: bool = False) -> "Forgotten":
        """No key is made for a dataset in which nobody was forgotten."""
        if adding:
            manifests.keyed()
        return cls(set(state.forgotten), [keyed_by(key) for key in manifests.secret_keys()])

    def add(self, texts: Iterable[str]) -> None:
        self.marks.update(self.hashes[0](text) for text in texts)

    def add_files(self, files: pd.DataFrame) -> None:
        self.add(pd.concat([files["sha256"], files["pixel_hash"]]).dropna())
        self.add(map(_where_it_lay, records(files[["source", "path", "sha256", "file_size"]])))

    def add_names(self, names: Iterable[str]) -> None:
        """As a sheet's row has them: see `binding.row_keys`."""
        self.add("\0" + form for name in names for form in (name, loose(name)))

    def has(self, texts: pd.Series) -> pd.Series:
        if not self.marks:
            return pd.Series(False, texts.index)
        distinct = texts.dropna().unique()
        return texts.isin([t for t in distinct if any(h(t) in self.marks for h in self.hashes)])

    def has_names(self, names: pd.Series) -> pd.Series:
        return self.has("\0" + names) | self.has("\0" + names.map(loose, "ignore").astype("str"))

    def lie_unmoved(self, files: pd.DataFrame) -> pd.Series:
        """Whether each file is theirs, where it was."""
        if not self.marks:
            return pd.Series(False, files.index)
        rows = records(files[["source", "path", "sha256", "file_size"]])
        return self.has(pd.Series(list(map(_where_it_lay, rows)), files.index, dtype="str"))

    def has_files(self, files: pd.DataFrame) -> pd.Series:
        return self.has(files["sha256"]) | self.has(files["pixel_hash"]) | self.lie_unmoved(files)

    def among_new(
        self, files: pd.DataFrame, is_new: pd.Series, is_copy: pd.Series, subjects: pd.DataFrame
    ) -> pd.Series:
        """Whether each file is theirs: by its bytes, by its pixels, as a re-encoded copy (`is_copy`),
        or as a new photo in their folder. A group photo that is somebody else's sample is not new,
        and stays."""
        theirs = is_new & (self.has_files(files) | is_copy)
        if subjects["subject_key"].isna().all():
            return theirs
        by_folder = pd.DataFrame({"theirs": theirs, "known": ~is_new}).groupby(
            subjects["subject_key"]
        )
        shares = by_folder.transform("mean")
        named = self.has_names(subjects["subject"])
        their_folder = (shares["theirs"] > shares["known"]) & ((shares["theirs"] >= 0.5) | named)
        return theirs | (is_new & their_folder)
