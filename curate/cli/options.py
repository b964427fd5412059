"""Options that several commands share."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from curate.errors import CurateError

if TYPE_CHECKING:
    from curate.dataset import Dataset


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep only the last of an option that is given twice."""
        for param, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not param.multiple and not getattr(param, "is_flag", False):
                raise CurateError(
                    f"{param.opts[0]} is given {times} times, and takes one value. "
                    "Run the command once for each."
                )
        return super().parse_args(ctx, args)


class _Group(typer.Typer):
    def command(self, name: str | None = None, **settings: Any) -> Any:
        return super().command(name, cls=_Command, **settings)


def group(about: str) -> typer.Typer:
    # Plain help keeps `curate --help` quick, and a traceback free of people's names.
    return _Group(
        help=about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def option(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about)


def flag(name: str, about: str) -> Any:
    return typer.Option(name, help=about)


def argument(metavar: str, about: str) -> Any:
    return typer.Argument(metavar=metavar, help=about)


ManifestsDir = Annotated[
    Path | None, option("DIR", "The dataset's folder. Default: CURATE_MANIFESTS, or ./manifests.")
]
Json = Annotated[bool, flag("--json", "Print one JSON document and nothing else.")]
Scheme = Annotated[
    str | None, option("NAME", "A naming scheme from `curate schemes`, a .toml file, or auto.")
]
Pattern = Annotated[
    list[str] | None,
    option("P", "Your own naming, such as '{country}/{subject}/{age}_{*}.jpg'. May repeat."),
]
Labels = Annotated[
    list[Path] | None, option("SHEET", "A CSV, TSV, xlsx or Parquet file of labels. May repeat.")
]
Encoding = Annotated[
    str | None, option("NAME", "Of a CSV file that is not in UTF, such as cp1250. Default: cp1252.")
]
Models = Annotated[
    str | None,
    option(
        "PACK", "buffalo_sc, buffalo_l, basic or a folder. Default: CURATE_MODELS, or buffalo_sc."
    ),
]
Scheduler = Annotated[str | None, option("ADDR", "Run on this Dask cluster.")]
Workers = Annotated[
    int | None,
    option("N", "Processes to use. Default: one for each core, as far as memory allows."),
]
Where = Annotated[
    str | None, option("EXPR", 'Only these samples, such as "age >= 18 and country = Ghana".')
]
SplitName = Annotated[str, option("NAME", "The split to use.")]
Release = Annotated[str | None, option("NAME", "Use this release, not today's dataset.")]
Seed = Annotated[int | None, option("N", "Seed of the random choices. Default: 0.")]
Kind = Annotated[str | None, option("K", "Only findings of this kind.")]
MinScore = Annotated[float | None, option("X", "Only findings with at least this score, 0 to 1.")]
Crop = Annotated[str | None, option("C", "none, face, aligned, centre, eyes or mouth.")]
Size = Annotated[int | None, option("N", "Pixels across the crop.")]
Limit = Annotated[int, option("N", "Rows to print; 0 for all. --json prints all.")]
Port = Annotated[int | None, option("N", "Port on loopback. Default: the first free from 5151.")]
NoBrowser = Annotated[bool, flag("--no-browser", "Print the address and open no browser.")]


def dataset(manifests: Path | None) -> "Dataset":
    from curate.dataset import Dataset

    return Dataset(manifests, progress=True)


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
