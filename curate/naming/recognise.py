"""Which scheme a folder follows."""

from collections import Counter

from curate.errors import CurateError, either, option
from curate.naming.layout import OCCASION, Layout
from curate.naming.scheme import Labels, Scheme, built_in

_GLANCE = 400  # Paths that rule most schemes out before the rest are read.


def _share(scheme: Scheme, paths: list[str]) -> float:
    glance = paths[:: max(1, len(paths) // _GLANCE)]
    if not paths or sum(map(scheme.recognises, glance)) < 0.2 * len(glance):
        return 0.0
    return sum(map(scheme.recognises, paths)) / len(paths)


def _two_readings(path: str, readings: dict[str, Labels]) -> CurateError:
    lines = [
        f"  {option}: {', '.join(f'{name}={value}' for name, value in labels.items())}"
        for option, labels in readings.items()
    ]
    return CurateError(
        "\n".join(
            [
                f"The names can be read in two ways. For {path}:",
                *lines,
                "Add the option that is right.",
            ]
        )
    )


def _general(layout: Layout) -> Scheme:
    """`folders` or `flat`."""
    parts = [path.split("/")[:-1] for path in layout.unwrapped()]
    filed = [folders for folders in parts if folders]
    if 2 * len(filed) < len(parts) or len({folders[0] for folders in filed}) < 2:
        return built_in()["flat"]
    # `male/Alice/1.jpg` and `Alice/holiday/1.jpg` have one shape, unless the inner name is a date
    # or the like.
    inner = [
        f
        for f in filed
        if len(f) > 1 and not OCCASION.fullmatch(f[1]) and f[1] not in (f[0], *layout.holders)
    ]
    tops = Counter(folders[0] for folders in filed)
    nested = Counter(folders[0] for folders in inner)
    grouping = sum(count for top, count in nested.items() if count == tops[top])
    if 3 * grouping > len(filed):
        example = next(f for f in inner if nested[f[0]] == tops[f[0]])
        raise _two_readings(
            layout.paths[parts.index(example)],
            {
                option("scheme", "folders"): {"subject": example[0]},
                either("--pattern '{group}/{subject}/{*}'", "`pattern='{group}/{subject}/{*}'`"): {
                    "group": example[-2],
                    "subject": example[-1],
                },
            },
        )
    return built_in()["folders"]


def _richer(a: Scheme, b: Scheme, layout: Layout) -> Scheme:
    """Of two schemes that fit, the one that reads more. Where they contradict, stop."""
    lead = 0
    for path, for_a, for_b in zip(layout.paths, a.paths(layout), b.paths(layout), strict=True):
        ours, theirs = a.read(for_a) or {}, b.read(for_b) or {}
        if (
            ours
            and theirs
            and not (ours.items() <= theirs.items() or theirs.items() <= ours.items())
        ):
            raise _two_readings(
                path, {option("scheme", a.name): ours, option("scheme", b.name): theirs}
            )
        lead += len(ours) - len(theirs)
    return a if lead >= 0 else b


def recognise(layout: Layout) -> Scheme:
    """A named scheme that fits most of the folder, else a general one."""
    best = None
    candidates = [scheme for scheme in built_in().values() if not scheme.only_by_name]
    for scheme in candidates:
        if not scheme.only_if_all_fit and _share(scheme, scheme.paths(layout)) >= 0.5:
            best = _richer(best, scheme, layout) if best else scheme
    if best:
        return best
    general = _general(layout)
    for scheme in candidates:
        if (
            general.name == "folders"
            and scheme.only_if_all_fit
            and _share(scheme, scheme.paths(layout)) == 1
        ):
            return scheme
    return general
