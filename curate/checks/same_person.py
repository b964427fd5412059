"""Two subjects that are one person."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from curate.analysis.analyse import Analysis
from curate.analysis.exact import NONE, Graph
from curate.analysis.faces import called
from curate.analysis.thresholds import certainty
from curate.domain import namesakes
from curate.domain.findings import Finding
from curate.domain.people import loose
from curate.domain.tables import records

NAME_BONUS = 0.08
_NEAREST = 8  # Subjects that each is compared with.
_CLEAR = 0.16  # How far a match must stand above the pair's other look-alikes.


def _words(name: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return sorted(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()))


def names_alike(a: str, b: str) -> bool:
    """Codes such as `s1` and `s11` are never alike, nor are people who share only one name."""
    if namesakes.is_code(a) or namesakes.is_code(b):
        return False
    fewer, more = sorted((_words(a), _words(b)), key=len)
    if len(fewer) > 1 and all(difflib.get_close_matches(word, more, 1, 0.8) for word in fewer):
        return True
    return difflib.SequenceMatcher(None, "".join(fewer), "".join(more)).ratio() >= 0.88


def _told_apart(*sides: pd.Series) -> list[str]:
    names = [called(side) for side in sides]
    if loose(names[0]) != loose(names[1]):
        return names
    if sides[0]["source"] != sides[1]["source"]:
        return [f"{called(side)} of {side['source']}" for side in sides]
    return [f"{called(side)} (as in {side['path']})" for side in sides]


def pairs_in(findings: Sequence[Finding], kind: str) -> set[frozenset[str]]:
    return {
        frozenset((str(finding.subject_id), str(finding.other_subject_id)))
        for finding in findings
        if finding.kind == kind
    }


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    subjects, thresholds = analysis.subjects, analysis.thresholds
    if subjects is None or thresholds is None:
        return []
    sizes = subjects.looks.groupby("subject_id")["photos"].first()
    # The likeness of these is only a photo that they share.
    explained = {
        pair
        for pair in pairs_in(earlier, "one_photo_two_subjects")
        if min(sizes.get(subject, 0) for subject in pair) <= 1
    }
    graph = Graph(
        subjects.graph.neighbours[:, :_NEAREST], subjects.graph.similarities[:, :_NEAREST]
    )
    # A centroid's cosine rises with its number of photos, for look-alikes too. Halfway to the mean
    # cosine of single photos, one threshold suits all sizes.
    length = np.sqrt(subjects.lengths)
    scores = graph.similarities * length[:, None] * length[graph.neighbours]
    crowd = np.where(graph.similarities[:, 3:] > NONE, scores[:, 3:], 0).mean(axis=1)
    findings = {}
    for a, slot in zip(*np.nonzero(scores >= thresholds.match - NAME_BONUS), strict=True):
        b, score = graph.neighbours[a, slot], float(scores[a, slot])
        ours, theirs = subjects.looks.iloc[a], subjects.looks.iloc[b]
        if (
            not (ours["is_person"] and theirs["is_person"])
            or ours["subject_id"] == theirs["subject_id"]
        ):
            continue
        alike = not (ours["provisional"] or theirs["provisional"]) and names_alike(
            called(ours), called(theirs)
        )
        threshold = max(
            thresholds.match, min((crowd[a] + crowd[b]) / 2 + _CLEAR, thresholds.match + 0.2)
        )
        threshold = max(threshold, thresholds.match_at(max(ours["age"], theirs["age"])))
        margin = score + NAME_BONUS * alike - threshold
        pair = frozenset((ours["subject_id"], theirs["subject_id"]))
        if margin < 0 or pair in explained or pair in findings:
            continue
        # The subject with a name, then with more photos, is the one that stays.
        (ours, _), (theirs, _) = sorted(
            ((ours, a), (theirs, b)),
            key=lambda side: (not side[0]["provisional"], side[0]["photos"], -side[1]),
        )
        findings[pair] = Finding(
            "same_person",
            certainty(margin, 0.08),
            f"The faces of {' and '.join(_told_apart(ours, theirs))} match at {score:.2f}, where different "
            f"people stay under {threshold:.2f}."
            + (" Their names are alike too." if alike and called(ours) != called(theirs) else ""),
            ours["id"],
            theirs["id"],
            ours["subject_id"],
            theirs["subject_id"],
        )
    return list(findings.values())


def find_namesakes(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    """Where faces cannot tell, somebody who refused consent may be back under their name in another source."""
    rows = analysis.samples.dropna(subset=["subject_key", "subject_id"])
    rows = rows[rows["subject_key"].isin(rows.loc[rows["is_on_watchlist"], "subject_key"])]
    people = (
        rows.groupby("subject_id")
        .agg(
            **{name: (name, "first") for name in ("id", "subject", "subject_key", "source")},
            is_on_watchlist=("is_on_watchlist", "any"),
            recognised=("recognised", "any"),
        )
        .reset_index()
    )
    pairs = people[~people["is_on_watchlist"]].merge(
        people[people["is_on_watchlist"]], on="subject_key", suffixes=("", "_refusing")
    )
    pairs = pairs[pairs["source"] != pairs["source_refusing"]]
    return [
        Finding(
            "same_person",
            0.5,
            f"{pair['subject']} of {pair['source']} has the name of somebody in {pair['source_refusing']} "
            "who refused consent, and their faces could not be compared.",
            pair["id"],
            pair["id_refusing"],
            pair["subject_id"],
            pair["subject_id_refusing"],
        )
        for pair in records(pairs[~(pairs["recognised"] & pairs["recognised_refusing"])])
    ]


def find_in_two_batches(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    """One name in two sources is in doubt even where the faces do not match, as across many years."""
    rows = analysis.samples
    asked, seen = pairs_in(earlier, "same_person"), set(rows.loc[rows["recognised"], "subject_id"])
    pairs = namesakes.pairs(rows[rows["counts"] | rows["refused"]])
    findings = []
    for pair in records(pairs[pairs["source"] > pairs["source_other"]]):
        people = pair["subject_id"], pair["subject_id_other"]
        if frozenset(people) in asked or namesakes.is_code(pair["subject"]):
            continue
        asked.add(frozenset(people))
        compared = seen.issuperset(people)
        findings.append(
            Finding(
                "same_person",
                0.3 if compared else 0.5,
                f"{pair['subject']} of {pair['source']} and {pair['subject_other']} of {pair['source_other']} "
                f"have one name, and their faces {'do not clearly match' if compared else 'could not be compared'}.",
                pair["id"],
                pair["id_other"],
                *people,
            )
        )
    return findings
