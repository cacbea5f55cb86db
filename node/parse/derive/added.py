"""The fields that other packages add, in the entry point group `ringcrawl.fields`.

Each is a function of a `details.PageDetails`. Its return annotation gives the type of its column.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, get_type_hints

import msgspec

from ringcrawl.node.common import registry
from ringcrawl.node.common.errors import RingcrawlError


class AddedField(NamedTuple):
    function: Callable[[Any], object]
    returns: Any  # the annotation, with None allowed

    def of(self, page: object) -> object:
        """The value as JSON would give it back. Raises if it is not of the declared type."""
        value = msgspec.convert(self.function(page), self.returns)
        return msgspec.json.decode(msgspec.json.encode(value))


def added_fields() -> dict[str, str]:
    """By their names as `--with` reads them."""
    return {name.lower().replace("-", "_"): path for name, path in registry.table("fields").items()}


@cache
def added_field(name: str) -> AddedField:
    function = registry.load(path := added_fields()[name])
    if not callable(function):
        raise RingcrawlError(f"the field {name} is no function: {path}; mend or uninstall its package")
    try:
        return AddedField(function, get_type_hints(function)["return"] | None)
    except (KeyError, NameError, TypeError):
        return AddedField(function, Any)
