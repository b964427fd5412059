"""schemes, models, doctor and demo."""

from pathlib import Path
from typing import Annotated

from curate.cli import options as o
from curate.cli.ingest import show_counts
from curate.cli.options import argument
from curate.cli.output import say, shown_as_json, table, then
from curate.cli.split import show_sides


def schemes(manifests: o.ManifestsDir = None, json: o.Json = False) -> None:
    """List the naming schemes."""
    from curate.dataset import installation

    result = installation.schemes()
    if not shown_as_json(json, result):
        for scheme in result["schemes"]:
            say(f"{scheme['name']:16}{scheme['about']}", f"{'':16}{scheme['layout']}")
        then("ingest DIR --dry-run", manifests, "shows how your names would be read")


def models(
    pack: Annotated[
        str | None, argument("[PACK]", "Download this pack now, or check a folder.")
    ] = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """List the model packs, or download one."""
    from curate.dataset import installation

    result = installation.models(pack)
    if not shown_as_json(json, result):
        table(
            ["pack", "ready", "what it is"],
            [
                [row["name"], "yes" if row["ready"] else "no", row["about"]]
                for row in result["packs"]
            ],
        )
        say(f"\nPacks are kept in {result['folder']}. Note that {result['licence']}.")
        then("ingest DIR --models PACK", manifests)


def doctor(manifests: o.ManifestsDir = None, json: o.Json = False) -> None:
    """Check this machine, and say how to fix what is amiss."""
    from curate.dataset import installation

    result = installation.doctor(o.dataset(manifests).path)
    if not shown_as_json(json, result):
        for check in result["checks"]:
            say(f"{'ok' if check['ok'] else '--'}  {check['name']}: {check['detail']}")
        then("demo", None)


def demo(
    folder: Annotated[Path, argument("[DIR]", "Where to put it.")] = Path("curate-demo"),
    models: o.Models = None,
    manifests: o.ManifestsDir = None,
    json: o.Json = False,
) -> None:
    """Run the whole job on a small messy set of ORL's faces."""
    from curate.dataset.demo import CREDIT, run

    manifests = manifests or folder / "manifests"
    result = run(folder, o.dataset(manifests), models)
    if shown_as_json(json, result):
        return
    say(
        f"Laid out {folder / 'raw'}, and ingested it with the models {result['ingest']['models']}.",
        CREDIT,
        "",
    )
    show_counts(result["ingest"])
    say("")
    table(["planted", "outcome"], [[row["what"], row["outcome"]] for row in result["planted"]])
    say(f"\nThe split is {result['split']['guarantee']}. It was exported to {folder / 'out'}.\n")
    show_sides(result["split"]["sides"])
    then("review", manifests)


COMMANDS = (schemes, models, doctor, demo)
