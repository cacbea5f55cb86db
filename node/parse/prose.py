"""Titles and text from files, cleaned and bounded."""

import re
from collections.abc import Iterable

from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.codes import ErrorCode

MOST_TEXT = 20_000_000  # characters
_LONGEST_FIELD = 1000
_LONGEST_HEADLINE = 200
_UNPRINTABLE = re.compile("[\\x00-\\x08\\x0e-\\x1f\\x7f-\\x9f\\ud800-\\udfff\\ufeff\\ufffe\\uffff]")
_BREAK = re.compile(r"\r\n?|[\v\f]")
_FIRST_LINE = re.compile(r"\w.*")
# What programs write when the author gave no title.
_PLACEHOLDER = re.compile(
    r"untitled(?: document)?|\(anonymous\)|(?:powerpoint presentation|word document|slide 1|presentation\d*)"
    r"|powerpoint 演示文稿|幻灯片 1|无标题|microsoft (?:word|powerpoint) - .*",
    re.IGNORECASE,
)


def field(text: str) -> str:
    """One short line."""
    return " ".join(_UNPRINTABLE.sub("", text[: 4 * _LONGEST_FIELD]).split())[:_LONGEST_FIELD]


def headline(text: str) -> str | None:
    """The first line that has words, if it is short enough to be a title."""
    if not (word := _FIRST_LINE.search(text, 0, 4096)):
        return None
    line = field(text[text.rfind("\n", 0, word.start()) + 1 : word.end()]).strip("#=* ")
    return line if len(line) <= _LONGEST_HEADLINE else None


def set_prose(page: Reading, title: str, pieces: Iterable[str]) -> None:
    """Each piece starts a line. No more of them are asked for than fit."""
    kept, room = [], MOST_TEXT
    for piece in pieces:
        if piece := piece.rstrip():
            kept.append(piece[:room])
            if (room := room - len(piece) - 1) < 0:
                page.fail(ErrorCode.UNREADABLE, f"the text is longer than {MOST_TEXT:,} characters")
                break
    page.text = _UNPRINTABLE.sub("", _BREAK.sub("\n", "\n".join(kept))).strip()
    title = field(title)
    page.title = title if title and not _PLACEHOLDER.fullmatch(title) else headline(page.text) or title or None
