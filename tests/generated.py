"""The files that are written from the source. `make generate` brings them up to date."""

import inspect
import json
import re
from typing import get_args, get_type_hints, is_typeddict

import typer.main

from curate import Dataset
from curate.cli import app
from curate.domain import schema
from curate.naming.scheme import built_in
from tests.weights import ROOT

_NOTICE = "`make generate` writes this page from {}.\n"


def _schemes():
    parts = [
        "# Naming schemes\n",
        _NOTICE.format("the schemes' TOML files"),
        "[Names and labels](naming.md) says how one is chosen, and how to add your own.\n",
    ]
    for scheme in built_in().values():
        parts += [
            f"## `{scheme.name}`\n",
            f"{scheme.about}: `{scheme.layout}`. {scheme.notes}".strip() + "\n",
        ]
        parts += [
            f"- `{path}`: {', '.join(f'{k} {v}' for k, v in labels.items()) or 'no labels'}"
            for path, labels in scheme.examples.items()
        ]
        parts.append("")
    return "\n".join(parts)


def _commands(command, name):
    if hasattr(command, "commands"):
        for word, own in command.commands.items():
            yield from _commands(own, f"{name} {word}")
        return
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield f"## `{' '.join([name, *(p.metavar for p in arguments)])}`\n\n{inspect.cleandoc(command.help)}\n"
    for p in command.params:
        spelled = (
            p.metavar
            if p in arguments
            else " ".join(filter(None, ["/".join(p.opts + p.secondary_opts), p.metavar]))
        )
        if p.name not in ("manifests", "json"):
            yield f"- `{spelled}`: {p.help}"
    yield ""


def _cli():
    shared = (
        "Every command takes `--manifests DIR` (default: `CURATE_MANIFESTS`, or `./manifests`). "
        "All but `review` take `--json`, "
        "and then print one JSON document on stdout, with scores as fractions. "
        "Progress goes to stderr.\n\n"
        "Exit codes: 0 done; 1 `audit` or `verify` found a fault; 2 bad input; "
        "3 `audit` could not run a check; 130 interrupted.\n"
    )
    return "\n".join(
        [
            "# Commands\n",
            _NOTICE.format("the commands' help"),
            shared,
            *_commands(typer.main.get_command(app), "curate"),
        ]
    )


def _result_types(kind):
    """The result types in an annotation, and in their fields."""
    parts = get_type_hints(kind).values() if is_typeddict(kind) else get_args(kind)
    return [
        *([kind] if is_typeddict(kind) else []),
        *(own for part in parts for own in _result_types(part)),
    ]


def _fields(kind):
    yield f"### {kind.__name__}\n"
    if kind.__doc__:
        yield f"{kind.__doc__}\n"
    yield "| Key | Holds |\n|---|---|"
    for name, hint in get_type_hints(kind, include_extras=True).items():
        about = (hint if hasattr(hint, "__metadata__") else get_args(hint)[0]).__metadata__[0]
        inner = _result_types(hint)[:1]
        yield f"| `{name}` | {about}{''.join(f' See {_link(own)}.' for own in inner)} |"
    yield ""


def _link(kind):
    return f"[{kind.__name__}](#{kind.__name__.lower()})"


def _python():
    parts = [
        "# Python reference\n",
        _NOTICE.format("the docstrings and the result types"),
        "[Using curate from Python](python.md) has examples. The options mean what those of "
        "[the commands](cli.md) do.\n",
        "## Methods of `curate.Dataset`\n",
    ]
    kinds = []
    for name, member in vars(Dataset).items():
        if name.startswith("_"):
            continue
        call, returned = "", []
        if not isinstance(member, property):
            signature = inspect.signature(member)
            plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
            call, given = str(inspect.Signature(plain[1:])), signature.return_annotation
            returned = list(filter(is_typeddict, (given, *get_args(given))))
            kinds += _result_types(given)
        told = f" Returns {' or '.join(map(_link, returned))}." if returned else ""
        about = re.sub(r"\s+", " ", member.__doc__).strip()
        parts.append(f"- `{name}{call}`\n\n  {about}{told}\n")
    parts += ["## Results\n", "Each is a plain dict. The types are in `curate.results`.\n"]
    return "\n".join([*parts, *(line for kind in dict.fromkeys(kinds) for line in _fields(kind))])


def files():
    tables = {
        f"schemas/{name}.json": json.dumps(schema.describe(name), indent=1) + "\n"
        for name in schema.PUBLISHED
    }
    return {
        **tables,
        "docs/schemes.md": _schemes(),
        "docs/cli.md": _cli(),
        "docs/python-reference.md": _python(),
    }


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).write_text(text, "utf-8")
