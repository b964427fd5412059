"""One method for each thing that a user does. Steps are imported when first used, since most
commands need neither the image libraries nor FiftyOne."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast, overload

import pandas as pd

from curate import results
from curate.choices import Crop, Format, Protocol, State, Task
from curate.dataset import arguments, deciding, freshness, planning, settling, splitting, upgrading
from curate.dataset.arguments import Names, PathLike, given, plain
from curate.dataset.deciding import Choice
from curate.dataset.settling import Filter
from curate.domain import edits, lookup
from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError, option
from curate.review import known_datasets
from curate.splits import stored
from curate.splits.plan import Plan
from curate.splits.recipe import parse_ratios
from curate.storage import about, releases
from curate.storage.manifests import Manifests

if TYPE_CHECKING:
    from curate.dataset.panel import Panel
    from curate.review.session import Session


class Dataset:
    """A manifests folder. Bad input raises `curate.CurateError`."""

    def __init__(self, manifests: PathLike | None = None, progress: bool = False) -> None:
        self.path = Path(manifests or os.environ.get("CURATE_MANIFESTS") or "manifests")
        self._manifests, self._progress = Manifests(self.path), progress
        self._session: Session | None = None

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _store(self) -> Manifests:
        self._manifests = upgrading.opened(self._manifests)
        return self._manifests

    def _current(self) -> Manifests:
        """The manifests, with findings that take every decision into account."""
        freshness.refresh_to_show(store := self._open(), self._progress)
        return store

    def _open(self) -> Manifests:
        """The manifests, with any edits that an interrupted review left in its database."""
        self._store.require()
        if self._session:
            self._session.sync()
        elif known_datasets.interrupted(self._store):
            from curate.dataset.reviewing import pick_up

            pick_up(self._store)
        return self._store

    def _choice(self, samples: Names | None, subjects: Names | None, where: str | None) -> Choice:
        named = None if samples is None else arguments.samples(samples, self._store.state())
        return Choice(named, arguments.optional(subjects, "subject_id"), where)

    def _sample(self, sample: Names) -> Row:
        name = arguments.one(arguments.samples(sample, self._store.state()), "sample")
        return records(lookup.samples_called(self.samples, [name]))[0]

    @property
    def samples(self) -> pd.DataFrame:
        """A table with one row for each file that was found, whatever became of it."""
        return self._open().snapshot().samples

    @property
    def not_run(self) -> dict[str, str]:
        """The checks that could not run, each with the reason."""
        return self._current().state().not_run

    def findings(
        self,
        kind: str | None = None,
        state: State = "open",
        min_score: float | None = None,
        *,
        subjects: Names | None = None,
        where: str | None = None,
        recheck: bool = True,
    ) -> pd.DataFrame:
        """Return the findings, causes first, with their samples' `path`, `other_path` and `group_paths`.

        With `recheck=False`, faces are not compared again after the latest decisions.
        """
        snapshot = (self._current() if recheck else self._open()).snapshot()
        asked = Filter(
            None, kind, min_score, arguments.optional(subjects, "subject_id"), where, state
        )
        return settling.with_paths(
            asked.chosen(snapshot.findings, snapshot.samples), snapshot.samples
        )

    @overload
    def ingest(
        self,
        folder: PathLike,
        *,
        scheme: PathLike | None = None,
        pattern: str | Sequence[str] | None = None,
        labels: Names | None = None,
        encoding: str | None = None,
        source: str | None = None,
        whole_frame: bool | None = None,
        reference: bool | None = None,
        models: PathLike | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        dry_run: Literal[False] = False,
    ) -> results.Ingested: ...

    @overload
    def ingest(
        self, folder: PathLike, *, dry_run: Literal[True], **as_above: Any
    ) -> results.Preview: ...

    def ingest(  # type: ignore[misc]
        self,
        folder: PathLike,
        *,
        scheme: PathLike | None = None,
        pattern: str | Sequence[str] | None = None,
        labels: Names | None = None,
        encoding: str | None = None,
        source: str | None = None,
        whole_frame: bool | None = None,
        reference: bool | None = None,
        models: PathLike | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        dry_run: bool = False,
    ) -> results.Ingested | results.Preview:
        """Read names, find faces and run every check. Each source remembers its options.

        `folder` may be an archive. A `reference` is only compared with, and whoever matches it is left
        out of splits and exports. With `dry_run`, only say how the names would be read.
        """
        from curate.ingest.survey import preview

        kept = {"source": source, "whole_frame": plain(whole_frame), "reference": plain(reference)}
        request = arguments.request(folder, scheme, pattern, labels, encoding=encoding, **kept)
        if dry_run:
            return preview(request, self._store)
        from curate.dataset.ingesting import WorkerOptions, ingest

        store = self._open() if self._store.exists() else self._store
        options = WorkerOptions(
            os.fspath(models) if models else None, plain(workers), scheduler, self._progress
        )
        return {**ingest(store, request, options), **self.status()}

    def remove_source(self, name: str) -> results.RemovedSource:
        """Take a source out of the dataset. Its files stay, and so do its refusals of consent."""
        from curate.dataset.removing import remove_source

        return remove_source(self._open(), name, self._progress)

    def remove_sheet(self, sheet: PathLike) -> results.RemovedSheet:
        """Stop using a sheet. Its labels go, and its refusals of consent stay."""
        from curate.dataset.removing import remove_sheet

        return remove_sheet(self._open(), Path(sheet), self._progress)

    def status(self) -> results.Overview:
        """Count the samples, people, labels and open findings."""
        from curate.report.summary import summarise

        store = self._current()
        with store.reading():
            snapshot = store.snapshot()
            splits = {
                name: stored.side_sizes(store, name, snapshot) for name in store.split_names()
            }
            return {
                **summarise(snapshot),
                "plan": planning.so_far(store, snapshot),
                "splits": splits,
                "releases": releases.names(store),
            }

    def people(self, where: str | None = None, *, out: PathLike | None = None) -> pd.DataFrame:
        """Return each person's kept photos, ages, open findings, and the labels on all their photos.

        `where` chooses those who have such a sample. `out` is a CSV file to write.
        """
        return planning.people(self._current(), where, Path(out) if out else None)

    def plan(
        self,
        *,
        each: str | None = None,
        people: int | None = None,
        values: Names = (),
        photos: int | None = None,
        age_span: int | None = None,
        clear: bool = False,
    ) -> results.Progress | None:
        """Store a goal, such as `each="country=50"`, and return what it still lacks.

        With no arguments, return that for the stored goal. `values` lists the groups that it needs.
        """
        store, listed = self._current(), arguments.columns(values)
        asked = plain(each), plain(people), listed, plain(photos), plain(age_span)
        if is_new := any(part not in (None, []) for part in asked):
            if clear:
                raise CurateError(f"{option('clear')} removes the plan. Give nothing with it.")
            planning.store(store, Plan.asked(*asked))
        elif clear:
            planning.store(store, None)
        if not (is_new or clear):
            planning.required(store)
        return planning.so_far(store, store.snapshot())

    def set(
        self,
        field: str,
        value: object,
        samples: Names | None = None,
        *,
        subjects: Names | None = None,
        where: str | None = None,
    ) -> results.Decided:
        """Set a label or the subject. None or NaN clears it.

        A label that you set on `subjects` holds for their later photos too.
        """
        choice = self._choice(samples, subjects, where)
        return deciding.set_value(self._open(), field, arguments.label(value), choice)

    def drop(
        self,
        samples: Names | None = None,
        *,
        subjects: Names | None = None,
        where: str | None = None,
        reason: str | None = None,
    ) -> results.Decided:
        """Leave photographs out, with their copies; or `subjects`, with their later photos."""
        choice = self._choice(samples, subjects, where)
        return deciding.drop(self._open(), choice, arguments.label(reason))

    def keep(
        self,
        samples: Names | None = None,
        *,
        subjects: Names | None = None,
        where: str | None = None,
    ) -> results.Decided:
        """Keep samples that were dropped, taken for copies, or show no detected face."""
        return deciding.keep(self._open(), self._choice(samples, subjects, where))

    def merge(self, subjects: Names, into: Names) -> results.Decided:
        """Make subjects part of another, whose name stays."""
        target = arguments.one(into, "into", "subject_id")
        return deciding.merge(self._open(), arguments.texts(subjects, "subject_id"), target)

    def faces(self, sample: Names) -> list[Row]:
        """Return the faces that were detected in a sample's image, from left to right."""
        from curate.dataset import faces

        return faces.detected(self._store, self._sample(sample))

    def choose_face(
        self, sample: Names, face: int | Sequence[float] | Row | None
    ) -> results.Decided:
        """Say which face is the subject's.

        Give its number from the left, an item of `faces()`, a box (x, y, width and height as
        fractions of the image), or None for no face.
        """
        from curate.dataset import faces

        row = self._sample(sample)
        chosen = faces.measure(self._store, row, plain(face))
        return deciding.commit(self._store, self._store.editor().choose_face(row, chosen))

    def turn(self, sample: Names, degrees: int) -> results.Decided:
        """Turn a photo clockwise by 90, 180 or 270 degrees, and find its face again."""
        from curate.dataset import faces

        row = self._sample(sample)
        face = faces.turned(self._store, row, plain(degrees))
        return deciding.commit(self._store, self._store.editor().choose_face(row, face))

    def confirm(self, samples: Names) -> results.Decided:
        """Say that these photos show their subjects. The rest of each folder is judged against them."""
        return deciding.confirm(self._open(), arguments.samples(samples, self._store.state()))

    def accept(
        self,
        findings: Names | None = None,
        *,
        kind: str | None = None,
        min_score: float | None = None,
        subjects: Names | None = None,
        where: str | None = None,
        value: str | int | None = None,
        dry_run: bool = False,
    ) -> results.Settled:
        """Do what findings suggest. `value` gives the subject, owner, label or group.

        A `mixed_folder` or `unconfirmed` finding is settled only when you name it alone.
        """
        store = self._current() if findings is None else self._open()
        people = arguments.optional(subjects, "subject_id")
        asked = Filter(arguments.optional(findings), kind, min_score, people, where)
        return settling.settle(store, True, asked, arguments.label(value), dry_run)

    def reject(
        self,
        findings: Names | None = None,
        *,
        kind: str | None = None,
        min_score: float | None = None,
        subjects: Names | None = None,
        where: str | None = None,
        dry_run: bool = False,
    ) -> results.Settled:
        """Close findings as wrong. They stay closed under new scores and models."""
        store = self._current() if findings is None else self._open()
        people = arguments.optional(subjects, "subject_id")
        asked = Filter(arguments.optional(findings), kind, min_score, people, where)
        return settling.settle(store, False, asked, None, dry_run)

    def import_labels(
        self,
        sheet: PathLike,
        *,
        encoding: str | None = None,
        all_cells: bool = False,
        dry_run: bool = False,
    ) -> results.Decided:
        """Make a decision of each cell in a sheet that differs from the dataset.

        In a table that curate wrote, a cell that only has an old value is passed over, unless
        `all_cells`.
        """
        from curate.dataset.importing import import_sheet

        return import_sheet(self._open(), Path(sheet), encoding, all_cells, dry_run)

    def pull(
        self, other: PathLike, *, erase: bool = False, dry_run: bool = False
    ) -> results.Pulled:
        """Bring in the decisions of another copy's manifests, which are only read.

        If somebody was forgotten there, they are erased here too, and that needs `erase`.
        """
        from curate.dataset.pulling import pull

        if erase and not dry_run:
            self.close()
        return pull(self._open(), Path(other), erase, dry_run, self._progress)

    def agreement(self, label: str) -> results.Agreement:
        """Measure how well the people who gave a label agree, and list where they differ."""
        from curate.report.agreement import measure

        editor, name = self._open().editor(), edits.validated(label, None)[0]
        if name != "subject" and (found := measure(editor.ledger, editor.samples, name)):
            return found
        raise CurateError(
            f"No kept person or photo has its {name} from two people. For a second opinion, a colleague "
            f"sets CURATE_USER to their name, and reviews with {option('blind', name)}."
        )

    def log(self) -> pd.DataFrame:
        """Return every decision, oldest first."""
        return deciding.history(self._open())

    def undo(self, step: int | None = None) -> results.Decided:
        """Undo the most recent change, or the `step` with this number in the log."""
        return deciding.undo(self._open(), step)

    def split(
        self,
        name: str = "default",
        *,
        protocol: Protocol | None = None,
        ratios: str | Sequence[float] | None = None,
        folds: int | None = None,
        balance: Names | None = None,
        where: str | None = None,
        names: Names | None = None,
        min_photos: int | None = None,
        max_photos: int | None = None,
        subjects: int | None = None,
        to_plan: bool = False,
        test_session: str | int | None = None,
        min_gap: int | None = None,
        seed: int | None = None,
        fresh: bool = False,
    ) -> results.SplitMade:
        """Make a split, or give new samples a side in one that exists.

        `names` is a list of subjects, or a file that lists them. `subjects` is how many to take.
        `to_plan` takes exactly the people and photos that the stored plan asks for.
        """
        if isinstance(names, str | os.PathLike):
            from curate.naming.sheets import read_list

            names = read_list(Path(names))
        balanced = [column for column in arguments.columns(balance) if column != "none"]
        asked = given(
            protocol=protocol,
            ratios=None if ratios is None else parse_ratios(ratios),
            folds=folds,
            balance=None if balance is None else balanced,
            where=where,
            names=arguments.optional(names, "subject_id"),
            min_photos=min_photos,
            max_photos=max_photos,
            subjects=subjects,
            to_plan=asdict(planning.required(self._open())) if to_plan else None,
            test_session=arguments.label(test_session),
            min_gap=min_gap,
            seed=seed,
        )
        freshness.for_use(store := self._open(), None, self._progress)
        return stored.update(store, name, asked, fresh)

    def audit(self, split: str = "default", *, release: str | None = None) -> results.Audit:
        """Look for leaks in one of this dataset's splits."""
        return splitting.audit_split(self._open(), split, release, self._progress)

    def audit_folder(
        self,
        folder: PathLike,
        *,
        protocol: Protocol = "subject-disjoint",
        scheme: PathLike | None = None,
        pattern: str | Sequence[str] | None = None,
        labels: Names | None = None,
        encoding: str | None = None,
        models: PathLike | None = None,
        workers: int | None = None,
    ) -> results.Audit:
        """Look for leaks in anyone's train, val and test folders. The manifests are not touched."""
        from curate.dataset.ingesting import WorkerOptions

        request = arguments.request(folder, scheme, pattern, labels, encoding=encoding)
        options = WorkerOptions(
            os.fspath(models) if models else None, plain(workers), None, self._progress
        )
        return splitting.audit_folder(request, options, protocol)

    def overlap(
        self,
        train: PathLike,
        benchmarks: Names,
        *,
        page: PathLike | None = None,
        scheme: PathLike | None = None,
        pattern: str | Sequence[str] | None = None,
        labels: Names | None = None,
        encoding: str | None = None,
        models: PathLike | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> results.Overlap:
        """Find the people and photographs that a training set shares with benchmarks.

        The naming options are the training set's. `page` is an HTML file to write, with the faces
        side by side. The manifests are not touched.
        """
        from curate.dataset.ingesting import WorkerOptions
        from curate.dataset.overlapping import overlap

        options = WorkerOptions(
            os.fspath(models) if models else None, plain(workers), scheduler, self._progress
        )
        request, others = (
            arguments.request(train, scheme, pattern, labels, encoding=encoding),
            arguments.paths(benchmarks),
        )
        return overlap(request, others or [], Path(page) if page else None, options)

    def export(
        self,
        out: PathLike,
        *,
        split: str = "default",
        whole: bool = False,
        release: str | None = None,
        format: Format = "folders",
        crop: Crop | None = None,
        size: int | None = None,
        augment: int = 0,
        anonymise: bool = False,
        keep: Names = (),
        seed: int = 0,
        allow_leaks: bool = False,
    ) -> results.Exported:
        """Write a split for training code, with its dataset card; or the `whole` dataset as train.

        `keep` names the labels to publish despite `anonymise`, or in the format `links`. A `release`
        with a leak that became known later needs `allow_leaks`, and its card then states the leak.
        """
        from curate.dataset.exporting import export
        from curate.export.items import Options

        if whole and split != "default":
            raise CurateError(f"{option('whole')} exports no split. Leave out {option('split')}.")
        numbers = given(size=size, augment=augment, seed=seed, allow_leaks=allow_leaks)
        options = Options(
            format, crop, anonymise=anonymise, keep=arguments.columns(keep), **numbers
        )
        return export(
            self._open(), Path(out), None if whole else split, release, options, self._progress
        )

    def rebuild(
        self,
        table: PathLike,
        fetched: PathLike,
        out: PathLike,
        *,
        format: Format = "folders",
        crop: Crop | None = None,
        size: int | None = None,
    ) -> results.Rebuilt:
        """Make the splits of a published table of links from the files that you fetched.

        It needs no manifests and no models, and it downloads nothing.
        """
        from curate.dataset.rebuilding import rebuild
        from curate.export.items import Options

        options = Options(format, crop, plain(size))
        return rebuild(
            self._manifests, Path(table), Path(fetched), Path(out), options, self._progress
        )

    def evaluate(
        self,
        task: Task,
        column: str | None = None,
        *,
        features: str | None = None,
        layers: str | None = None,
        merge: str | None = None,
        preprocess: str | None = None,
        crop: Crop | None = None,
        size: int | None = None,
        reduce: str | None = None,
        classifier: str | None = None,
        augment: int | None = None,
        pairs: PathLike | None = None,
        all_pairs: bool | None = None,
        predictions: PathLike | None = None,
        by: Names = (),
        compare_naive: bool | None = None,
        split: str | None = None,
        release: str | None = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> results.Run:
        """Run a baseline, and store it. `column` is the label that `attribute` learns."""
        options = arguments.eval_options(locals())
        from curate.dataset.evaluating import evaluate

        return evaluate(self._open(), task, column, arguments.columns(by), options, self._progress)

    def preset(
        self,
        name: PathLike,
        *,
        columns: Names = (),
        features: str | None = None,
        layers: str | None = None,
        preprocess: str | None = None,
        by: Names = (),
        compare_naive: bool | None = None,
        split: str | None = None,
        release: str | None = None,
        seed: int | None = None,
    ) -> results.PresetRuns:
        """Run a paper's baselines: a built-in preset, or a TOML file."""
        options = arguments.eval_options({**locals(), "name": None})
        from curate.dataset.evaluating import preset

        labels, groups = arguments.columns(columns), arguments.columns(by)
        return preset(self._open(), os.fspath(name), labels, groups, options, self._progress)

    def runs(self) -> list[results.Run]:
        """Return the stored runs, oldest first."""
        from curate.splits.run_staleness import list_runs

        return [cast(results.Run, run.record) for run in list_runs(self._current())]

    def compare(self, first: str, second: str, *, by: Names = ()) -> results.Compared:
        """Return the first run's accuracy less the second's, on what both scored.

        `by` defaults to the labels that the runs were grouped by.
        """
        from curate.dataset.evaluating import compare

        return compare(self._open(), first, second, arguments.columns(by))

    def remove_runs(self, names: Names) -> results.RunsRemoved:
        """Delete stored runs. If one of the names is unknown, none is deleted."""
        from curate.storage import runs

        runs.remove(self._open(), removed := arguments.texts(names, "name"))
        return {"removed": removed}

    def review(
        self,
        port: int | None = None,
        *,
        browser: bool = True,
        run: str | None = None,
        where: str | None = None,
        blind: str | None = None,
    ) -> None:
        """Serve the FiftyOne App until interrupted. `run` opens it on an evaluation.

        `where` gives a reviewer their share. `blind` asks for a second opinion on that label.
        """
        from curate.dataset.reviewing import review
        from curate.screens.share import Share

        self.close()
        share = Share.of((store := self._current()).read("samples"), where, blind)
        review(store, port, browser, run, share, self._progress)

    def to_fiftyone(self) -> Any:
        """Return the dataset in FiftyOne's own database. Edits flow both ways until `close()`."""
        from curate.dataset.reviewing import attach

        store = self._current()
        self._session = self._session or attach(store, self._progress)
        return self._session.dataset

    @contextmanager
    def editing(self, fiftyone_dataset: Any) -> Iterator[list[str]]:
        """For plugins: save the App's edits before the block, and show its decisions after.

        It yields the reasons why any of those edits were refused.
        """
        from curate.dataset.reviewing import mirror

        both = mirror(self._store, fiftyone_dataset)
        with self._store.syncing.hold():
            refusals = both.pull()[1]
            try:
                yield refusals
            finally:
                both.push()

    def evidence(self, finding: Names) -> dict[str, str]:
        """Return the ids of the samples that a finding is judged by, each with its role."""
        from curate.dataset.reviewing import evidence

        return evidence(self._open(), arguments.one(finding, "finding"))

    def panel(self, fiftyone_dataset: Any) -> "Panel":
        """For curate's own plugin: what its panel asks and saves. This may change in any release."""
        from curate.dataset.panel import Panel
        from curate.dataset.reviewing import mirror, shares

        both = mirror(self._store, fiftyone_dataset)
        return Panel(self._store, both, shares.get(fiftyone_dataset.name))

    def similar(self, samples: Names) -> pd.Series:
        """Return the cosine of every face with these samples' faces, by id and highest first."""
        from curate.dataset.reviewing import similar

        return similar(self._open(), arguments.samples(samples, self._store.state()))

    def close(self) -> None:
        """End what `to_fiftyone()` began, after a last sync. A `with` block calls this for you."""
        session, self._session = self._session, None
        if session:
            session.close()

    def about(
        self,
        *,
        title: str | None = None,
        description: str | None = None,
        creator: str | None = None,
        provenance: str | None = None,
        licence: str | None = None,
        intended_use: str | None = None,
        citation: str | None = None,
        url: str | None = None,
    ) -> dict[str, str]:
        """State what only you know, for the dataset card, and return all that is stated.

        An empty text takes a statement back.
        """
        asked = locals()
        return about.update(self._store, given(**{name: asked[name] for name in about.FIELDS}))

    def report(
        self, out: PathLike | None = None, *, split: str | None = None, images: bool = True
    ) -> results.Report:
        """Write one HTML page about the dataset, which works offline."""
        from curate.dataset.publishing import report

        return report(self._open(), Path(out) if out else None, split, images, self._progress)

    def release(self, name: str) -> results.Released:
        """Freeze the samples, decisions and splits under a fingerprint."""
        from curate.dataset.publishing import release

        return release(self._open(), name, self._progress)

    def diff(self, a: str, b: str = "current") -> results.Diff:
        """List what changed between two releases, or since one."""
        from curate.storage.diff import diff

        with (store := self._open()).reading():
            return diff(
                *(store if name == "current" else releases.Release(store, name) for name in (a, b))
            )

    def verify(
        self, roots: Mapping[str, PathLike] | None = None, *, release: str | None = None
    ) -> results.Verified:
        """Check the files' hashes and the manifests. `roots` has the folders of sources that moved."""
        from curate.dataset.verifying import verify

        moved = {name: Path(root) for name, root in (roots or {}).items()}
        return verify(self._store, moved, release)

    def forget(self, subject: Names, *, confirm: bool = False) -> results.Erasure:
        """Say what erasing a person would remove. With `confirm`, erase them, which cannot be undone."""
        from curate.dataset.forgetting import forget

        name = arguments.one(subject, "subject", "subject_id")
        if confirm:
            self.close()
        return forget(self._open(), name, confirm, self._progress)
