"""The labels that files get from their names, and from sheets that name files."""

from dataclasses import dataclass, field

import pandas as pd

from curate.domain import consent
from curate.domain.findings import Finding
from curate.domain.people import loose
from curate.domain.schema import LABELS
from curate.naming import own_labels
from curate.naming.layout import Layout
from curate.naming.scheme import Scheme
from curate.naming.sheets import ROW


def _subject_keys(labels: pd.DataFrame, qualifiers: pd.DataFrame) -> pd.Series:
    keys = labels["subject"]
    for column in qualifiers:
        keys = (qualifiers[column] + "/" + keys).fillna(keys)
    return keys


def _in_our_spelling(supplied: pd.Series, subjects: pd.Series) -> pd.Series:
    """A sheet's `7` is the folder's `007`, where only one folder fits."""
    ours = pd.Series(subjects.dropna().unique(), dtype="str")
    by_loose = ours.set_axis(ours.map(loose))
    by_loose = by_loose[~by_loose.index.duplicated(keep=False)]
    fitted = supplied.map(loose, na_action="ignore").map(by_loose).astype("str")
    return fitted.fillna(supplied.str.replace(r"^(\d+)\.0$", r"\1", regex=True))


@dataclass
class Labels:
    """One source's labels, as text columns indexed by sample id."""

    table: pd.DataFrame
    scheme: Scheme
    qualifiers: pd.DataFrame  # A sheet's country is a label. Only the path's tells namesakes apart.
    unread: pd.Series  # Whether a name did not fit the scheme.
    conflicts: list[Finding] = field(default_factory=list)

    @classmethod
    def from_names(cls, files: pd.DataFrame, scheme: Scheme) -> "Labels":
        """`files` is indexed by sample id. Their `own_labels` fill in what their paths do not say."""
        paths = files["path"]
        own = own_labels.table(files["own_labels"], "subject" not in scheme.fields)
        layout = Layout(paths.tolist())
        readings = [scheme.read(path) for path in scheme.paths(layout)]
        table = pd.DataFrame([r or {} for r in readings], index=paths.index, dtype="str")
        wanted = dict.fromkeys(["subject", "family_key", *LABELS, *table.columns])
        table = table.reindex(columns=list(wanted)).astype("str")
        table["found_side"] = pd.array(layout.sides(), dtype="str")
        qualifiers = table.reindex(columns=scheme.qualified_by).astype("str")
        table["family_key"] = _subject_keys(table, qualifiers) + "/" + table["family_key"]
        table = table.assign(**{name: table.get(name, own[name]).fillna(own[name]) for name in own})
        unread = pd.Series([reading is None for reading in readings], table.index, bool)
        return cls(table, scheme, qualifiers, unread)

    def subject_keys(self) -> pd.Series:
        return _subject_keys(self.table, self.qualifiers)

    def add(self, name: str, supplied: pd.DataFrame) -> None:
        """Lay what the sheet `name` says of each sample over the labels so far."""
        supplied = supplied.reindex(self.table.index)
        for column in supplied.columns.drop(ROW):
            values = supplied[column].astype("str")
            before = self.table.get(column, values)
            if column == "subject":
                values = _in_our_spelling(values, before)
            differ = values.notna() & before.notna() & (values != before)
            alike = (values[differ].map(loose) == before[differ].map(loose)).reindex(
                values.index, fill_value=False
            )
            # Sheets that disagree on consent leave nothing to ask: the refusal stands.
            asked = differ & ~alike & (not consent.is_about_consent(column))
            for sample in values.index[asked]:
                reason = (
                    f"{name}, row {int(supplied.at[sample, ROW])}, gives the {column} "
                    f"{values[sample]}, against {before[sample]} from the name or an earlier sheet."
                )
                self.conflicts.append(
                    Finding("label_conflict", 1, reason, sample, field=column, value=values[sample])
                )
            self.table[column] = values.mask(alike).fillna(before)

    def bad_names(self) -> list[Finding]:
        """The names that did not fit, where no sheet has made up for that."""
        fields = self.scheme.fields
        needed = "subject" if "subject" in fields else min(fields, default="subject")
        unfilled = self.table.reindex(columns=[needed])[needed].isna()
        layout = self.scheme.layout or self.scheme.name
        reason = f"The name does not fit {layout} in exactly one way, so it gave no labels."
        return [
            Finding("bad_name", 1, reason, sample, field=needed)
            for sample in self.table.index[unfilled & self.unread]
        ]
