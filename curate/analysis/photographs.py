"""From links between faces to photographs, their best copies, and the groups that splits keep together."""

import numpy as np
import pandas as pd

from curate.analysis.copies import Links
from curate.domain import groups
from curate.domain.ledger import Ledger
from curate.domain.tables import among, follow

_TIE = 0.008  # Merits closer than this do not tell the original.
Link = tuple[str, str]  # Two sample ids.
NearPair = tuple[pd.Series, pd.Series, float]  # The lesser shot, the better and their likeness.


def with_earlier(links: Links, rows: pd.DataFrame, files: pd.DataFrame) -> Links:
    """For when files could not be read to compare them: what was known of them still holds."""
    known = files[["id", "photograph_id", "photo_group", "copy_rank", "copy_match"]]
    known = known.merge(rows[["id", "node"]]).sort_values(["copy_rank", "id"])
    best, first = (
        known.groupby(key)["node"].transform("first") for key in ("photograph_id", "photo_group")
    )
    lesser, tied = (
        known[best.notna() & (best != known["node"])],
        known[first.notna() & (first != known["node"])],
    )
    copies = zip(
        best[lesser.index].astype(int), lesser["node"], lesser["copy_match"].fillna(1), strict=True
    )
    return Links(
        [*links.copies, *((a, b, match, 1.0) for a, b, match in copies)],
        links.near,
        [*links.shared, *zip(first[tied.index].astype(int), tied["node"], strict=True)],
    )


def ranked(rows: pd.DataFrame, links: Links) -> pd.DataFrame:
    """The rows, best copy first, with `photo` (shared by confirmed copies) and `copy_match`."""
    count = int(rows["node"].max()) + 1
    roots = groups.roots((a, b) for a, b, *_ in links.copies)
    matches = np.full(count, np.nan)
    for a, b, match, _ in links.copies:
        matches[[a, b]] = np.fmax(matches[[a, b]], match)
    rows = rows.assign(
        photo=[roots.get(node, node) for node in rows["node"]], copy_match=matches[rows["node"]]
    )
    merit = pd.Series(links.merits(count)[rows["node"]], index=rows.index)
    order = pd.DataFrame(
        {
            "behind": (merit.groupby(rows["photo"]).transform("max") - merit) // _TIE,
            "length": rows["path"].str.len(),  # Copies tend to gain a suffix.
            "path": rows["path"],
            "id": rows["id"],
        }
    )
    return rows.loc[order.sort_values(list(order)).index]


def _sharing(ids: pd.Series, keys: pd.Series) -> list[Link]:
    """Links between the samples that share a key."""
    shared = keys.notna() & keys.duplicated(keep=False)
    leaders = ids[shared].groupby(keys[shared]).transform("first")
    return list(zip(leaders.tolist(), ids[shared].tolist(), strict=True))


def _named_by_least(prefix: str, ids: pd.Series, joined: list[Link]) -> pd.Series:
    roots = follow(ids, groups.roots(joined))
    shared = roots.duplicated(keep=False)
    least = ids[shared].sort_values().groupby(roots[shared]).transform("first")
    return prefix + least.reindex(ids.index).fillna(ids).str[1:]


def photograph_ids(ledger: Ledger, rows: pd.DataFrame, links: Links) -> pd.Series:
    """For each file of the ledger. `rows` are those that were ranked."""
    files = ledger.files
    # An augmented variant is no copy of its original.
    family = rows["source"] + rows["family_key"]
    variant = family.notna() & (family + rows["photo"].astype("str")).duplicated()
    joined = _sharing(rows["id"], rows["photo"].mask(variant))

    # Where a person chose the face in one copy, the same subject's other copies are still copies.
    decided = rows["face_decided"]
    if decided.any():
        first_node = rows["node"].groupby(rows["sha256"]).transform("first")
        same_file = zip(first_node.tolist(), rows["node"].tolist(), strict=True)
        pictures = groups.roots([*same_file, *links.shared, *(copy[:2] for copy in links.copies)])
        filings = rows["node"].map(pictures).astype("str") + rows["subject_id"].fillna("")
        joined += _sharing(rows["id"], filings.where(among(filings, filings[decided]) & ~variant))

    # A file that cannot be compared now stays with the copies that it had.
    earlier, compared = files["photograph_id"], among(files["id"], rows.loc[rows["present"], "id"])
    first = compared & ~earlier.where(compared).duplicated()
    joined += _sharing(files["id"], earlier.where(~compared | first))
    # So do copies about which something was decided, whatever a later comparison makes of them.
    about = pd.concat([ledger.log["sample_id"], ledger.refusals["sample_id"]])
    held = among(earlier, earlier[among(files["id"], about)])
    joined += _sharing(files["id"], (earlier + files["subject_id"]).where(held))
    return _named_by_least("h", files["id"], joined)


def near_pairs(samples: pd.DataFrame, links: Links) -> list[NearPair]:
    photo = samples.drop_duplicates("node").set_index("node")["photo"]
    shots = photo.loc[[node for a, b, *_ in links.near for node in (a, b)]]
    best = samples[samples["photo"].isin(shots)].drop_duplicates("photo").set_index("photo")
    pairs = []
    for a, b, likeness, _ in links.near:
        lesser, better = sorted(
            (best.loc[photo[a]], best.loc[photo[b]]), key=lambda r: (r["quality"], r["id"])
        )
        # Veiled portraits of two people can be this alike.
        by_face = lesser["plain_face"] and better["plain_face"]
        if photo[a] != photo[b] and (by_face or lesser["subject_id"] == better["subject_id"]):
            pairs.append((lesser, better, likeness))
    return pairs


def photo_groups(
    files: pd.DataFrame, samples: pd.DataFrame, links: Links, near: list[NearPair]
) -> pd.Series:
    """For each file, an id shared with whatever shows the same moment."""
    first_at = samples["id"].groupby(samples["node"]).first()
    joined = [(first_at[a], first_at[b]) for a, b in links.shared]
    joined += [(lesser["id"], better["id"]) for lesser, better, _ in near]
    joined += _sharing(samples["id"], samples["photo"])
    usable = files["error"].isna()
    for keys in (
        files["photograph_id"],
        files["sha256"],
        (files["source"] + files["family_key"]).where(files["present"]),
    ):
        joined += _sharing(files["id"], keys.where(usable))
    return _named_by_least("g", files["id"], joined).where(usable)
