"""JSON by value: the order of keys, spacing, escapes and the spelling of numbers make no difference."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import Any

import msgspec

from ringcrawl.node.plugins.recrawl.diff import blocks

_ABSENT = object()
_encode = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


def _number(text: str) -> int | float | Decimal:
    """A float only where that loses no digit."""
    exact, near = Decimal(text), float(text)
    if near.is_integer() and exact == exact.to_integral_value():
        return int(exact)
    return near if Decimal(repr(near)) == exact else exact


_decoder = msgspec.json.Decoder(float_hook=_number)


def value_of(text: str) -> list[Any] | dict[str, Any] | None:
    """The array or object that the text is, if any. JSON Lines give an array."""
    if (text := text.lstrip("\ufeff \t\r\n")).startswith(("{", "[")):
        for decode in (_decoder.decode, _decoder.decode_lines):
            try:
                return decode(text)
            except (ValueError, ArithmeticError, RecursionError):
                continue
    return None


def canonical(value: object) -> str:
    return _encode(value).decode()


def edits(old: object, new: object, path: str = "$") -> Iterator[str]:
    """A line for each value that went, and one for each that came, with its JSONPath."""
    stack = [(path, old, path, new)]
    while stack:
        old_path, old, path, new = stack.pop()
        if isinstance(old, dict) and isinstance(new, dict):
            stack += [
                (old_path + _step(key), old.get(key, _ABSENT), path + _step(key), new.get(key, _ABSENT))
                for key in sorted(old.keys() | new.keys(), reverse=True)
            ]
        elif isinstance(old, list) and isinstance(new, list):
            stack += [
                (f"{old_path}[{i}]", _ABSENT if i is None else old[i], f"{path}[{j}]", _ABSENT if j is None else new[j])
                for i, j in reversed(list(_unequal(old, new)))
            ]
        elif type(old) is not type(new) or old != new:
            sides = (("-", old_path, old), ("+", path, new))
            yield from (f"{sign} {at}: {canonical(value)}" for sign, at, value in sides if value is not _ABSENT)


def _step(key: str) -> str:
    return f".{key}" if key.isidentifier() else f"[{canonical(key)}]"


def _unequal(old: list[Any], new: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """The places of the items that differ, so that one item more at the start is one edit."""
    for i, i_end, j, j_end in blocks(list(map(canonical, old)), list(map(canonical, new))):
        yield from zip_longest(range(i, i_end), range(j, j_end))
