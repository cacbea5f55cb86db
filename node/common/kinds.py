"""The kinds of file that settings and filters name, and the sizes that go with them."""

import math
import re
from collections.abc import Iterable, Mapping

from ringcrawl.node.common.errors import RingcrawlError

KINDS = (
    *("html", "text", "xml", "style", "script", "font"),
    *("pdf", "word", "excel", "powerpoint", "image", "audio", "video", "flash", "other"),
)
OFFICE = ("word", "excel", "powerpoint")
UNDECIDED = ""  # the start of a container that may hold any of `OFFICE`, or something else
GROUPS = {"document": ("pdf", *OFFICE), "media": ("audio", "video", "flash")}
PROSE = ("html", "text", "xml", *GROUPS["document"])
LARGEST = 100 * 2**20  # of a body
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?)\s*(?:([kmg])(i?))?b?", re.IGNORECASE)


def names_in(texts: Iterable[str]) -> list[str]:
    """In lower case. A flag may be repeated, or hold several names with commas or spaces between."""
    return [name for text in texts for name in text.lower().replace(",", " ").split()]


def kinds_named(texts: Iterable[str]) -> frozenset[str]:
    """Each text holds one or more names of kinds or groups."""
    kinds: set[str] = set()
    for name in names_in(texts):
        if (known := name.removesuffix("s")) not in (*KINDS, *GROUPS):
            raise RingcrawlError(f"there is no type named {name!r}; the types are {', '.join([*KINDS, *GROUPS])}")
        kinds.update(GROUPS.get(known, [known]))
    return frozenset(kinds)


def parse_size(text: str) -> int | None:
    if not (size := _SIZE.fullmatch(text.strip())):
        return None
    number, unit, binary = size.groups()
    if unit:
        return round(float(number) * math.pow(1024 if binary else 1000, "kmg".index(unit.lower()) + 1))
    return None if "." in number else int(number)


def sizes_named(texts: Iterable[str]) -> dict[str, int]:
    """Each text is TYPE=SIZE."""
    sizes: dict[str, int] = {}
    for text in texts:
        names, _, written = text.partition("=")
        if not (names.strip() and 0 < (size := parse_size(written) or 0) <= LARGEST):
            raise RingcrawlError(
                f"type_sizes: write {text!r} as a type and a size of at most 100 MiB, as in video=500k"
            )
        sizes |= dict.fromkeys(kinds_named([names]), size)
    return sizes


def size_for(kind: str, sizes: Mapping[str, int], default: int) -> int:
    if kind == UNDECIDED:
        return max(sizes.get(possible, default) for possible in (*OFFICE, "other"))
    return sizes.get(kind, default)
