"""Thrift's compact protocol, in which Parquet describes its content. Polars does not show it."""

from io import BytesIO
from typing import Any

TRUE, FALSE, BYTE, DOUBLE, BINARY, LIST, SET, STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
INTEGERS = (4, 5, 6)


class Struct(dict[int, Any]):
    """Values by field number. A list is the kind of its items, and the items."""

    def __init__(self) -> None:
        self.kinds: dict[int, int] = {}


def read_struct(file: BytesIO) -> Struct:
    fields, number = Struct(), 0
    while header := file.read(1)[0]:
        number = number + (header >> 4) if header >> 4 else _read(file, 4)
        kind = fields.kinds[number] = header & 15
        fields[number] = None if kind in (TRUE, FALSE) else _read(file, kind)
    return fields


def _read(file: BytesIO, kind: int) -> Any:
    if kind in INTEGERS:
        zigzag = _read_unsigned(file)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == STRUCT:
        return read_struct(file)
    if kind == BINARY:
        return file.read(_read_unsigned(file))
    if kind in (LIST, SET):
        header = file.read(1)[0]
        count = header >> 4 if header >> 4 < 15 else _read_unsigned(file)
        return header & 15, [_read(file, header & 15) for _ in range(count)]
    if kind in (TRUE, FALSE, BYTE, DOUBLE) and (value := file.read(8 if kind == DOUBLE else 1)):
        return value
    raise ValueError("its description is unreadable")


def _read_unsigned(file: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value


def written(value: Any, kind: int = STRUCT) -> bytes:
    if kind in INTEGERS:
        return _unsigned(value << 1 if value >= 0 else ~(value << 1))
    if kind == BINARY:
        return _unsigned(len(value)) + bytes(value)
    if kind in (LIST, SET):
        inner, items = value
        start = bytes([0xF0 | inner]) + _unsigned(len(items))
        return start + b"".join(written(item, inner) for item in items)
    if kind == STRUCT:
        fields = [
            bytes([value.kinds[number]]) + written(number, 4) + written(field, value.kinds[number])
            for number, field in value.items()
        ]
        return b"".join(fields) + b"\0"
    return bytes(value or b"")


def _unsigned(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _unsigned(value >> 7)
