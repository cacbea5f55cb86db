"""One table as CSV that is safe to open in a spreadsheet."""

import codecs
import csv
import re
from itertools import accumulate, takewhile
from typing import Any

from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.tables import as_json, chosen_columns, chosen_rows
from ringcrawl.node.export.target import Target

LONGEST = 32_767  # UTF-16 units in a cell of Excel, which spills the rest into new rows
CUT = "…[cut]"
_EQUALS, _SIGNS = "=＝﹦", r"+\-@＋－＠﹢﹣﹫−"
_BLANK = r"\x00-\x08\x0b\x0c\x0e-\x20\x7f-\xa0\xad\u1680\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff"
_FORMULA = re.compile(rf"[\t\r]|[\t\r\n{_BLANK}]*+[{_EQUALS}{_SIGNS}]")
# Where Excel expects semicolons it overlooks the quotes, so a cell can begin within ours. A dash that
# starts a line of prose is left alone: without one of `(|!`, it can call nothing.
_INNER_FORMULA = re.compile(rf'[;\t\r\n](?=["{_BLANK}]*+(?:[{_EQUALS}]|[{_SIGNS}][^;\t\r\n(|!]*+[(|!]))')


def defused(text: str) -> str:
    text = _INNER_FORMULA.sub(r"\g<0>'", text.replace("\0", ""))
    return f"'{text}" if _FORMULA.match(text) else text


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class Cells:
    def __init__(self) -> None:
        self.cut = 0

    def of(self, value: Any) -> object:
        if isinstance(value, bool):
            return "true" if value else "false"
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
    target.check()


def write(export: Export, target: Target) -> int:
    cells, count = Cells(), 0
    with target.stream() as file:
        # Without the byte order mark, Excel reads the file in the system's legacy encoding.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(cells.of, chosen_columns(export.options)))
        for row in chosen_rows(export):
            writer.writerow(map(cells.of, row))
            count += 1
    if cells.cut:
        export.say(
            f"Cells cut to Excel's {LONGEST:,} characters, and marked {CUT}: {cells.cut:,}. "
            "Parquet, SQLite and JSONL keep them whole."
        )
    return count
