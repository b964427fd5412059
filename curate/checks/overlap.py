"""People and photos that are in a reference too."""

from collections.abc import Iterator, Sequence

from curate.analysis.analyse import Analysis
from curate.analysis.faces import called
from curate.analysis.references import Overlap
from curate.analysis.thresholds import certainty
from curate.domain.findings import Finding, as_groups
from curate.domain.kinds.shared_photo import COPY, FACE
from curate.domain.row import Row
from curate.domain.tables import records


def _other(pair: Row) -> str:
    return f"{pair['other_subject'] or pair['other_path']} of {pair['other_source']}"


def _people(overlap: Overlap) -> Iterator[Finding]:
    """Somebody who has a match needs no near miss, and nobody needs two."""
    pairs = overlap.people.sort_values(["cosine", "other_id"], ascending=False)
    pairs = pairs[(pairs["cosine"] >= overlap.threshold) | ~pairs["subject_id"].duplicated()]
    keys = ["subject_id", "other_subject_id"]
    unnamed = pairs[pairs["other_subject_id"].isna()].groupby("subject_id")["other_id"].unique()
    for pair in records(pairs.drop_duplicates(keys)):
        margin = pair["cosine"] - overlap.threshold
        yield Finding(
            "shared_person",
            certainty(margin, 0.04) if margin >= 0 else min(0.499, certainty(margin, 0.04)),
            f"The faces of {called(pair)} and {_other(pair)} match at {pair['cosine']:.2f}, where "
            f"different people stay under {overlap.threshold:.2f}."
            + (" That is a near miss." if margin < 0 else ""),
            pair["id"],
            pair["other_id"],
            pair["subject_id"],
            pair["other_subject_id"],
            field="reference",
            value=overlap.reference,
            groups=None if pair["other_subject_id"] else as_groups([unnamed[pair["subject_id"]]]),
        )


def _photos(overlap: Overlap) -> Iterator[Finding]:
    def finding(pair: Row, field: str, score: float, reason: str) -> Finding:
        ids = pair["id"], pair["other_id"], pair["subject_id"], pair["other_subject_id"]
        return Finding("shared_photo", score, reason, *ids, field=field, value=overlap.reference)

    for pair in records(overlap.copies):
        reason = f"It is the same photograph as {pair['other_path']} of {overlap.reference}."
        yield finding(pair, COPY, pair["match"], reason)
    for pair in records(overlap.faces):
        reason = (
            f"It is filed under {called(pair)}, and matches {_other(pair)} at {pair['cosine']:.2f}."
        )
        yield finding(pair, FACE, certainty(pair["cosine"] - overlap.threshold, 0.06), reason)


def find(analysis: Analysis, earlier: Sequence[Finding]) -> list[Finding]:
    return [found for own in analysis.overlaps for found in (*_people(own), *_photos(own))]
