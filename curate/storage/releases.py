"""Frozen copies of the dataset, each under a fingerprint of its files."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any
from urllib.parse import quote

import pandas as pd
import pyarrow as pa

from curate.domain import tables
from curate.domain.decisions import now
from curate.domain.state import Snapshot, State
from curate.domain.tables import blank, mapped
from curate.errors import CurateError, unknown
from curate.storage import codec, format1
from curate.storage.folder import Changes
from curate.storage.manifests import Manifests, checked_name, decode_state
from curate.storage.names import require_portable_name
from curate.storage.paths import STATE_FILE

RECORD = "release.json"
_FROZEN = ("samples.parquet", "findings.parquet", "decisions.parquet")


def names(manifests: Manifests) -> list[str]:
    return sorted(path.parent.name for path in manifests.root.glob(f"releases/*/{RECORD}"))


def _fingerprint(hashes: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()[:32]


def _sealed(name: str, files: Mapping[str, bytes | pa.Buffer], record: dict[str, Any]) -> Changes:
    hashes = {
        **record.get("files", {}),
        **{file: hashlib.sha256(data).hexdigest() for file, data in files.items()},
    }
    record = {**record, "files": hashes, "fingerprint": _fingerprint(hashes)}
    return {
        f"releases/{name}/{file}": data
        for file, data in {**files, RECORD: codec.encode_json(record)}.items()
    }


class Release(Manifests):
    """Reads like the manifests did on the day."""

    def __init__(self, manifests: Manifests, name: str) -> None:
        if name not in names(manifests):
            raise unknown("release", name, names(manifests))
        super().__init__(manifests.root / "releases" / name)
        self.name, self.live = name, manifests
        self.record = codec.load_json(self.root / RECORD)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.live.reading():
            yield

    def state(self) -> State:
        stored = codec.load_json(self.root / STATE_FILE)
        if codec.format_of(self.root / STATE_FILE) == 1:
            stored = format1.state(stored, self.root)
        return decode_state(stored, self.root)

    def read(self, name: str) -> pd.DataFrame:
        frame = super().read(name)
        if name == "samples" and codec.format_of(self.root / "samples.parquet") == 1:
            return format1.samples(frame)
        if name == "findings" and "question" not in frame:
            return format1.findings(frame)
        if name == "decisions" and "data" in frame:
            return format1.decisions(frame, blank(pd.Index([], dtype="str")))
        return frame

    def faults(self) -> list[str]:
        hashes = self.record["files"]
        found = [
            f"{file} of the release {self.name} is gone or altered."
            for file, digest in hashes.items()
            if not (self.root / file).is_file()
            or hashlib.sha256((self.root / file).read_bytes()).hexdigest() != digest
        ]
        if _fingerprint(hashes) != self.record["fingerprint"]:
            found.append(f"The release {self.name} does not match its fingerprint.")
        return found

    def for_use(self) -> Snapshot:
        """The frozen dataset, with its files where and as they are today."""
        if faults := self.faults():
            raise CurateError(f"{faults[0]} Restore it from a backup.")
        frozen, live = self.snapshot(), self.live.snapshot()
        samples, today = frozen.samples, live.samples.set_index("id")
        ids, paths = samples["id"], mapped(samples["id"], today["path"])
        renamed = (
            paths[paths != samples["path"]].dropna().map(lambda path: quote(os.fsencode(path)))
        )
        samples = samples.assign(
            disk_path=mapped(ids, today["disk_path"]).fillna(renamed.astype("str")),
            # A sample keeps its id under new bytes only if its pixels are the same.
            **{
                name: mapped(ids, today[name]).fillna(samples[name])
                for name in ("sha256", "source")
            },
        )
        return Snapshot(replace(frozen.state, sources=live.state.sources), samples, frozen.findings)

    def amended(self, files: Mapping[str, bytes | pa.Buffer], removed: int) -> Changes:
        amendment = {
            "time": now(),
            "samples_erased": removed,
            "earlier_fingerprint": self.record["fingerprint"],
        }
        return _sealed(
            self.name, files, {**self.record, "amendments": [*self.record["amendments"], amendment]}
        )


def freeze(manifests: Manifests, name: str, in_use: Mapping[str, pd.Series]) -> Release:
    """`in_use` has, for each split, the ids of the samples that it still holds."""
    checked_name("release", name)
    with manifests.writing():
        if name.lower() in (*map(str.lower, names(manifests)), "current"):
            raise CurateError(
                f"The release name {name!r} is taken, and a release never changes. Give another."
            )
        require_portable_name("release", name, names(manifests))
        files: dict[str, bytes | pa.Buffer] = {
            file: (manifests.root / file).read_bytes() for file in _FROZEN
        }
        for split, ids in in_use.items():
            table, meta = codec.load(manifests.root / f"splits/{split}.parquet")
            still = table.filter(tables.among(table["id"].to_pandas(), ids))
            files[f"splits/{split}.parquet"] = codec.encode(still, meta)
        # The fingerprint must not depend on where the photos lie.
        state = manifests.state()
        files[STATE_FILE] = codec.encode_json(asdict(State({}, state.models, state.not_run)))
        manifests.commit(_sealed(name, files, {"time": now(), "amendments": []}))
        return Release(manifests, name)
