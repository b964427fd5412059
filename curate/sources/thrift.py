"""A reader for Thrift's compact protocol, in which Parquet stores its footer and page headers."""

from typing import IO, Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _MAP, STRUCT = range(1, 13)
_INTEGER_BITS = {I16: 16, I32: 32, I64: 64}
_MAX_DEPTH = 16
_LONG_LIST = 15

# By field id and type, since Thrift skips a field of an unexpected type.
Struct = dict[tuple[int, int], Any]


class ThriftReader:
    """Reads integers, lists and structs from `source`, and skips strings.

    Its methods raise `ValueError` on invalid data, and after `max_structs` structs.
    """

    def __init__(self, source: IO[bytes], max_structs: int) -> None:
        self._source, self._max_structs = source, max_structs
        self._struct_count = 0

    def _read_byte(self) -> int:
        if not (data := self._source.read(1)):
            raise ValueError("a header is truncated")
        return data[0]

    def _read_varint(self, bit_count: int) -> int:
        value = 0
        for shift in range(0, bit_count, 7):
            value |= ((byte := self._read_byte()) & 0x7F) << shift
            if byte < 0x80 and not value >> bit_count:
                return value
        raise ValueError(f"an integer has more than {bit_count} bits")

    def _read_value(self, value_type: int, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError(f"a header is nested more than {_MAX_DEPTH} levels")
        if value_type in _INTEGER_BITS:
            zigzag = self._read_varint(_INTEGER_BITS[value_type])
            return (zigzag >> 1) ^ -(zigzag & 1)
        if value_type == STRUCT:
            return self.read_struct(depth + 1)
        if value_type in (LIST, SET):
            count, item_type = divmod(self._read_byte(), 16)
            count = self._read_varint(31) if count == _LONG_LIST else count
            return [self._read_value(item_type, depth + 1) for _ in range(count)]
        if value_type in (TRUE, FALSE, BYTE):
            return self._read_byte()
        if value_type == DOUBLE:
            return [self._read_byte() for _ in range(8)]
        if value_type != BINARY:
            raise ValueError(f"a header has a value of the unknown type {value_type}")
        self._source.seek(self._read_varint(31), 1)
        return None

    def read_struct(self, depth: int = 0) -> Struct:
        self._struct_count += 1
        if self._struct_count > self._max_structs:
            raise ValueError(f"a header is over the limit of {self._max_structs:,} entries")
        fields: Struct = {}
        field_id = 0
        while header := self._read_byte():
            delta, field_type = divmod(header, 16)
            field_id = field_id + delta if delta else self._read_value(I16, depth)
            if not 0 < field_id < 1 << 15 or (field_id, field_type) in fields:
                raise ValueError(f"a header has the invalid or repeated field {field_id}")
            if field_type not in (TRUE, FALSE):  # The type of a Boolean field is its value.
                fields[field_id, field_type] = self._read_value(field_type, depth)
        return fields
