"""The errors that users see."""

from collections.abc import Iterable

_flags = False


class CurateError(Exception):
    """Bad input or usage. The message names the thing, the value and the fix."""


class Unreadable(CurateError):
    """A file that cannot be a sample. The message is the cause."""


class Unavailable(CurateError):
    """Something that could not be fetched from the network."""


def use_flags() -> None:
    """From now on, messages name the command line's flags, and not Python's keywords."""
    global _flags
    _flags = True


def either(in_a_command: str, in_python: str) -> str:
    """The words that suit the way in which curate is being used."""
    return in_a_command if _flags else in_python


def option(name: str, value: object = None) -> str:
    """An option as its user writes it: `--min-score 0.9`, or `min_score=0.9`."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return either(flag, f"`{name}`")
    return either(flag if value is True else f"{flag} {value}", f"`{name}={value!r}`")


def unknown(thing: str, value: object, known: Iterable[object]) -> CurateError:
    """The error for a value that is not among the choices."""
    choices = ", ".join(map(str, known))
    instead = f". Choose from: {choices}" if choices else ", nor any other yet"
    return CurateError(f"There is no {thing} {value!r}{instead}.")


def needs_extra(what: str, extra: str) -> CurateError:
    return CurateError(
        f"{what} needs the `{extra}` extra. In curate's folder, run: pip install '.[{extra}]'"
    )
