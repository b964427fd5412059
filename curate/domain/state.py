"""The sources and models of a dataset, and the dataset at one moment."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from curate.domain import consent
from curate.domain.tables import digest


@dataclass
class Sheet:
    """A user's file of labels. The manifests hold a copy of its rows under its id."""

    id: str
    path: str
    sha256: str = ""  # Of the file, when the copy was made.
    encoding: str | None = None  # As the user named it.


@dataclass
class Source:
    """An ingested folder, with the options that later ingests of it reuse."""

    root: str
    scheme: str = ""  # The scheme last read with.
    asked: dict[str, Any] | None = None  # The definition of a scheme or pattern that the user gave.
    whole_frame: bool | None = None
    sheets: list[Sheet] = field(default_factory=list)
    reference: bool = False  # It is only compared with: never edited, split or exported.
    removed: bool = False  # It stays known while decisions or releases are about its samples.


@dataclass
class State:
    sources: dict[str, Source] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)  # Kind of finding: why.
    ingested: str = ""  # Digest of the files and sheets that the checks last saw.
    checked: str = ""  # `as_checked` of the samples that they saw.
    forgotten: list[str] = field(default_factory=list)  # Keyed hashes.


@dataclass(frozen=True)
class Snapshot:
    """The dataset at one moment."""

    state: State
    samples: pd.DataFrame
    findings: pd.DataFrame
    current: "Snapshot | None" = None  # For a release: what is known now about the same samples.


def as_checked(samples: pd.DataFrame) -> str:
    """A digest of all that decisions can change, and that the checks depend on."""
    seen = samples[["id", "subject_id", "subject", "face_id", "status", "age", "subject_confirmed"]]
    return digest(seen.assign(refused=consent.refused(samples)).sort_values("id"))
