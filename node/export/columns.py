"""The types of a table's columns, and how they are inferred from items."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import msgspec


class Type(Enum):
    TEXT = auto()
    INTEGER = auto()
    REAL = auto()
    BOOLEAN = auto()
    TIME = auto()  # ISO 8601 in a row
    JSON = auto()  # any value, for a format to keep as well as it can


@dataclass(frozen=True)
class ListOf:
    member: "Kind"


Kind = Type | ListOf | dict[str, "Kind"]  # the last is that of objects
Columns = dict[str, Kind]
Row = list[Any]
TEXTS = ListOf(Type.TEXT)

_DEEPEST = 8
_MOST_FIELDS = 200  # of an object; with more, its keys are data


class Inference:
    """Finds the narrowest kind that holds all the values that it is shown, each exactly."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self._types: set[type] = set()
        self._bits = 0  # of the largest integer
        self._inner: dict[str, Inference] = {}  # by an object's keys; a list's members are under ""

    def add(self, value: Any) -> None:
        if value is None or object in self._types:
            return
        self._types.add(kind := type(value))
        if kind is int:
            self._bits = max(self._bits, (value if value >= 0 else ~value).bit_length())
        elif kind in (dict, list):
            for key, member in value.items() if kind is dict else (("", member) for member in value):
                if key not in self._inner:
                    if self._depth == _DEEPEST or len(self._inner) == _MOST_FIELDS:
                        self._types, self._inner = {object}, {}
                        return
                    self._inner[key] = Inference(self._depth + 1)
                self._inner[key].add(member)

    @property
    def kind(self) -> Kind:
        types, inner = self._types, self._inner
        if types <= {str}:
            return Type.TEXT
        if types == {bool}:
            return Type.BOOLEAN
        if types == {int} and self._bits <= 63:
            return Type.INTEGER
        if types <= {int, float} and self._bits <= 53:
            return Type.REAL
        if types == {list}:
            return ListOf(inner[""].kind) if inner else TEXTS
        # Parquet has no object without fields, and its readers ignore the case of a field's name.
        if (
            types == {dict}
            and inner
            and len({key.casefold() for key in inner if key.isprintable()} - {""}) == len(inner)
        ):
            return {key: each.kind for key, each in inner.items()}
        return Type.JSON


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def free_name(name: str, taken: set[str]) -> str:
    """The name, with a number if it is among those taken, which are case-folded. It is added to them."""
    free, number = name, 1
    while free.casefold() in taken:
        free = f"{name}_{(number := number + 1)}"
    taken.add(free.casefold())
    return free
