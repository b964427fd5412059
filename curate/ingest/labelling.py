"""Giving every file its subject and labels, from its source's scheme and sheets."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from curate.domain import consent, people, refusals, tables
from curate.domain import schema as s
from curate.domain.findings import Finding
from curate.domain.ledger import Ledger
from curate.domain.refusals import Statement
from curate.domain.state import Sheet, Source, State
from curate.domain.tables import among, blank, mapped
from curate.ingest import statements, subjects
from curate.ingest.forgotten import Forgotten
from curate.ingest.naming import scheme_of
from curate.naming import binding, join, own_labels
from curate.naming.label import Labels
from curate.naming.sheets import FILE, ROW, TARGET
from curate.storage.sheets import Sheets


@dataclass
class Labelling:
    """One pass over all sources. `ledger` starts with today's files, and ends with them labelled."""

    ledger: Ledger
    known: pd.DataFrame  # The files as the last ingest left them.
    stored: Sheets
    changed: Sheets
    forgotten: Forgotten
    predecessors: pd.Series = field(default_factory=lambda: blank(pd.Index([], dtype="str")))
    replacements: Mapping[str, list[str]] = field(default_factory=dict)  # `find_replaced_subjects`.

    sheets: Sheets = field(default_factory=dict)  # With whom each row is about.
    findings: list[Finding] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)

    def run(self, state: State) -> "Labelling":
        sources = sorted(state.sources.items())
        labels = {name: self._label_files(name, source) for name, source in sources}
        files = self.ledger.files
        unused = [name for name in files if name not in s.FILES.names and files[name].isna().all()]
        files = tables.conform(files.drop(columns=unused).sort_values("id"), s.FILES)
        # Sheets that name people come last, since those that name files may supply the people.
        self.ledger = replace(self.ledger, files=files)
        rows = [self._label_people(name, source, labels[name]) for name, source in sources]
        found = pd.concat(
            [self.ledger.person_labels[:0], *(part for parts in rows for part in parts)]
        )
        found = found.drop_duplicates(["subject_id", "field"], keep="last")
        self.ledger = replace(self.ledger, person_labels=tables.conform(found, s.PERSON_LABELS))
        for own in labels.values():
            self.findings += own.conflicts + own.bad_names()
        return self

    def refusals(self, known: pd.DataFrame) -> pd.DataFrame:
        """These recorded refusals, with those that were seen in this pass."""
        # A sheet that was removed states nothing any more.
        origins = {
            *self.origins,
            *known.loc[known["origin"].str.fullmatch("s[0-9a-f]{15}"), "origin"],
        }
        found = refusals.recorded(known, self.statements, origins)
        return statements.with_people_found(found, self.ledger)

    def unmatched(self, source: Source) -> dict[str, list[str]]:
        return {sheet.path: join.unmatched(self.sheets[sheet.id]) for sheet in source.sheets}

    def _sheets(self, source: Source, by_file: bool) -> list[Sheet]:
        current = {**self.stored, **self.changed}
        return [sheet for sheet in source.sheets if (FILE in current[sheet.id]) == by_file]

    def _bind(self, sheet: Sheet, match: join.Matcher, known: pd.DataFrame) -> pd.DataFrame:
        """Returns the rows that may be meant as refusals: the sheet's, and the doubtful ones again."""
        earlier = self.stored.get(sheet.id)
        rows = self.changed.get(sheet.id, earlier)
        assert rows is not None
        theirs = self.forgotten.has(binding.row_keys(rows))
        if FILE not in rows:
            theirs |= self.forgotten.has_names(rows["subject"])
        erased = theirs & (sheet.id in self.changed) & (earlier is not None)
        rows = rows.assign(**{TARGET: blank(rows.index).mask(erased, binding.ERASED)})
        rows, doubtful = binding.bind(rows, earlier, match, known)
        rows = rows[~theirs | among(rows[TARGET], known["id"])]
        self.sheets[sheet.id] = rows
        self.origins.append(sheet.id)
        return pd.concat([rows, doubtful], ignore_index=True)

    def _is_replacement(self, files: pd.DataFrame) -> pd.Series:
        """Return whether each file lies at the path of a missing file of another subject."""
        new_ids = [sample_id for ids in self.replacements.values() for sample_id in ids]
        known = self.known[["id", "source", "path", "subject_id", "present"]]
        if known["present"].all() and not new_ids:
            return pd.Series(False, files.index)
        missing = known[~known["present"]].dropna(subset="subject_id")
        pairs = known[known["present"]].merge(
            missing, on=["source", "path"], suffixes=("", "_missing")
        )
        known_ids = pairs.loc[pairs["subject_id"] != pairs["subject_id_missing"], "id"]
        return files["id"].isin(new_ids) | among(files["id"], known_ids)

    def _drop_inherited_labels(self, present: pd.DataFrame, missing: pd.DataFrame) -> pd.DataFrame:
        """Return `present` without the sidecar labels that are unchanged from another person's file.

        Labels with a refusal always stay.
        """
        if missing["own_labels"].isna().all():
            return present
        keys, missing_keys = (files["path"] + files["own_labels"] for files in (present, missing))
        is_inherited = among(keys, missing_keys) & self._is_replacement(present)
        is_inherited &= present["path"] == present["first_path"]  # Sidecars move with their files.
        is_inherited &= ~consent.is_refusal(consent.stated(own_labels.table(present["own_labels"])))
        return present.assign(own_labels=present["own_labels"].mask(is_inherited))

    def _label_files(self, name: str, source: Source) -> Labels:
        files, scheme = self.ledger.files, scheme_of(source)
        ours = files["source"] == name
        present, gone = files[ours & files["present"]], files[ours & ~files["present"]]
        # Where the stored labels name the subject, they are the source's word on who is who.
        labeled = present if scheme.name == "packed" else self._drop_inherited_labels(present, gone)
        labels = Labels.from_names(labeled.set_index("id"), scheme)
        said = {
            s.opaque_id("n", name): consent.stated(labels.table)
            .dropna()
            .rename_axis(TARGET)
            .reset_index(name="consent")
        }
        self.origins += said
        titles = {}
        for sheet in self._sheets(source, by_file=True):
            samples = present[["id", "path", "first_path"]].join(labels.table["subject"], on="id")
            match = functools.partial(_by_file, sheet.path, samples, gone)
            said[sheet.id], titles[sheet.id] = (
                self._bind(
                    sheet,
                    match,
                    _known_files(files).assign(is_replacement=self._is_replacement(files)),
                ),
                Path(sheet.path).name,
            )
            labels.add(sheet.path, join.labels_of(sheet.path, self.sheets[sheet.id]))

        table = labels.table.assign(subject_key=labels.subject_keys())
        ids = table.index.to_series()
        earlier = mapped(
            mapped(ids, self.predecessors).fillna(ids), self.known.set_index("id")["subject_id"]
        )
        subject_ids, names = subjects.follow(
            name, table, earlier, self.known, self.ledger.names, self.replacements
        )
        arrived = table[~among(subject_ids, self.known["subject_id"]) & subject_ids.notna()]
        back = subject_ids[arrived.index[self.forgotten.has_names(arrived["subject"])]]
        self.statements += [statements.of_a_forgotten_name(subject) for subject in back.unique()]
        # The analysis clusters the unnamed again, and a cluster keeps the id that its faces had.
        clustered = subject_ids.isna() & among(
            earlier, self.known.loc[self.known["provisional"].fillna(False), "subject_id"]
        )
        table = table.assign(
            subject_id=subject_ids.mask(clustered, earlier),
            age=table["age"].astype("Int64"),
            provisional=clustered,
            whole_frame=scheme.whole_frame if source.whole_frame is None else source.whole_frame,
            is_reference=source.reference,
        )
        stale = [*s.label_columns(list(files)), *table.columns]
        present = present.drop(columns=stale, errors="ignore").join(table, on="id")
        named = present["subject_id"].mask(present["provisional"])
        present["first_subject_id"] = present["first_subject_id"].fillna(named)
        files = pd.concat([present, files[~ours | ~files["present"]]], ignore_index=True)
        self.ledger = replace(self.ledger, files=files, names=names)
        for origin, rows in said.items():
            self.statements += statements.of_files(origin, titles.get(origin, ""), rows, files)
        return labels

    def _label_people(self, name: str, source: Source, labels: Labels) -> list[pd.DataFrame]:
        sheets = self._sheets(source, by_file=False)
        if not sheets:
            return []
        files, names = self.ledger.files, people.all_names(self.ledger)
        known = names.groupby("subject_id").agg(age=("age", "min"), names=("subject", "nunique"))
        known = pd.DataFrame(
            {"id": known.index, "present": known["age"] < 2, "new_to_its_name": known["names"] == 1}
        )
        known["is_replacement"] = True  # A subject takes over a name only from another person.
        filed = mapped(labels.table.index.to_series(), files.set_index("id")["subject_id"])
        found = []
        for sheet in sheets:
            match = functools.partial(
                join.by_subject, sheet.path, names=names[names["source"] == name]
            )
            said = self._bind(sheet, match, known)
            self.statements += statements.of_people(sheet.id, Path(sheet.path).name, said)
            supplied = join.labels_of(sheet.path, self.sheets[sheet.id])
            # Only to find where it disagrees with a name. The values are stored by person.
            labels.add(sheet.path, supplied.reindex(filed).set_axis(filed.index))
            values = supplied.drop(columns=ROW).rename_axis("subject_id").reset_index()
            found.append(
                values.melt("subject_id", var_name="field", value_name="_value")
                .rename(columns={"_value": "value"})
                .dropna()
            )
        return found


def _known_files(files: pd.DataFrame) -> pd.DataFrame:
    """A folder that has taken in files from elsewhere may have changed hands."""
    folders, first = (
        files["source"] + "/" + files[name].str.replace(r"[^/]*$", "", regex=True)
        for name in ("path", "first_path")
    )
    settled = ~among(folders, folders[files["present"] & (folders != first)])
    return files[["id", "present"]].assign(
        new_to_its_name=settled & (files["path"] == files["first_path"])
    )


def _by_file(
    name: str, present: pd.DataFrame, gone: pd.DataFrame, sheet: pd.DataFrame
) -> join.Matches:
    """A row that names no file that is there may name one that is missing."""
    matches = join.by_file(name, sheet, present)
    if gone.empty or None not in matches:
        return matches
    others = join.by_file(name, sheet.assign(**{TARGET: "either"}), gone)
    return [match or other for match, other in zip(matches, others, strict=True)]
