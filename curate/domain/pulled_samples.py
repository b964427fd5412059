"""Samples that only another copy has, and that its pulled decisions or refusals are about.

They are stored as missing files of a placeholder source. A later ingest recognizes them by content,
under any source name, and so inherits their decisions. Different photos at the same paths get other
ids.
"""

import pandas as pd

from curate.domain import consent, tables
from curate.domain import schema as s
from curate.domain.findings import members
from curate.domain.ledger import Ledger
from curate.domain.tables import among, mapped

PULLED_SOURCE = "(pulled)"
_OMITTED_COLUMNS = {*s.LABELS, "own_labels", "disk_path", "file_time", "photo_group"} - {"age"}


def exclude_pulled(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows whose `source` is one of this copy's."""
    return rows[rows["source"] != PULLED_SOURCE]


def is_referenced(files: pd.DataFrame, ledger: Ledger) -> pd.Series:
    """Return whether an active decision or a refusal in `ledger` is about each file or its subject."""
    log, settled, refusals = ledger.log, ledger.settled, ledger.refusals
    sample_ids = pd.concat(
        [
            log["sample_id"],
            log["other_sample_id"],
            refusals["sample_id"],
            settled["other_sample_id"],
            members(settled),
        ]
    )
    subject_ids = pd.concat(
        [
            log["subject_id"],
            log["other_subject_id"],
            refusals["subject_id"],
            settled["other_subject_id"],
        ]
    )
    is_about_sample = among(files["id"], sample_ids)
    subject_ids = pd.concat([subject_ids, files.loc[is_about_sample, "subject_id"]])
    return pd.Series(is_about_sample | among(files["subject_id"], subject_ids), files.index)


def select_pulled_files(
    local: Ledger, remote: Ledger, remote_samples: pd.DataFrame
) -> pd.DataFrame:
    """Return the rows to add to `local.files`.

    Args:
        local: This copy's ledger.
        remote: The other copy's ledger, in local ids and without the people who were forgotten here.
        remote_samples: Its resolved samples, likewise.
    """
    files = remote.files[among(remote.files["id"], remote_samples["id"])]
    is_shared = among(files["id"], local.files["id"])
    is_refused = among(files["id"], remote_samples.loc[consent.refused(remote_samples), "id"])
    is_about_sample = among(files["id"], remote.log["sample_id"])
    # A subject whom both copies have is identified by the shared samples already.
    is_new_subject = ~among(
        files["subject_id"], local.files.loc[local.files["present"], "subject_id"]
    )
    is_needed = is_refused | is_about_sample | (is_referenced(files, remote) & is_new_subject)
    pulled = files[is_needed & ~is_shared]

    # A pulled sample stays a duplicate of the shared samples that it duplicates there.
    shared = files[is_shared]
    local_photograph_ids = mapped(
        shared["id"], local.files["photograph_id"].set_axis(local.files["id"])
    )
    photograph_ids = mapped(
        pulled["photograph_id"], local_photograph_ids.set_axis(shared["photograph_id"])
    )
    least_ids = pulled["id"].groupby(pulled["photograph_id"].fillna(pulled["id"])).transform("min")
    is_relayed = pulled["source"] == PULLED_SOURCE
    pulled = pulled[[name for name in s.FILES.names if name not in _OMITTED_COLUMNS]].assign(
        source=PULLED_SOURCE,
        path=pulled["path"].where(is_relayed, pulled["source"] + "/" + pulled["path"]),
        present=False,
        photograph_id=photograph_ids.fillna("h" + least_ids.str[1:]),
    )
    return tables.conform(pulled, s.FILES)
