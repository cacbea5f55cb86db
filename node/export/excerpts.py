"""Finds the pages that only repeat others, such as a blog's archives.

Such a page is a heading and a series of entries. An entry starts with a line that links to a page by that page's own
heading, and all its other lines stand in that one page. A post never names its archive so, and is therefore never
taken for a repetition of it. Whatever does not fit this pattern keeps the page.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, islice

from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.node.common.scratch import scratch

_QUOTABLE = 50_000  # characters at the start of a page in which excerpts are looked for; this bounds an entry's cost
_LONGEST_LABEL = 100  # of an archive's own heading, and of a link such as "Continue reading"
# On any other page the heading may be the whole point, as in "Recalled products".
_ARCHIVE = re.compile(
    r"/(?:tags?|categor(?:y|ies)|topics?|authors?|archives?|page|blog)(?:/|$)|/\d{4}(?:/\d\d){0,2}/?$|^\w+://[^/]+/$"
    r"|[?&](?:tag|cat|category|author|m|paged?)="
)
_TARGET = r"\]\(([^\s()#]*+)[^\s()]*+(?: \"[^\"]*+\")?\)"
_LINK = re.compile(rf"!?(?<!\\)\[((?:[^\[\]\\]|\\.)*+){_TARGET}")
_LAST_LINK = re.compile(rf"(?<!!){_LINK.pattern}$")
_MARKUP = re.compile(r"^(?:(?:#+|>|[-+*]) )+|\\(.)|[*`]")
_CUT = re.compile(r" ?\[?(?:\u2026|\.\.\.)\]?$")
_LINE, _HEADING = re.compile(".+"), re.compile(r"\n *+#.*")
_SCHEMA = """
CREATE TABLE pages (url TEXT PRIMARY KEY, heading TEXT, quoted INT DEFAULT 0, repeats INT DEFAULT 0) WITHOUT ROWID;
CREATE TABLE texts (url TEXT PRIMARY KEY, start BLOB, whole BLOB);
"""


def _lines(markdown: str) -> Iterator[str]:
    return (" ".join(words) for line in _LINE.finditer(markdown) if (words := line[0].split()))


def _headings(markdown: str) -> Iterator[str]:
    return (" ".join(line[0].split()) for line in _HEADING.finditer("\n" + markdown))


def _plain(line: str) -> str:
    return _MARKUP.sub(r"\1", _LINK.sub(r"\1", line)).strip()


def _targets(text: str) -> set[str]:
    return set(re.findall(_TARGET, text))


def first_targets(url: str, markdown: str) -> list[str]:
    """Of the line that would start its first entry. A page is never left out unless one of them is a page."""
    lines = islice(_lines(markdown), 2 if markdown.lstrip().startswith("#") and _ARCHIVE.search(url) else 1)
    return [target for line in lines for target in _targets(line)]


class _Source:
    """A page that an entry quotes."""

    def __init__(self, url: str, markdown: str) -> None:
        lines = [plain for line in _lines(markdown) if (plain := _plain(line))]
        starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        self._url, self._targets, self._lines = url, _targets(markdown) | {url}, set(lines)
        self._text, self._ends = " ".join(lines), {start - 1 for start in starts}
        self._starts = iter(starts)  # excerpts come in the page's order, so it is searched once

    def holds(self, line: str) -> bool:
        if not _targets(line) <= self._targets:
            return False
        if _plain(line) in self._lines:
            return True
        if (more := _LAST_LINK.search(line)) and more[2] == self._url and len(more[1]) <= _LONGEST_LABEL:
            line = line[: more.start()]  # "Continue reading"
        text, cut = _CUT.subn("", _plain(line))
        # An excerpt may run paragraphs together, and may stop short if it says so.
        return not text or any(
            self._text.startswith(text, start) and (cut or start + len(text) in self._ends) for start in self._starts
        )


class Excerpts:
    """Add all pages that may be kept, then ask about each. All is held on disk."""

    def __init__(self) -> None:
        self._db = scratch(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, url: str, title: str, markdown: str) -> None:
        start = markdown if len(markdown) <= _QUOTABLE else markdown[:_QUOTABLE].rpartition("\n")[0]
        heading = next(map(_plain, _headings(start)), title)
        whole = pack(markdown.encode(errors="replace"))
        self._db.execute("INSERT INTO pages (url, heading) VALUES (?, ?)", (url, heading))
        quotable = whole if start is markdown else pack(start.encode(errors="replace"))
        self._db.execute("INSERT INTO texts VALUES (?, ?, ?)", (url, quotable, whole))

    def has_entries(self, url: str) -> bool:
        return any(self._named(line, url) for line in _headings(self._text("whole", url)))

    def leave_out(self, url: str) -> bool:
        """Whether the page only repeats others. Those are then never left out themselves."""
        heading, quoted = self._db.execute("SELECT heading, quoted FROM pages WHERE url = ?", (url,)).fetchone()
        sources = set() if quoted else set(self._sources(url, heading))
        if not sources or None in sources:
            return False
        self._db.execute("UPDATE pages SET repeats = 1 WHERE url = ?", (url,))
        self._db.executemany("UPDATE pages SET quoted = 1 WHERE url = ?", ((source,) for source in sources))
        return True

    def is_left_out(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM pages WHERE url = ? AND repeats", (url,)).fetchone())

    def _sources(self, url: str, heading: str) -> Iterator[str | None]:
        """The pages that it repeats, ending in None if it has anything of its own. A mere list of links is its own."""
        entry, source, excerpts = None, None, False
        for number, line in enumerate(_lines(self._text("whole", url))):
            if named := self._named(line, url):
                entry, source = named, None
                yield entry
            elif number == 0 and line.startswith("#") and len(heading) <= _LONGEST_LABEL and _ARCHIVE.search(url):
                continue
            elif not self._turns_pages(line, heading):
                if not entry or not (source := source or _Source(entry, self._text("start", entry))).holds(line):
                    yield None
                    return
                excerpts = True
        if not excerpts:
            yield None

    def _named(self, line: str, own: str) -> str | None:
        """The other page that is kept, and that this line does nothing but name."""
        if len(targets := _targets(line)) != 1 or (url := targets.pop()) == own:
            return None
        query = "SELECT 1 FROM pages WHERE url = ? AND heading = ? AND NOT repeats"
        return url if self._db.execute(query, (url, _plain(line))).fetchone() else None

    def _turns_pages(self, line: str, heading: str) -> bool:
        """Whether it only leads to further pages of the same archive."""
        query, targets = "SELECT 1 FROM pages WHERE url = ? AND heading = ?", _targets(line)
        if not targets or any(map(str.isalpha, _LINK.sub("", line))):
            return False
        return all(self._db.execute(query, (target, heading)).fetchone() for target in targets)

    def _text(self, column: str, url: str) -> str:
        return unpack(self._db.execute(f"SELECT {column} FROM texts WHERE url = ?", (url,)).fetchone()[0]).decode()
