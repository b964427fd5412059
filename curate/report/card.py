"""The dataset card of an export. What the user did not state, it does not state either."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from curate.report import hub, overlap, summary
from curate.splits import balance, make
from curate.splits.stored import Split
from curate.words import counted

MAX_LISTED_LEAKS = 20


def _as_text(value: object) -> str:
    return re.sub(r"([\\`*\[\]<>|#&~$])", r"\\\1", " ".join(str(value).split()))


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("curate.report"),
        finalize=_as_text,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["counted"] = counted
    return environment.get_template(name)


def _describe_leaks(split: Split, is_anonymised: bool) -> list[str]:
    """Return one line per known leak of a release, or without names and paths one per kind of leak."""
    if not split.release_leaks:
        return []
    if is_anonymised:
        kinds = Counter(leak["kind"] for leak in split.audit()["leaks"])
        return [f"{kind}: {count:,}" for kind, count in kinds.items()]
    omitted_count = len(split.release_leaks) - MAX_LISTED_LEAKS
    summary_lines = [f"{omitted_count:,} more."] if omitted_count > 0 else []
    return split.release_leaks[:MAX_LISTED_LEAKS] + summary_lines


def write(
    folder: Path, split: Split, labels: list[str], about: dict[str, str], how: dict[str, Any]
) -> None:
    """`labels` are the exported columns, and `how` has the export's options and the models."""
    rows, sides = split.rows, list(split.recipe.shares)
    samples = split.snapshot.samples
    shown = [name for name in balance.few_valued(rows) if name in labels]
    # A reason that a person typed may name somebody.
    dropped = samples.loc[(samples["status"] == "dropped") & (not how["anonymise"]), "reason"]
    current = split.snapshot.current or split.snapshot
    has_references = (current.samples["status"] == "reference").any()
    text = _template("card.md").render(
        about=about,
        how=how,
        agreement=[own for own in how["agreement"] if own["label"] in labels],
        split=split,
        sides=make.sizes(rows, sides),
        balance=balance.achieved(rows, sides, shown),
        whole=summary.summarise(split.snapshot),
        dropped=dict(list(summary.counts(dropped).items())[:10]),
        overlap=overlap.summarise(current) if has_references else None,
        leaks=_describe_leaks(split, how["anonymise"]),
        minors=summary.minors(rows),
        provisional=rows.loc[rows["provisional"].fillna(False), "subject_id"].nunique(),
        faceless=int(rows["box_w"].isna().sum()),
        with_consent=int(rows.reindex(columns=["consent"])["consent"].notna().sum()),
    )
    front = hub.front_matter(about, how["format"], sides, len(rows))
    (folder / "README.md").write_text(f"{front}\n{text}\n", encoding="utf-8")


def write_rebuilt(folder: Path, sides: dict[str, dict[str, int]]) -> None:
    (folder / "README.md").write_text(_template("rebuilt.md").render(sides=sides), encoding="utf-8")
