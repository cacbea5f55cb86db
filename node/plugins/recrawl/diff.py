"""What differs between two main texts, at a cost that is bounded whatever their size."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from ringcrawl.node.plugins.recrawl.noise import DATA, is_noise, steady

MOST_LINES = 200
_WIDTH = 400  # characters of a line
_CONTEXT = 80  # characters on each side of an edit, and of the line before
_MATCHED = 500  # lines; difflib's time grows with their square, and beyond
_CUT = re.compile(r"^\S{1,20} ")

Block = tuple[int, int, int, int]  # the old lines from and to, and the new ones


def diff(old: str, new: str, most: int = MOST_LINES) -> list[str]:
    """Lines that begin with "- ", "+ " or, for the line before an edit, two spaces. Noise is passed over."""
    lines = _lines(old, new)
    shown = list(islice(lines, most))
    rest = sum(not line.startswith(" ") for line in lines)
    return [*shown, f"… and {rest:,} more"] if rest else shown


def _lines(old: str, new: str) -> Iterator[str]:
    (a, a_keys), (b, b_keys) = _split(old), _split(new)
    for i, i_end, j, j_end in blocks(a_keys, b_keys):
        if j:
            yield "  " + _clip(b[j - 1], 0, _CONTEXT)
        removed, added = a[i:i_end], b[j:j_end]
        starts = [_shared(*pair) for pair in zip(removed, added, strict=False)]
        for sign, side in (("- ", removed), ("+ ", added)):
            yield from (sign + _clip(line, starts[n] if n < len(starts) else 0, _WIDTH) for n, line in enumerate(side))


def _split(text: str) -> tuple[list[str], list[str]]:
    kept = [(line, key) for line in text.split("\n") if not is_noise(key := steady(line))] if text else []
    return [line.removeprefix(DATA) for line, _ in kept], [key for _, key in kept]


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    """The length of their common start."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def blocks(a: list[str], b: list[str]) -> Iterator[Block]:
    start = _shared(a, b)
    end = _shared(a[start:][::-1], b[start:][::-1])
    a, b = a[start : len(a) - end], b[start : len(b) - end]
    if max(len(a), len(b)) <= _MATCHED:
        found = [block[1:] for block in SequenceMatcher(None, a, b).get_opcodes() if block[0] != "equal"]
    else:
        found = list(_in_one_pass(a, b))
    return ((start + i, start + i_end, start + j, start + j_end) for i, i_end, j, j_end in found)


def _in_one_pass(a: list[str], b: list[str]) -> Iterator[Block]:
    """Where the texts part, passes over the line that the other has fewer of left. Right, if not always shortest."""
    surplus = Counter(a)
    surplus.subtract(b)
    i = j = 0
    while i < len(a) or j < len(b):
        i_start, j_start = i, j
        while (i < len(a) or j < len(b)) and a[i : i + 1] != b[j : j + 1]:
            if j == len(b) or (i < len(a) and (surplus[a[i]] > 0 or surplus[b[j]] >= 0)):
                surplus[a[i]] -= 1
                i += 1
            else:
                surplus[b[j]] += 1
                j += 1
        if (i, j) != (i_start, j_start):
            yield i_start, i, j_start, j
        i, j = i + 1, j + 1


def _clip(line: str, edit: int, width: int) -> str:
    """A long line, from a little before its edit."""
    if len(line) > width and edit > _CONTEXT:
        line = "…" + _CUT.sub("", line[edit - _CONTEXT :])
    return line if len(line) <= width else line[:width] + "…"
