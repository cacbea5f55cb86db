"""PDF, through PDFium."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.prose import set_prose
from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import MAX_URL

_MOST_LINKS = 10_000
_MAC_SPACE = re.compile(r"\t\r\n? \xa0")  # how PDFs printed on a Mac spell a space


def read(page: Reading, body: bytes) -> None:
    page.file["format"] = "pdf"
    if page.failure:  # a PDF's index is at its end
        return
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            page.file["pages"] = len(pdf)
            set_prose(page, _title(pdf), _texts(page, pdf))
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableError(f"the PDF is {'encrypted' if locked else 'corrupt'}") from None


def _title(pdf: pypdfium2.PdfDocument) -> str:
    try:
        return str(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _texts(page: Reading, pdf: pypdfium2.PdfDocument) -> Iterator[str]:
    for number in range(len(pdf)):
        try:
            with closing(pdf[number]) as sheet:
                _add_links(page, pdf, sheet)
                # PDFium marks a hyphen that breaks a word at a line's end with U+FFFE, which `set_prose` drops.
                yield _MAC_SPACE.sub(" ", sheet.get_textpage().get_text_range())
        except pypdfium2.PdfiumError:
            page.fail(ErrorCode.UNREADABLE, f"the PDF is corrupt at page {number + 1}")


def _add_links(page: Reading, pdf: pypdfium2.PdfDocument, sheet: pypdfium2.PdfPage) -> None:
    position, link, buffer = ctypes.c_int(0), raw.FPDF_LINK(), ctypes.create_string_buffer(MAX_URL)
    while raw.FPDFLink_Enumerate(sheet, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and 1 < raw.FPDFAction_GetURIPath(pdf, action, buffer, MAX_URL) <= MAX_URL:
            if len(page.links) >= _MOST_LINKS:
                page.fail(ErrorCode.TOO_MANY_LINKS, f"the PDF has more than {_MOST_LINKS:,} links")
                return
            page.add_link(buffer.value.decode(errors="replace"))
