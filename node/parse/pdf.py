"""PDF, through PDFium."""

import ctypes
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

import pypdfium2
from pypdfium2 import raw

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.pdf_text import page_text
from ringcrawl.node.parse.prose import set_prose
from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import MAX_URL

_MOST_LINKS = 10_000
_MAC_SPACE = re.compile(r"\t\r\n? \xa0")  # how PDFs printed on a Mac spell a space
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)

logging.getLogger("pypdfium2").setLevel(logging.ERROR)  # it warns of each XFA form, whose plain fields are read anyway


def read(page: Reading, body: bytes) -> None:
    page.file["format"] = "pdf"
    if page.failure:  # a PDF's index is at its end
        return
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            with suppress(pypdfium2.PdfiumError):  # a damaged form must not cost the text
                pdf.init_forms()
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
                yield _MAC_SPACE.sub(" ", page_text(sheet.get_textpage()))
                yield from dict.fromkeys(_filled_fields(pdf, sheet))
        except pypdfium2.PdfiumError:
            page.fail(ErrorCode.UNREADABLE, f"the PDF is corrupt at page {number + 1}")


def _filled_fields(pdf: pypdfium2.PdfDocument, sheet: pypdfium2.PdfPage) -> Iterator[str]:
    """A line for each, with its label. A form's values are no part of the page's text."""
    form = pdf.formenv
    for number in range(raw.FPDFPage_GetAnnotCount(sheet) if form else 0):
        widget = raw.FPDFPage_GetAnnot(sheet, number)
        try:
            typed = raw.FPDFAnnot_GetFormFieldType(form, widget) in _TYPED
            masked = typed and raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
            hidden = masked or raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN
            shown = (typed or raw.FPDFAnnot_IsChecked(form, widget)) and not hidden
            if shown and (value := _chosen(form, widget) or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)):
                label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
                yield f"{label.rstrip(':') or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)}: {value}"
        finally:
            raw.FPDFPage_CloseAnnot(widget)


def _chosen(form: object, widget: object) -> str:
    """The labels of a list's selected options. Its value is only a code for the first."""
    options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
    selected = (option for option in options if raw.FPDFAnnot_IsOptionSelected(form, widget, option))
    return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, option) for option in selected)


def _string(get: Callable[..., int], *of: object) -> str:
    buffer = ctypes.create_string_buffer(get(*of, None, 0))
    get(*of, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace").strip()


def _add_links(page: Reading, pdf: pypdfium2.PdfDocument, sheet: pypdfium2.PdfPage) -> None:
    position, link, buffer = ctypes.c_int(0), raw.FPDF_LINK(), ctypes.create_string_buffer(MAX_URL)
    while raw.FPDFLink_Enumerate(sheet, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and 1 < raw.FPDFAction_GetURIPath(pdf, action, buffer, MAX_URL) <= MAX_URL:
            if len(page.links) >= _MOST_LINKS:
                page.fail(ErrorCode.TOO_MANY_LINKS, f"the PDF has more than {_MOST_LINKS:,} links")
                return
            page.add_link(buffer.value.decode(errors="replace"))
