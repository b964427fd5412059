"""The folders in a path that say nothing about who is in the photo."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from curate.domain import extensions
from curate.domain.sides import side_word

Parts = tuple[str, ...]

_FILLER = re.compile(
    r"(images?|imgs?|photos?|pictures?|pics|data|(part|batch|fold)[-_ ]?\d+)", re.I
)
_HOLDER = re.compile(
    r"(face[-_ ]?)?(crop(s|ped)?|aligned|resized|processed|cleaned|faces|raw|originals?|extras?|more"
    r"|backup|unsorted|thumb(nail)?s)([-_ ]?(faces|images|photos|\d+))?",
    re.I,
)
OCCASION = re.compile(
    r"(19|20)\d\d([-_ ]?\d\d){0,2}|(session|sess|day|visit|age|cam(era)?|video|clip)[-_ ]?\d+"
    r"|front(al)?|profile|left|right|(un)?masked|young|old|neutral|smile",
    re.I,
)
_EXTENSION = re.compile(rf"(\.?jpe?g|\.(jpg\.chip\.jpg|pm|pg|{extensions.ANY}))(\.bz2)?$", re.I)


def without_extension(path: str) -> str:
    return _EXTENSION.sub("", path)


class Layout:
    """Built from all the paths, since only the whole tree shows what is a wrapper or a split."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        self._folders = [path.rpartition("/")[0] for path in paths]
        self._parts = {folder: tuple(filter(None, folder.split("/"))) for folder in self._folders}
        self._children: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for parts in self._parts.values():
            for depth, part in enumerate(parts):
                self._children[parts[:depth]].add(part)
        self._known: dict[tuple[str, ...], str | None] = {}
        self._unwrapped: dict[int, list[str]] = {}
        self.holders: set[str] = set()  # The folders of people that `unwrapped` has met.
        self._plain = {folder: self._strip(parts) for folder, parts in self._parts.items()}

    def _side(self, parts: tuple[str, ...]) -> str | None:
        """`Val` and `Test` beside `Alice` and `Bob` are people; `val` beside `train` is not."""
        if parts not in self._known:
            side = side_word(parts[-1])
            if side:
                siblings = self._children[parts[:-1]]
                sides = [own for own in map(side_word, siblings) if own]
                others, has_folders = len(siblings) - len(sides), parts in self._children
                if "train" in sides:
                    is_side = has_folders or not others or (len(sides) > 1 and others <= 2)
                else:
                    is_side = others <= has_folders
                side = side if is_side else None
            self._known[parts] = side
        return self._known[parts]

    def _strip(self, parts: tuple[str, ...]) -> tuple[tuple[str, ...], str | None]:
        sides = [self._side(parts[: depth + 1]) for depth in range(len(parts))]
        kept = [
            p for p, side in zip(parts, sides, strict=True) if not side and not _FILLER.fullmatch(p)
        ]
        return tuple(kept), next(filter(None, sides), None)

    def sides(self) -> list[str | None]:
        """The split folder that each file lies in."""
        return [self._plain[folder][1] for folder in self._folders]

    def literal(self, pattern: str) -> list[str]:
        """Each path without its split level, unless the pattern makes room for that."""
        if any(map(side_word, re.split(r"[/\\ ]", pattern))) or re.search(
            r"(^|/)\{?\*\}?/", pattern
        ):
            return list(self.paths)
        folders = {
            folder: [part for depth, part in enumerate(parts) if not self._side(parts[: depth + 1])]
            for folder, parts in self._parts.items()
        }
        return self._under(folders)

    def _under(self, folders: Mapping[str, Sequence[str]]) -> list[str]:
        return [
            "/".join((*folders[folder], path.rpartition("/")[2]))
            for folder, path in zip(self._folders, self.paths, strict=True)
        ]

    def _people_first(self, folders: Mapping[str, Parts]) -> Mapping[str, Parts]:
        """`cropped/Ann/` beside `ann/` is read as `ann/cropped/`. A folder holds people if nearly all
        its files lie in further folders, and it or they are named as such."""
        files = Counter(folders[folder][:2] for folder in self._folders)
        inner: dict[str, list[str]] = defaultdict(list)
        for parts in files:
            if len(parts) == 2:
                inner[parts[0]].append(parts[1])
        tops = sorted({parts[0] for parts in files if parts})
        spellings = {squashed(top): top for top in tops}
        holders = set()
        for top, names in inner.items():
            nested = sum(files[top, name] for name in names) >= 9 * files[top,]
            # Numbers name anything, such as the videos of the person 7 beside the person 1.
            known = [
                spellings.get(squashed(name), top) != top
                and not (name.isdecimal() and top.isdecimal())
                for name in names
            ]
            is_named = _HOLDER.fullmatch(top) and not all(map(OCCASION.fullmatch, names))
            if nested and (
                is_named or (2 * sum(known) >= len(names) and 4 * len(inner) <= len(tops) + 2)
            ):
                holders.add(top)
        self.holders |= holders

        def turned(parts: Parts) -> Parts:
            if len(parts) < 2 or parts[0] not in holders:
                return parts
            return (
                spellings.setdefault(squashed(parts[1]) or parts[1], parts[1]),
                parts[0],
                *parts[2:],
            )

        return {folder: turned(parts) for folder, parts in sorted(folders.items())}

    def unwrapped(self, meaningful: Collection[str] = ()) -> list[str]:
        """Each path without split levels, filler and wrappers. A wrapper is the only folder at its
        level, and has more of its files in folders than directly in it."""
        folders, depth = {folder: parts for folder, (parts, _) in self._plain.items()}, 0
        while len(tops := {parts[0] for parts in folders.values() if parts}) == 1:
            deeper = sum(len(folders[folder]) > 1 for folder in self._folders)
            if 2 * deeper < len(self._folders) or squashed(tops.pop()) in meaningful:
                break
            folders, depth = {folder: parts[1:] for folder, parts in folders.items()}, depth + 1
        if depth not in self._unwrapped:  # Every scheme asks.
            self._unwrapped[depth] = self._under(self._people_first(folders))
        return self._unwrapped[depth]


def squashed(text: str) -> str:
    """For looking a value up whatever its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text).lower()
