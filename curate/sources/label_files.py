"""Matching sidecars and metadata tables to images, in the same way for every container."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from curate.domain import extensions
from curate.errors import CurateError
from curate.sources import sidecars
from curate.sources.container import UnmatchedRefusal, shown, split_path
from curate.sources.label_values import (
    LabelError,
    LabelValues,
    distribute_labels,
    find_refusals,
    flatten_labels,
    merge_labels,
    select_consent,
)
from curate.sources.limits import ExpansionBudget
from curate.sources.metadata_tables import MAX_TABLE_BYTES, TABLE_NAMES, read_metadata_rows

_LABEL_COST_BYTES = 50  # Approximate memory of one label, without its text.


class LabelFile(NamedTuple):
    name: str  # The path in its container.
    size: int
    read: Callable[[], bytes]  # Raises `OSError`.


def _is_table(name: str) -> bool:
    return name.rpartition("/")[2].lower() in TABLE_NAMES


def is_label_file(name: str) -> bool:
    return sidecars.get_sidecar_key(name) is not None or _is_table(name.replace("\\", "/"))


def _normalize_path(name: str) -> str:
    return shown("/".join(split_path(name)))


def _read_content(file: LabelFile, max_bytes: int) -> bytes:
    if file.size > max_bytes:
        raise LabelError(f"the file has {file.size:,} bytes, over the limit of {max_bytes:,}")
    try:
        return file.read()
    except OSError as error:
        raise LabelError(str(error.strerror or error)) from error


@dataclass
class LabelIndex:
    """The labels that the label files of one container give to its images."""

    budget: ExpansionBudget
    unmatched_refusals: list[UnmatchedRefusal] = field(default_factory=list)
    _labels: dict[str, LabelValues] = field(default_factory=dict)
    _errors: dict[str, str] = field(default_factory=dict)
    _unmatched: list[tuple[UnmatchedRefusal, LabelValues]] = field(default_factory=list)

    @classmethod
    def read_files(
        cls,
        files: Iterable[LabelFile],
        image_names: Iterable[str],
        budget: ExpansionBudget,
        passed_over: Counter[str],
    ) -> "LabelIndex":
        """Read the tables among `files`, and then the sidecars, whose values take precedence.

        Args:
            files: The container's files for which `is_label_file` is true.
            image_names: The path of each image in the container.
            budget: Charged with the labels that are kept.
            passed_over: Counts the files that describe no image.

        Raises:
            CurateError: If a metadata table is damaged, or `budget` is exceeded.
        """
        index = cls(budget)
        files = [file._replace(name=_normalize_path(file.name)) for file in files]
        images = set(map(_normalize_path, image_names)) if files else set()
        for file in files:
            if _is_table(file.name) and not index._add_table(file, images):
                passed_over["other files"] += 1
        index._add_sidecars([f for f in files if not _is_table(f.name)], images, passed_over)
        refusals = find_refusals([labels for _, labels in index._unmatched])
        index.unmatched_refusals = [index._unmatched[number][0] for number in sorted(refusals)]
        return index

    def get_labels(self, image_name: str) -> LabelValues | None:
        return self._labels.get(_normalize_path(image_name)) if self._labels else None

    def get_error(self, image_name: str) -> str | None:
        """Return why the labels of the image are incomplete, or None if they are complete."""
        return self._errors.get(_normalize_path(image_name)) if self._errors else None

    def _charge_labels(self, labels: LabelValues) -> None:
        self.budget.charge_bytes(
            sum(_LABEL_COST_BYTES + len(key) + len(str(value)) for key, value in labels.items())
        )

    def _add_error(self, image: str, error: LabelError) -> None:
        self._errors[image] = f"its labels are damaged: {error}"

    def _add_labels(self, image: str, labels: LabelValues) -> None:
        self._charge_labels(labels)
        if image not in self._labels:
            self._labels[image] = labels
        elif image not in self._errors:
            try:
                self._charge_labels(self._labels[image])  # It bounds the time for repeated rows.
                merged = merge_labels([*self._labels[image].items(), *labels.items()])
                self._labels[image] = flatten_labels(merged)
            except LabelError as error:
                self._add_error(image, error)

    def _add_unmatched(self, origin: UnmatchedRefusal, labels: LabelValues) -> None:
        if consent := select_consent(labels):
            self._charge_labels(consent)
            self._unmatched.append((origin, consent))

    def _add_table(self, file: LabelFile, images: set[str]) -> bool:
        """Return whether any row of the table `file` describes one of `images`."""
        directory, is_used = posixpath.dirname(file.name), False
        try:
            data = _read_content(file, MAX_TABLE_BYTES)
            for row in read_metadata_rows(file.name, data, self.budget):
                matches, missing = [], []
                for column, written in row.files:
                    written = written.encode(errors="backslashreplace").decode()
                    path = posixpath.join(directory, shown(written).replace("\\", "/"))
                    if (path := posixpath.normpath(path)) in images:
                        matches.append((column, path))
                    else:
                        missing.append(written)
                distributed = distribute_labels(row.labels, [column for column, _ in matches])
                for (_, path), labels in zip(matches, distributed, strict=True):
                    self._add_labels(path, labels)
                if matches:
                    is_used = True
                    missing = [name for name in missing if name.lower().endswith(extensions.IMAGES)]
                for written in missing or ([] if matches else [""]):
                    self._add_unmatched(
                        UnmatchedRefusal(file.name, row.number, written), row.labels
                    )
        except LabelError as error:
            raise CurateError(
                f"Cannot read {file.name} in {self.budget.path}: {error}. It may hold a refusal of "
                "consent. Repair it, or delete it to ingest without its labels."
            ) from error
        return is_used

    def _add_sidecars(
        self, files: list[LabelFile], images: set[str], passed_over: Counter[str]
    ) -> None:
        images_by_key: dict[str | None, list[str]] = defaultdict(list)
        for image in images if files else ():
            for key in sidecars.list_image_keys(image):
                images_by_key[key].append(image)
        # A longer key is more specific, so it is applied later.
        for file in sorted(files, key=lambda file: len(sidecars.get_sidecar_key(file.name) or "")):
            if described := images_by_key.get(sidecars.get_sidecar_key(file.name)):
                self._add_sidecar(file, described)
            else:
                passed_over["other files"] += 1
                self._add_orphan_sidecar(file)

    def _add_sidecar(self, file: LabelFile, images: list[str]) -> None:
        try:
            data = _read_content(file, sidecars.MAX_SIDECAR_BYTES)
            labels = sidecars.parse_sidecar(file.name, data)
        except LabelError as error:
            for image in images:
                self._add_error(image, error)
        else:
            for image in images:
                self._add_labels(image, labels)

    def _add_orphan_sidecar(self, file: LabelFile) -> None:
        """A JSON file without an image may be a schema or a configuration, so only its top level counts."""
        try:
            data = _read_content(file, sidecars.MAX_JSON_BYTES)
            labels = sidecars.parse_sidecar(file.name, data, include_nested=False)
        except LabelError:
            labels = {"consent": "unreadable"} if ".consent" in file.name.lower() else {}
        self._add_unmatched(UnmatchedRefusal(file.name, None, file.name), labels)
