"""URL templates such as `item?id={1..5000}`. Each member, or URL, is computed from its index; no list is made."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple, Self
from urllib.parse import unquote

from ringcrawl.node.common.errors import RingcrawlError

MOST = 10**12  # members of one template

_BRACES = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(?:(-?[0-9]{1,40})\.\.(-?[0-9]{1,40})|([a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]))(?:\.\.-?([0-9]{1,40}))?")
_ATTEMPT = re.compile(r"[\w\s+-]*+(?:\.\.|…)[\w\s.:+-]*")
_UNCLOSED = re.compile(r"\{-?\w++\.\.[^{}]*+(?!\})")
_QUOTED = re.compile(r"\"|%22|'\s*:")
_KEYED = re.compile(r"\s*\w+\s*(?::(?!//)|%3A)", re.IGNORECASE)
_ORIGIN = re.compile(r"(?:[^/?]*:/+|//)?[^/?]*")
_FORMS = "write {1..50}, {001..999}, {0..100..5}, {a..z} or {a,b,c}, and %7B for a brace that is part of the URL"


class Range(NamedTuple):
    first: int
    step: int
    size: int
    width: int | None  # None for letters

    def at(self, index: int) -> str:
        value = self.first + index * self.step
        return chr(value) if self.width is None else f"{value:0{self.width}d}"

    def samples(self) -> range | tuple[int, ...]:
        return 0, self.size - 1

    def heads(self, text: str) -> Iterator[str]:
        """The values that the text begins with."""
        for head in (text[:length] for length in range(1, 42)):
            if self.width is None or re.fullmatch(r"-?[0-9]+", head):
                index = ((ord(head[:1] or " ") if self.width is None else int(head)) - self.first) // self.step
                if 0 <= index < self.size and self.at(index) == head:
                    yield head


class Choice(NamedTuple):
    values: list[str]

    @property
    def size(self) -> int:
        return len(self.values)

    def at(self, index: int) -> str:
        return self.values[index]

    def samples(self) -> range | tuple[int, ...]:
        return range(self.size)

    def heads(self, text: str) -> Iterator[str]:
        return (value for value in map(unquote, self.values) if text.startswith(value))


class Placeholder(NamedTuple):
    start: int
    end: int
    part: Range | Choice


class Template:
    """The last placeholder varies fastest."""

    def __init__(self, text: str, placeholders: list[Placeholder]) -> None:
        self.text, self.placeholders = text, placeholders
        self.size = math.prod(placeholder.part.size for placeholder in placeholders)

    @classmethod
    def read(cls, text: str) -> Self:
        """Text without a template gives no placeholders. Raises the reason, without the text, if one is malformed."""
        text = text.partition("#")[0]
        if _UNCLOSED.search(text):
            raise RingcrawlError(f"has a range that is never closed; {_FORMS}")
        placeholders = [
            Placeholder(*match.span(), part) for match in _BRACES.finditer(text) if (part := _part(text, match))
        ]
        if (template := cls(text, placeholders)).size > MOST:
            raise RingcrawlError(f"stands for more than {MOST:,} URLs; narrow its ranges")
        return template

    def at(self, index: int) -> str:
        text = self.text
        for start, end, part in reversed(self.placeholders):
            index, digit = divmod(index, part.size)
            text = text[:start] + part.at(digit) + text[end:]
        return text

    def samples(self) -> Iterator[str]:
        """Members that, between them, show every choice and both ends of every range."""
        stride = 1
        for placeholder in reversed(self.placeholders):
            yield from (self.at(digit * stride) for digit in placeholder.part.samples())
            stride *= placeholder.part.size
        yield self.at(self.size - 1)

    def has(self, url: str) -> bool:
        """Whether a member is spelt like the URL, but for escapes and a scheme that was left out."""
        rests, done = {unquote(url), unquote(url.partition("://")[2])}, 0
        for start, end, part in self.placeholders:
            fixed, done = unquote(self.text[done:start]), end
            rests = {rest[len(fixed) :] for rest in rests if rest.startswith(fixed)}
            rests = {rest[len(head) :] for rest in rests for head in part.heads(rest)}
        return unquote(self.text[done:]) in rests

    def origins(self) -> "Template":
        """The template with only its scheme, host and port varied."""
        masked = _BRACES.sub(lambda match: "x" * len(match[0]), self.text)
        match = _ORIGIN.match(masked)
        assert match
        return Template(
            self.text, [placeholder for placeholder in self.placeholders if placeholder.start < match.end()]
        )

    def after_run(self, index: int) -> int:
        """The first index beyond this one at which the longest placeholder starts again."""
        sizes = [placeholder.part.size for placeholder in self.placeholders]
        run = math.prod(sizes[sizes.index(max(sizes)) :])
        return (index // run + 1) * run


def _part(text: str, braces: re.Match[str]) -> Range | Choice | None:
    inner, before, after = braces[1], text[: braces.start()], text[braces.end() :]
    nested = before.count("{") > before.count("}")
    listed = nested and (before.endswith(",") or (before.endswith("{") and after.startswith(",")))
    if listed and not (_is_data(before[before.rfind("{") + 1 :], before) or _is_data(inner, before)):
        raise RingcrawlError("has braces within a list; give each part as a seed of its own")
    if match := _RANGE.fullmatch(inner):
        return _range(match)
    if _ATTEMPT.fullmatch(inner) and inner.strip(". …"):
        raise RingcrawlError(f"has the malformed range {braces[0][:60]!r}; {_FORMS}")
    if "," not in inner or nested or _is_data(inner, before):
        return None
    values = [value.strip() for value in inner.split(",")]
    if any(map(_RANGE.fullmatch, values)):
        raise RingcrawlError("has a range within a list; give each part as a seed of its own")
    return Choice(list(dict.fromkeys(values)))


def _is_data(inner: str, before: str) -> bool:
    """JSON, or its like without quotes."""
    return bool(_QUOTED.search(inner) or ("?" in before and _KEYED.match(inner)))


def _range(match: re.Match[str]) -> Range:
    low, high, letters, step = match[1], match[2], match[3], int(match[4] or 1)
    if not step:
        raise RingcrawlError("has a range with a step of 0")
    if letters:
        first, last, width = ord(letters[0]), ord(letters[-1]), None
    else:
        padded = any(re.match(r"-?0\d", end) for end in (low, high))
        first, last, width = int(low), int(high), max(len(low), len(high)) if padded else 1
    return Range(first, step if first <= last else -step, abs(last - first) // step + 1, width)
