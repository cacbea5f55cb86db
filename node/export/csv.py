"""One table as CSV that is safe to open in a spreadsheet."""

import codecs
import re
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import accumulate, takewhile
from typing import Any

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.columns import as_json
from ringcrawl.node.export.items import chosen_items, known_keys
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.tables import chosen_columns, chosen_table
from ringcrawl.node.export.target import Target

LONGEST = 32_767  # UTF-16 units in a cell of Excel, which spills the rest into new rows
CUT = "…[cut]"
_EQUALS, _SIGNS = "=＝﹦", r"+\-@＋－＠﹢﹣﹫−"
_BLANK = r"\x00-\x08\x0b\x0c\x0e-\x20\x7f-\xa0\xad\u1680\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff"
_FORMULA = re.compile(rf"[\t\r]|[\t\r\n{_BLANK}]*+[{_EQUALS}{_SIGNS}]")
# Where Excel expects semicolons it overlooks the quotes, so a cell can begin within ours. A dash that
# starts a line of prose is left alone: without one of `(|!`, it can call nothing.
_INNER_FORMULA = re.compile(rf'[;\t\r\n](?=["{_BLANK}]*+(?:[{_EQUALS}]|[{_SIGNS}][^;\t\r\n(|!]*+[(|!]))')
_NUMBER = re.compile(r"-[0-9][0-9.,]*+")
_END_OF_DATA = re.compile(r"\n(?=\\\.\r?\n)")  # for psql, even within quotes


def defused(text: str) -> str:
    text = _INNER_FORMULA.sub(r"\g<0>'", text.replace("\0", ""))
    text = _END_OF_DATA.sub("\n'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class Cells:
    def __init__(self) -> None:
        self.cut = 0

    def line(self, values: Iterable[Any]) -> bytes:
        """Text is quoted, and so an empty one differs from null. Python's `csv` can do that only from 3.12 on."""
        cells = (
            "" if cell is None else '"' + cell.replace('"', '""') + '"' if isinstance(cell, str) else str(cell)
            for cell in map(self.of, values)
        )
        return f"{','.join(cells)}\r\n".encode()

    def of(self, value: Any) -> object:
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, dict):
            value = as_json(value)
        if not isinstance(value, str | list):
            return value
        text = defused((value if isinstance(value, str) else as_json(value))[: 2 * LONGEST])
        if 2 * len(text) <= LONGEST or _units(text) <= LONGEST:
            return text
        self.cut += 1
        if isinstance(value, str):
            return text.encode("utf-16-le")[: 2 * (LONGEST - len(CUT))].decode("utf-16-le", "ignore") + CUT
        # A list loses whole items, and so stays JSON. Each is measured with the apostrophes that it could get.
        sizes = accumulate(_units(item) + item.count(";") + 1 for item in map(as_json, value))
        kept = sum(1 for _ in takewhile(lambda size: size <= LONGEST - len(as_json([CUT])), sizes))
        return defused(as_json([*value[:kept], CUT]))


def check(options: Options, target: Target) -> None:
    chosen_columns(options)
    if options.follow and options.itemised and not known_keys(options):
        raise RingcrawlError(
            "a CSV file's header comes before the items; with --follow, name their keys with --columns"
        )
    target.check()


def write(export: Export, target: Target) -> int:
    cells, count = Cells(), 0
    with target.stream() as file, ExitStack() as stack:
        names: Iterable[str]
        rows: Iterable[Iterable[Any]]
        if export.options.itemised and (names := known_keys(export.options)):
            rows = map(dict.values, chosen_items(export))
        else:
            names, rows = stack.enter_context(chosen_table(export, target))
        # Without the byte order mark, Excel reads the file in the system's legacy encoding.
        file.write(codecs.BOM_UTF8 + cells.line(names))
        for row in rows:
            file.write(cells.line(row))
            count += 1
    if cells.cut:
        export.say(
            f"Cells cut to Excel's {LONGEST:,} characters, and marked {CUT}: {cells.cut:,}. "
            "Parquet, SQLite and JSONL keep them whole."
        )
    return count
