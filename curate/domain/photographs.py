"""Which files are one photograph, and which copy of it is kept."""

import numpy as np
import pandas as pd

from curate.domain import groups
from curate.domain import schema as s
from curate.domain.decisions import setting
from curate.domain.enums import FindingState, Status
from curate.domain.ledger import Ledger
from curate.domain.tables import among, follow, mapped

_PAIR = ["sample_id", "other_sample_id"]


def _of_samples(pairs: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    return pairs[among(pairs["sample_id"], files.index)]


def ruled_copies(ledger: Ledger) -> pd.DataFrame:
    """The pairs in which a person left the first sample out in favour of the second."""
    rulings = setting(ledger.log, "status").dropna(subset=_PAIR)
    last = rulings.drop_duplicates("sample_id", keep="last")
    return last.loc[last["new"] == Status.DUPLICATE, _PAIR]


def _told_apart(ledger: Ledger) -> pd.DataFrame:
    rulings, settled = setting(ledger.log, "status"), ledger.settled
    kept_both = rulings[rulings["new"] == Status.KEPT].dropna(subset=_PAIR)
    rejected = settled[
        (settled["state"] == FindingState.REJECTED)
        & settled["kind"].isin(["duplicate", "one_photo_two_subjects"])
    ]
    return pd.concat([kept_both[_PAIR], rejected[_PAIR]]).drop_duplicates("sample_id")


def identify(ledger: Ledger, files: pd.DataFrame) -> pd.Series:
    """Each file's photograph: as the checks found it, unless a person said otherwise.
    `files` is indexed by id."""
    ids = files.index.to_series()
    found = files["photograph_id"].fillna("h" + ids.str[1:])
    apart = _of_samples(_told_apart(ledger), files)
    if len(apart):
        own = pd.Series([s.opaque_id("h", sample) for sample in apart["sample_id"]], dtype="str")
        first, second = (files.reindex(apart[side]).reset_index(drop=True) for side in _PAIR)
        leaving = mapped(ids, own.set_axis(apart["sample_id"]))
        # With a file go its own copies: those under its name, or else those with its bytes.
        for trait in ("subject_id", "sha256"):
            differs = first[trait] != second[trait]
            keys = first["photograph_id"][differs] + first[trait][differs]
            leaving = leaving.fillna(mapped(found + files[trait], own[differs].set_axis(keys)))
        found = leaving.fillna(found)
    joined = ruled_copies(ledger)
    links = pd.DataFrame({side: mapped(joined[side], found) for side in _PAIR}).dropna()
    return follow(found, groups.roots(zip(links[_PAIR[1]], links[_PAIR[0]], strict=True)))


def kept_copies(ledger: Ledger, candidates: pd.DataFrame, chosen_in: np.ndarray) -> pd.Series:
    """For each lesser copy among the candidates, the id of the copy that is kept in its place.

    Each subject keeps one copy of a photograph. `chosen_in` is the clock at which a person last
    kept each candidate, or 0.
    """
    several = candidates["photograph_id"].duplicated(keep=False).to_numpy()
    rows = candidates.loc[several, ["photograph_id", "subject_id", "provisional", "copy_rank"]]
    rulings = setting(ledger.log, "status").drop_duplicates("sample_id", keep="last")
    rows = rows.assign(
        ruled_out=among(rows.index, rulings.loc[rulings["new"] == Status.DUPLICATE, "sample_id"]),
        unnamed=rows["subject_id"].isna() | rows["provisional"].fillna(False),
        chosen=-chosen_in[several],
        face_undecided=~among(rows.index, setting(ledger.log, "face")["sample_id"]),
    )
    order = ["ruled_out", "unnamed", "chosen", "face_undecided", "copy_rank", "id"]
    rows = rows.sort_values(order)
    ids, photograph = rows.index.to_series(), rows["photograph_id"]
    filing = (photograph + rows["subject_id"]).mask(rows["unnamed"])
    under_its_name = mapped(filing, ids.set_axis(filing.mask(rows["ruled_out"])))
    kept = under_its_name.fillna(mapped(photograph, ids.set_axis(photograph)))
    return kept[kept != ids]
