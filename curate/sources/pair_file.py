"""insightface's `.bin`: a pickle of encoded images, and of whether each two show one person.

It is read with no access to any class or function but the inert ones here, so it cannot run code.
"""

import functools
import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, ClassVar

from curate.sources.archive import Archive, Member
from curate.sources.limits import MAX_IN_MEMORY_BYTES

# A list of pairs needs none of these. Hashing a key of nested, shared tuples takes exponential time.
_FORBIDDEN_OPCODES = (
    *(pickle.DICT, pickle.EMPTY_DICT, pickle.SETITEM, pickle.SETITEMS),
    *(pickle.EMPTY_SET, pickle.ADDITEMS, pickle.FROZENSET),
    *(pickle.INST, pickle.OBJ, pickle.NEWOBJ, pickle.NEWOBJ_EX),
    *(pickle.EXT1, pickle.EXT2, pickle.EXT4),
)
_MAX_FLAG_BYTES = 16


class _Array:
    """Stands in for NumPy's arrays and types, and keeps only the bytes."""

    data: object = None

    def __setstate__(self, state: tuple[object, ...]) -> None:
        self.data = state[-1]


def _reject_opcode(_: object) -> None:
    raise pickle.UnpicklingError("it holds a dict, a set or an instance of a class")


def _load_bytearray(unpickler: Any) -> None:
    """Load it as bytes. The original allocates the declared length before it reads."""
    unpickler.append(unpickler.read(int.from_bytes(unpickler.read(8), "little")))


class _Unpickler(pickle._Unpickler):  # The one in C allocates whatever a memo's index asks for.
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = {
        **pickle._Unpickler.dispatch,
        **{opcode[0]: _reject_opcode for opcode in _FORBIDDEN_OPCODES},
        pickle.BYTEARRAY8[0]: _load_bytearray,
    }

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="bytes")
        # Cached, since a pickle can pass one memoized string any number of times.
        self._encode_text = functools.cache(lambda text: text.encode("latin-1"))

    def find_class(self, module: str, name: str) -> Any:
        """Return a new function each time, since a pickle can set attributes on it."""
        substitutes = {
            "numpy.ndarray": lambda: None,
            "numpy.dtype": lambda _code, _align, _copy: _Array(),
            "numpy.core.multiarray._reconstruct": lambda _type, _shape, _code: _Array(),
            "numpy.core.multiarray.scalar": lambda _dtype, data: data,
            "numpy.core.numeric._frombuffer": lambda data, _dtype, _shape, _order: data,
            "_codecs.encode": lambda text, _: self._encode_text(str.__str__(text)),
        }
        if substitute := substitutes.get(f"{module}.{name}".replace("._core.", ".core.")):
            return substitute
        raise pickle.UnpicklingError(f"it asks to run {module[:100]}.{name[:100]}")


def _bytes(value: object) -> bytes:
    data = value.data if isinstance(value, _Array) else value
    if not isinstance(data, bytes):
        raise TypeError("an image is not stored as a file's bytes")
    return data


def _flags(values: Any, count: int) -> list[bool]:
    if not isinstance(values, list | tuple):
        data = _bytes(values)
        width = len(data) // count
        values = [data[at : at + width] for at in range(0, len(data), width)]
    return [any(own[:_MAX_FLAG_BYTES]) if isinstance(own, bytes) else own == 1 for own in values]


@functools.lru_cache(maxsize=4)
def _loaded(path: Path, size: int, _: int) -> tuple[list[bytes], list[bool]]:
    if size > MAX_IN_MEMORY_BYTES:
        raise OSError(f"it has {size:,} bytes, over the limit of {MAX_IN_MEMORY_BYTES:,}")
    with path.open("rb") as file:
        try:
            images, flags = _Unpickler(file).load()
            if not isinstance(images, list | tuple):
                raise TypeError("it does not start with a list of images")
            images, flags = list(map(_bytes, images)), _flags(flags, len(images) // 2)
        except Exception as error:  # A pickle can fail in any way.
            raise OSError(f"it is not a list of pairs in insightface's format: {error}") from error
    if len(images) != 2 * len(flags):
        raise OSError(f"it has {len(images):,} images for {len(flags):,} pairs")
    return images, flags


class PairFile(Archive):
    endings = (".bin",)

    def pairs(self) -> tuple[list[bytes], list[bool]]:
        """Two images for each flag."""
        return _loaded(*self.version)

    def members(self, passed_over: Counter[str]) -> Iterator[Member]:
        seen: set[bytes] = set()
        for number, image in enumerate(self.pairs()[0]):
            if image not in seen:
                seen.add(image)
                yield Member(f"{number}.jpg", len(image), str(number))

    def read(self, position: str, size: int) -> bytes:
        if int(position) >= len(images := self.pairs()[0]):
            raise OSError("it is no longer in the list")
        return images[int(position)]
