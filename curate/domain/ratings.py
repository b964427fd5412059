"""What each person said that a label is, for measuring how well they agree."""

from dataclasses import replace

import pandas as pd

from curate.domain.decisions import setting
from curate.domain.enums import Action, Scope, Status
from curate.domain.labelling import agreed
from curate.domain.ledger import Ledger
from curate.domain.resolve import resolve
from curate.domain.tables import among, column, follow, mapped

SUPPLIED = "names and sheets"  # The rater of the values that came with the files.
_COLUMNS = ["item", "who", "value", "blind"]


def _supplied(ledger: Ledger, label: str, unit: str) -> pd.Series:
    """By item, where its photos agree."""
    log = ledger.log
    samples = resolve(replace(ledger, decisions=log[log["field"] != label]))[0]
    kept = samples[samples["status"] == Status.KEPT]
    return agreed(column(kept, label), kept[unit])


def of(ledger: Ledger, samples: pd.DataFrame, label: str) -> tuple[str, pd.DataFrame]:
    """The column that names the items, and a row for each `item` and `who`, with their `value` and
    whether they were `blind`. Only items with two raters or more are there.

    A person's blind opinion counts, or else the first value that they set: a later one may follow a
    colleague's. Supplied values count only beside an opinion, since people set those that they
    disagree with."""
    log, kept = ledger.log, samples[samples["status"] == Status.KEPT]
    settling = log.loc[log["finding"].str.contains('"decision_conflict"', regex=False), "step_id"]
    opinions = log[(log["action"] == Action.OPINION) & (log["field"] == label)]
    overruled = ledger.decisions[among(ledger.decisions["step_id"], log["overruled"].str[:16])]
    decided = setting(pd.concat([log, overruled]).sort_index(), label).dropna(subset="new")
    rows = pd.concat([opinions.iloc[::-1], decided[~among(decided["step_id"], settling)]])
    rows = rows.assign(value=rows["new"], blind=rows["action"] == Action.OPINION)

    person = follow(rows["subject_id"], ledger.merges)
    if (rows["scope"] == Scope.PERSON).all():
        unit, rows = "subject_id", rows.assign(item=person)
    else:
        unit = "photograph_id"
        theirs = kept[["subject_id", unit]].dropna().set_axis(["person", "their"], axis=1)
        rows = rows.assign(person=person).merge(theirs, how="left")
        own = mapped(rows["sample_id"], samples[unit].set_axis(samples["id"]))
        rows = rows.assign(item=own.fillna(rows["their"]))
    rows = rows.loc[among(rows["item"], kept[unit]), _COLUMNS].drop_duplicates(["item", "who"])

    if len(items := rows.loc[rows["blind"], "item"].drop_duplicates()):
        values = mapped(items, _supplied(ledger, label, unit))
        rows = pd.concat(
            [pd.DataFrame({"item": items, "who": SUPPLIED, "value": values, "blind": False}), rows]
        )
    rows = rows.dropna(subset="value")
    return unit, rows[rows["item"].duplicated(keep=False)].reset_index(drop=True)


def labels(log: pd.DataFrame) -> list[str]:
    """Those that more than one rater may have given."""
    sets = log[(log["action"] == Action.SET) & ~log["field"].isin(["subject", "status", "face"])]
    raters = sets.groupby("field")["who"].nunique()
    return sorted({*raters.index[raters > 1], *log.loc[log["action"] == Action.OPINION, "field"]})
