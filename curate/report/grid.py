"""A preset's runs as its paper prints them: classifier by reduction."""

from collections.abc import Iterator, Sequence

from curate.report.scores import CLEANED, TITLES, Run, Table, as_table, cleaned, percent
from curate.words import counted


def grids(runs: Sequence[Run]) -> Iterator[tuple[str, Table]]:
    """A title and a table for identity, and for each label. Protocols lie one below the other."""
    tables: dict[str, dict[tuple[str, str], dict[str, dict[str, object]]]] = {}
    for run in runs:
        recipe, title = (
            run["recipe"],
            f"{run['column'] or run['task']}: {TITLES[run['task']]['accuracy']}",
        )
        features = run["method"].partition("]")[0] + "]" if recipe["features"] else run["method"]
        features += f", {counted(recipe['augment'], 'variant')}" if recipe["augment"] else ""
        rows = tables.setdefault(title, {}).setdefault((features, recipe["classifier"]), {})
        cells = {
            run["split"]: percent(run, "accuracy", True),
            "naive": percent(run.get("naive", {}), "accuracy"),
        }
        for split, cell in cells.items():
            if cell:
                row = rows.setdefault(split, {CLEANED: cleaned(run)})
                row.setdefault(recipe["reduce"] or "no reduction", cell)
    for title, methods in tables.items():
        lines: list[dict[str, object]] = [
            {"features": features, "classifier": classifier, "split": split, **rows[split]}
            for (features, classifier), rows in methods.items()
            for split in sorted(rows, key="naive".__eq__)
        ]
        columns = sorted({name: None for line in lines for name in line}, key=CLEANED.__eq__)
        yield title, as_table([{name: line.get(name) for name in columns} for line in lines])
