"""Finds the URLs in a seed file, which is a plain list or a spreadsheet's table. Its first lines decide which."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ringcrawl.node.common.errors import RingcrawlError

SAMPLE_LINES = 1000

_URL_WORDS = r"url|uri|seed|link|href|web ?site|home ?page|web|site|domain|host|address|page"
# Headings for a column of URLs, the surest first.
_HEADINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^(?:url|uri|seed)s?$",
        rf"^(?:{_URL_WORDS})(?:e?s)?$",
        r"(?<![a-z])(?:url|uri|seed)s?(?![a-z])",
        rf"(?<![a-z])(?:{_URL_WORDS})(?:e?s)?(?![a-z])",
    )
]
# A first cell may start with "#" too: "#", "#1 shop", or "#tag" before a cell with a URL.
_COMMENT = re.compile(r"\s*#(?!(?:\d[^,;\t|]*)?[,;\t|]|(?![\s#])[^,;\t|.:]*[,;\t|].*://)")
_ATTEMPT = re.compile(r"\s*(?:\S*//|www\.|[a-z]+:[/\\]|h?ttps?[:;/]\S|[\w-]+\.[\w.-]+[:/]\S)", re.IGNORECASE)
_SEPARATOR = re.compile(r"\"?sep=(.)\"?[,;\s]*", re.IGNORECASE)
_FOOTERS = {"total", "total:", "totals", "grand total", "subtotal", "sum"}
_SPACE = re.compile(r"\s")
_AFTER_SPACE = "follows a space; give one URL a line, with %20 for a space in it and # before a comment"
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}

IsUrl = Callable[[str], bool]


class _Row(NamedTuple):
    number: int  # The line on which it starts.
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""

    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class _BadRow(RingcrawlError):
    def __init__(self, number: int, reason: Exception) -> None:
        super().__init__(f"line {number}: cannot read this row of the table: {reason}")
        self.number = number


def url_cells(lines: Iterator[str], name: str, is_url: IsUrl) -> Iterator[tuple[int, str | RingcrawlError]]:
    """Each line number with the text that ought to be a URL, or with what is wrong there.

    Blanks, comments, titles, headers and totals are left out.
    """
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    suffix = name.lower().rpartition(".")[2]
    if declared := _SEPARATOR.fullmatch(sample[0]):
        delimiter, sample[0] = declared[1], "\n"
    else:
        delimiter = _delimiter(sample, suffix, is_url)
    everything = itertools.chain(sample, lines)
    if not delimiter:
        return _list_cells(everything, _list_header(sample, suffix, is_url))
    column, header = _layout(_sample_rows(sample, delimiter), is_url)
    return _table_cells(_rows(everything, delimiter, strict=True), column, header)


def unquoted(text: str) -> str:
    """Without the quotes round it, and the comma that follows them in a list copied from a program."""
    if text[:1] in _QUOTES and len(inner := text.removesuffix(",")) > 1 and inner[-1] == _QUOTES[text[0]]:
        return inner[1:-1].strip()
    return text


def _list_cells(lines: Iterable[str], header: _Row) -> Iterator[tuple[int, str | RingcrawlError]]:
    for number, text in _entries(lines):
        if number > header.number and text not in header.cells and (inner := unquoted(text)):
            if inner == text and _SPACE.search(text) and "/" in text.split()[0]:
                yield number, RingcrawlError(f"{text.split()[-1].rpartition('@')[2][:80]!r} {_AFTER_SPACE}")
            else:
                yield number, text


def _entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if "#" in text:
            text = re.split(r"(?:^|\s)#", text, maxsplit=1)[0].rstrip()
        if text:
            yield number, text


def _list_header(sample: list[str], suffix: str, is_url: IsUrl) -> _Row:
    """A list's header has to say "URL" or the like, so that a mistyped first seed is not taken for one."""
    above = [_Row(n, [text]) for n, text in itertools.takewhile(lambda e: _is_label(e[1], is_url), _entries(sample))]
    headers = [row for row in above if _HEADINGS[-1].search(row.cells[0]) and not re.search("[-/]", row.cells[0])]
    if headers:
        return headers[-1]
    return above[-1] if above and suffix in ("csv", "tsv") else _Row(0, [])


def _is_label(text: str, is_url: IsUrl) -> bool:
    """Whether the text could be a title or heading, rather than a URL or a failed attempt at one."""
    return not is_url(text) and not _ATTEMPT.match(text)


def _table_cells(rows: Iterable[_Row], column: int, header: _Row) -> Iterator[tuple[int, str]]:
    heading = header.cell(column)
    for row in rows:
        if row.number > header.number:
            cell = row.cell(column)
            if not cell and len(row.cells) <= column:
                cell = next((other for other in row.cells if "://" in other), "")
            if cell and cell != heading and cell.lower() not in _FOOTERS:
                yield row.number, cell


def _rows(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[_Row]:
    """The rows that hold anything. Only between rows is a line a comment, since a quoted cell may span lines."""
    start = 0
    taken: list[str] = []

    def feed() -> Iterator[str]:
        nonlocal start
        for number, line in enumerate(lines, 1):
            if start or not _COMMENT.match(line):
                start = start or number
                taken.append(line)
                yield line
        if start and strict:
            raise csv.Error("a quote is never closed")

    try:
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            if strict and len(taken) > 1:
                _check_quotes(taken, delimiter)
            taken.clear()
            number, start = start, 0
            if any(map(str.strip, cells)):
                yield _Row(number, cells)
    except csv.Error as error:
        if strict:
            raise _BadRow(start, error) from None


def _check_quotes(row: list[str], delimiter: str) -> None:
    """A quote that is left open seems to be closed by the one that opens a later cell."""
    try:
        next(csv.reader(row, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise csv.Error("a quote is never closed") from None


def _sample_rows(sample: list[str], delimiter: str) -> list[_Row]:
    """A quote that is never closed must not hide the table's shape. It is reported when the rows are read."""
    try:
        return list(_rows(sample, delimiter, strict=True))
    except _BadRow as bad:
        mended = [line.replace('"', "") if n == bad.number else line for n, line in enumerate(sample, 1)]
        return list(_rows(mended, delimiter, strict=False))


def _delimiter(sample: list[str], suffix: str, is_url: IsUrl) -> str:
    """The table's delimiter, or "" for a plain list, in which commas and semicolons are parts of URLs."""
    scores = {}
    for delimiter in "\t;,|":
        rows = _sample_rows(sample, delimiter)
        data = [row for row in rows if any(map(is_url, row.cells))]
        if not data:
            continue
        above = [cell.strip() for row in rows[: rows.index(data[0])] if len(row.cells) > 1 for cell in row.cells]
        if 2 * sum(len(row.cells) > 1 for row in data) <= len(data) and not any(map(_HEADINGS[1].match, above)):
            continue
        width, regular = Counter(len(row.cells) for row in data).most_common(1)[0]
        headed = bool(above)
        if headed or _cannot_be_list(data, delimiter, is_url):
            scores[delimiter] = (headed, regular, width)
        elif regular == len(data) and data[0] is rows[0] and suffix != "txt":
            if suffix in ("csv", "tsv"):
                scores[delimiter] = (headed, regular, width)
            elif len(data) > 1 and not scores:
                raise RingcrawlError(
                    f"line {data[0].number}: cannot tell whether {delimiter!r} is part of each URL or starts another "
                    f"column; put a header first: 'url' for whole lines, or 'url{delimiter}other' for columns"
                )
    if scores:
        return max(scores, key=scores.__getitem__)
    # Is it a table of one column? In a list, a quote that is left open must not swallow the lines after it.
    quoted = [line[0] == line[-1] == '"' for line in map(str.strip, sample) if line]
    return "\t" if any(quoted) and (all(quoted) or suffix in ("csv", "tsv")) else ""


def _cannot_be_list(data: list[_Row], delimiter: str, is_url: IsUrl) -> bool:
    """Whether most lines are evidently more than one URL."""

    def is_row(row: _Row) -> bool:
        line = delimiter.join(row.cells)
        second = any(cell.lower().startswith(("http://", "https://")) for cell in row.cells[1:])
        return second or not row.cells[-1] or bool(_SPACE.search(line.strip())) or not is_url(line)

    return 2 * sum(map(is_row, data)) > len(data)


def _layout(rows: list[_Row], is_url: IsUrl) -> tuple[int, _Row]:
    """The column of URLs and the header, whose line number is 0 when there is none."""
    hits = Counter(column for row in rows for column, cell in enumerate(row.cells) if is_url(cell))
    if not hits:
        return 0, _Row(0, [])
    columns = sorted(
        column
        for column, count in hits.items()
        if 2 * count > sum(bool(row.cell(column)) for row in rows[1:]) or count == max(hits.values())
    )
    first = next(n for n, row in enumerate(rows) if not all(_is_label(row.cell(c), is_url) for c in columns))
    header = _header(rows[:first], rows[first], columns)
    if len(columns) > 1:
        named = ([column for column in columns if words.search(header.cell(column))] for words in _HEADINGS)
        columns = next(filter(None, named), columns)
    if len(columns) > 1:
        listed = " and ".join(str(column + 1) for column in columns)
        raise RingcrawlError(f"columns {listed} hold URLs; give the one to crawl the heading 'url', or keep only it")
    return columns[0], header


def _header(above: list[_Row], first: _Row, columns: list[int]) -> _Row:
    """Among the rows above the first URL, the one that heads the table. Titles come before it, data after."""
    for words in _HEADINGS:
        for row in above:
            if len(row.filled()) >= min(2, len(first.filled())) and any(words.search(row.cell(c)) for c in columns):
                return row
    return max(above, key=lambda row: len(row.filled()), default=_Row(0, []))
