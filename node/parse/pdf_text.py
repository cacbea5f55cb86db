"""The text of a PDF's page, with raised and lowered numbers kept apart as `superscripts` has it."""

import ctypes
import math
import re
from collections.abc import Iterator

from pypdfium2 import PdfTextPage, raw

from ringcrawl.node.parse.superscripts import signs

_NUMBER = re.compile(r"\d[^\s\U00010000-\U0010ffff]++")  # with all that touches its end
_SMALLER = 0.95  # the size of raised or lowered text, as a share of the size beside it
_LEAST_SHIFT = 0.08  # from the baseline, likewise


def page_text(sheet: PdfTextPage) -> str:
    text: str = sheet.get_text_range(errors="surrogatepass")
    pieces, start = list[str](), 0
    for at, sign in _signs(sheet.raw, text):
        pieces += text[start:at], sign
        start = at
    return "".join((*pieces, text[start:]))


def _signs(sheet: object, text: str) -> Iterator[tuple[int, str]]:
    start = units = 0  # PDFium counts in UTF-16
    for number in _NUMBER.finditer(text):
        units += len(text[start : number.start()].encode("utf-16-le", "surrogatepass")) // 2
        start, word = number.start(), number[0]
        first = raw.FPDFText_GetCharIndexFromTextIndex(sheet, units)
        last = raw.FPDFText_GetCharIndexFromTextIndex(sheet, units + len(word) - 1)
        # Size and baseline change only from one text object to the next, and most words lie within one.
        if last - first != len(word) - 1 or _owner(sheet, first) == _owner(sheet, last):
            continue
        sizes = [_size(sheet, index) for index in range(first, last + 1)]
        base = first + sizes.index(largest := max(sizes))
        shifts = ["" if size >= _SMALLER * largest else _shift(sheet, base, at) for at, size in enumerate(sizes, first)]
        yield from signs(zip(range(start, number.end()), word, shifts, strict=True))


def _owner(sheet: object, index: int) -> bytes:
    return bytes(raw.FPDFText_GetTextObject(sheet, index))  # its address


def _size(sheet: object, index: int) -> float:
    raw.FPDFText_GetMatrix(sheet, index, matrix := raw.FS_MATRIX())
    return abs(float(raw.FPDFText_GetFontSize(sheet, index)) * math.hypot(matrix.c, matrix.d))


def _shift(sheet: object, base: int, index: int) -> str:
    """The sign for how far a character stands from the baseline of another, which may run in any direction."""
    raw.FPDFText_GetMatrix(sheet, base, matrix := raw.FS_MATRIX())
    angle = math.atan2(matrix.b, matrix.a)
    (x, y), (base_x, base_y) = _origin(sheet, index), _origin(sheet, base)
    rise = (y - base_y) * math.cos(angle) - (x - base_x) * math.sin(angle)
    return "" if abs(rise) < _LEAST_SHIFT * _size(sheet, base) else "^" if rise > 0 else "_"


def _origin(sheet: object, index: int) -> tuple[float, float]:
    raw.FPDFText_GetCharOrigin(sheet, index, x := ctypes.c_double(), y := ctypes.c_double())
    return x.value, y.value
