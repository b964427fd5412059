"""Where each table lives in a manifests folder, and the writes that keep them consistent."""

import getpass
import hmac
import os
import re
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from curate.domain import ledger, tables
from curate.domain import schema as s
from curate.domain.decisions import Decision, append, last_step
from curate.domain.edits import Editor, require_references_untouched
from curate.domain.ledger import Ledger
from curate.domain.resolve import resolve_change
from curate.domain.state import Sheet, Snapshot, Source, State
from curate.errors import CurateError, option, unknown
from curate.storage import codec
from curate.storage.folder import Changes, Folder, Lock, make_private, write_private
from curate.storage.paths import PLAN_FILE, REPORT_FILE, STATE_FILE

# The file of each table in the ledger, without its extension.
LEDGER_FILES = {name: name if name == "decisions" else f"facts/{name}" for name in ledger.SCHEMAS}
SCHEMAS = {
    "samples": s.SAMPLES,
    "findings": s.FINDINGS,
    **{file: ledger.SCHEMAS[name] for name, file in LEDGER_FILES.items()},
}
_GIT_NOTICE = "# curate: these hold names, embeddings and a secret key, and do not belong in git."
_GIT_IGNORED = (
    *("secret.key", STATE_FILE, "about.json", PLAN_FILE, "review.json", REPORT_FILE),
    *("samples.parquet", "findings.parquet", "decisions.parquet"),
    *("facts/", "cache/", "splits/", "runs/", "releases/", ".commit/", ".*.lock", ".*.holder"),
)


def who() -> str:
    try:
        return os.environ.get("CURATE_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def keyed_by(key: bytes) -> Callable[..., str]:
    return lambda *parts: hmac.digest(key, "\0".join(parts).encode(), "sha256").hex()


def checked_name(thing: str, name: str) -> str:
    """A name that is safe as a file name everywhere."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise CurateError(
            f"The {thing} name {name!r} cannot be a file name. "
            "Use up to 64 letters, digits, dots, dashes and underscores."
        )
    return name


def _beside(path: str, old_home: str, home: Path) -> str:
    """Where a file lies now, if it was copied or moved together with the manifests."""
    try:
        twin = Path(os.path.normpath(home / os.path.relpath(path, old_home)))
    except ValueError:  # Another drive, on Windows.
        return path
    return str(twin.resolve()) if twin.exists() else path


def decode_state(stored: dict[str, Any], home: Path) -> State:
    sources = {
        name: Source(**{**source, "sheets": [Sheet(**sheet) for sheet in source["sheets"]]})
        for name, source in stored["sources"].items()
    }
    old_home = stored.get("home", str(home))
    for source in sources.values() if old_home != str(home) else ():
        source.root = _beside(source.root, old_home, home)
        for sheet in source.sheets:
            sheet.path = _beside(sheet.path, old_home, home)
    return State(**{**{k: v for k, v in stored.items() if k != "home"}, "sources": sources})


class Manifests(Folder):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.ingesting = Lock(self.root / ".ingest.lock")
        self.syncing = Lock(self.root / ".sync.lock")
        self.reviewing = Lock(self.root / ".review.lock", per_thread=False)

    def exists(self) -> bool:
        return (self.root / STATE_FILE).exists() or (self.root / ".commit/plan").exists()

    def require(self) -> None:
        if not self.exists():
            raise CurateError(
                f"There is no dataset in {self.root}. Run `curate ingest DIR` first, "
                f"or point {option('manifests')} at the right folder."
            )

    def _require_no_foreign_files(self) -> None:
        """Refuse a directory in which a new dataset would overwrite or delete the user's files."""
        if self.exists() or (self.root / ".ingest.lock").exists():  # An interrupted first ingest.
            return
        for name in _GIT_IGNORED:
            if not name.startswith(".") and (self.root / name).exists():
                raise CurateError(
                    f"{self.root} has no dataset, but contains {name}, which curate would overwrite "
                    f"or delete. Point {option('manifests')} at a new or empty directory."
                )

    def prepare(self) -> None:
        """Make the folder, and keep what we write in it out of git."""
        self._require_no_foreign_files()
        file = make_private(self.root) / ".gitignore"
        theirs = file.read_bytes() if file.exists() else b""
        if _GIT_NOTICE.encode() not in theirs:
            lines = [_GIT_NOTICE, *(f"/{name}" for name in _GIT_IGNORED), ""]
            write_private(file, (theirs and theirs + b"\n") + "\n".join(lines).encode())

    def name_of(self, path: Path) -> str:
        """What a commit calls one of our files."""
        return path.relative_to(self.root).as_posix()

    def cache(self, name: str) -> Path:
        """A folder for what can be made again."""
        return make_private(self.root / "cache" / name)

    def stamp(self, *patterns: str) -> str:
        """A cheap sign that one of these files has changed."""
        files = []
        for path in sorted(path for pattern in patterns for path in self.root.glob(pattern)):
            with suppress(FileNotFoundError):
                files.append((path, path.stat().st_mtime_ns, path.stat().st_ino))
        return s.opaque_id("", files)

    def keyed(self) -> Callable[..., str]:
        """A hash under this dataset's secret key, with which a guess cannot be confirmed."""
        path = self.root / "secret.key"
        with self.reading():
            if not path.exists():
                self.commit({path.name: secrets.token_bytes(32)})
            key = path.read_bytes()
        return keyed_by(key)

    def secret_keys(self) -> list[bytes]:
        """Those under which somebody may be marked as forgotten: ours, and pulled ones."""
        files = [self.root / "secret.key", *sorted(self.root.glob("facts/keys/*.key"))]
        return [file.read_bytes() for file in files if file.exists()]

    def with_keys(self, keys: Iterable[bytes]) -> Changes:
        ours = self.secret_keys()
        return {f"facts/keys/{s.opaque_id('k', k.hex())}.key": k for k in keys if k not in ours}

    def state(self) -> State:
        path = self.root / STATE_FILE
        if not path.exists() and not (self.root / "samples.parquet").exists():
            return State()
        stored = codec.load_json(path)
        try:
            return decode_state(stored, self.root.resolve())
        except (ValueError, KeyError, TypeError) as error:
            raise codec.damaged(path, error) from error

    def with_state(self, state: State) -> Changes:
        """The change that stores a state. `home` lets a copy of the project find its own files."""
        return {STATE_FILE: codec.encode_json({**asdict(state), "home": str(self.root.resolve())})}

    def read(self, name: str) -> pd.DataFrame:
        """One of the tables in SCHEMAS; empty before the first ingest."""
        if not (self.root / STATE_FILE).exists():
            return tables.from_rows([], SCHEMAS[name])
        return codec.load_frame(self.root / f"{name}.parquet")

    def ledger(self) -> Ledger:
        with self.reading():
            return Ledger(**{name: self.read(file) for name, file in LEDGER_FILES.items()})

    def snapshot(self) -> Snapshot:
        self.require()
        with self.reading():
            return Snapshot(self.state(), self.read("samples"), self.read("findings"))

    def editor(self) -> Editor:
        with self.reading():
            return Editor(self.ledger(), self.read("samples"), self.read("findings"))

    def encode(self, changed: dict[str, pd.DataFrame]) -> Changes:
        return {
            f"{file}.parquet": codec.encode_frame(frame, SCHEMAS[file])
            for name, frame in changed.items()
            for file in [LEDGER_FILES.get(name, name)]
        }

    def update(self, also: Changes | None = None, **changed: pd.DataFrame) -> None:
        """Store tables of the ledger, together with the samples and findings that follow."""
        with self.writing():
            self.state()  # Refuses a newer format before anything is replaced.
            changed = {name: tables.conform(t, ledger.SCHEMAS[name]) for name, t in changed.items()}
            before, earlier = self.ledger(), self.read("samples")
            after = replace(before, **changed)
            added = after.decisions["step"] > last_step(before.decisions)
            require_references_untouched(after.decisions[added], earlier)
            resolved, samples, findings = resolve_change(before, earlier, after)
            if resolved is not after:
                changed["refusals"] = resolved.refusals
            if not self.exists():
                changed = {name: getattr(after, name) for name in ledger.SCHEMAS}
            written = self.encode({**changed, "samples": samples, "findings": findings})
            self.commit({**written, **(also or {})})

    def decide(self, decisions: Iterable[Decision], **changed: pd.DataFrame) -> pd.DataFrame:
        """Log the decisions as one step, apply them, and return their rows."""
        return self.decide_steps([decisions], **changed)

    def decide_steps(
        self, steps: Iterable[Iterable[Decision]], **changed: pd.DataFrame
    ) -> pd.DataFrame:
        """The same for several steps, in one write."""
        with self.writing():
            before = self.read("decisions")
            after = append(before, steps, who())
            if len(after) > len(before) or changed:
                self.update(decisions=after, **changed)
            return after.iloc[len(before) :]

    def written_at(self) -> str:
        """What a table that we write now records, so that `label import` can tell edits from old values."""
        log = self.read("decisions")
        return str(log["step_id"].iloc[log["step"].argmax()]) if len(log) else "start"

    def split_names(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("splits/*.parquet"))

    def split(self, name: str) -> tuple[pd.DataFrame, dict[str, Any]]:
        """A split's assignment and its metadata."""
        if name not in self.split_names():
            if not self.split_names():
                raise CurateError("There is no split yet. Run `curate split` first.")
            raise unknown("split", name, self.split_names())
        table, meta = codec.load(self.root / f"splits/{name}.parquet")
        return tables.to_frame(table), meta

    def sides(self, name: str) -> pd.Series:
        """The side or fold of each sample id in a split, as text."""
        return self.split(name)[0].set_index("id").iloc[:, 0].astype("str")

    def optional(self, name: str) -> pa.Table | None:
        path = self.root / f"{name}.parquet"
        return codec.load(path)[0] if path.exists() else None
