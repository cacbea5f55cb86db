"""Word, Excel and PowerPoint files, old and new, with OpenDocument and RTF.

`anydoc.to_document` has no OCR mode, so unlike the library's Markdown functions it can never upload a file.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import anydoc
import olefile
from lxml import etree

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.prose import field, set_prose
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.signatures import OLE, signature
from ringcrawl.node.parse.superscripts import signed_rtf, signed_zip
from ringcrawl.node.parse.xml import build_xml, title_in

MOST_UNPACKED = 256 * 2**20
_MOST_PROPERTIES = 2**20
_CODE_PAGE, _TITLE = 1, 2  # in an OLE file's summary
_MARGIN_PARTS = re.compile(r"word/(?:header|footer)\d*\.xml|styles\.xml")  # the last is OpenDocument's
_MARGINS = "hdr ftr header header-first header-left footer footer-first footer-left"
_SPACES, _UNSEEN = "tab ptab br cr s line-break", "instrText delText Fallback posOffset align pctWidth pctHeight"


def read(page: Reading, body: bytes) -> None:
    if page.failure:  # both containers need their end
        return
    is_ole, is_zip = signature(body) == OLE, body.startswith(b"PK")
    try:
        if is_zip:
            _refuse_bomb(body)
        if form := anydoc.format_from_bytes(body):
            page.file["format"] = "xls" if is_ole and form == "xlsx" else form
        elif is_ole and "EncryptedPackage".encode("utf-16-le") in body:
            raise anydoc.EncryptedError
        lines = _text(page, _signed(body))
    except anydoc.EncryptedError:
        raise UnreadableError("the document is encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"the document is too large to read ({error.limit})") from None
    except (anydoc.ConvertError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise UnreadableError("the document is corrupt, or in a format that cannot be read") from None
    title = ""
    with suppress(Exception):  # damaged properties must not cost the text
        title = _ole_title(body) if is_ole else _zip_title(body) if is_zip else ""
    margins: list[str] = []
    if page.file.get("format") in ("docx", "odt"):
        with suppress(Exception):  # nor must a damaged header
            margins = list(dict.fromkeys(_margins(body)))
    set_prose(page, title, chain(lines, margins))


def _signed(body: bytes) -> bytes:
    with suppress(Exception):  # anydoc may still read a damaged file
        return signed_zip(body) if body.startswith(b"PK") else signed_rtf(body) if body.startswith(b"{") else body
    return body


def _text(page: Reading, body: bytes) -> Iterator[str]:
    try:
        document = anydoc.to_document(body)
    except anydoc.ResourceLimitError as error:
        if (page.file.get("format"), error.limit) == ("xlsx", "max_xml_nodes"):
            return _rows(body)
        raise
    return _lines(page, document.blocks + [block for note in document.notes for block in note.blocks])


def _rows(body: bytes) -> Iterator[str]:
    """Real sheets pass anydoc's limit of nodes. Calamine reads them, though without their number formats."""
    import python_calamine

    try:
        book = python_calamine.load_workbook(io.BytesIO(body))
        for name in book.sheet_names:
            for row in book.get_sheet_by_name(name, load_merged_cells=False).iter_rows():
                yield "\t".join(f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row)
    except python_calamine.CalamineError:
        raise UnreadableError("the document is corrupt") from None


def _refuse_bomb(body: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MOST_UNPACKED:
            raise UnreadableError(f"the document unpacks to more than {MOST_UNPACKED // 2**20} MiB")


def _zip_title(body: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        name = "meta.xml" if "meta.xml" in archive.namelist() else "docProps/core.xml"
        with archive.open(name) as properties:
            return title_in(build_xml(properties.read(_MOST_PROPERTIES).decode())) or ""


def _margins(body: bytes) -> Iterator[str]:
    """The lines of headers and footers, which anydoc leaves out."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        for name in sorted(filter(_MARGIN_PARTS.fullmatch, archive.namelist()), reverse=True):
            with archive.open(name) as part:
                root = build_xml(part.read(_MOST_PROPERTIES).decode(errors="replace"))
            etree.strip_elements(root, *_tags(_UNSEEN), with_tail=False)
            for space in root.iter(_tags(_SPACES)):
                space.text = " "
            for paragraph in root.iter(_tags("p h")):
                paragraph.tail = "\n"
            for margin in root.iter(_tags(_MARGINS)):
                yield from map(field, "".join(margin.itertext()).splitlines())


def _tags(names: str) -> list[str]:
    """In any namespace."""
    return ["{*}" + name for name in names.split()]


def _ole_title(body: bytes) -> str:
    with olefile.OleFileIO(io.BytesIO(body)) as storage:
        summary = storage.getproperties("\x05SummaryInformation")
    title, code_page = summary[_TITLE], summary[_CODE_PAGE] & 0xFFFF
    return str(title.decode("mac-roman" if code_page == 10000 else f"cp{code_page}") if type(title) is bytes else title)


def _lines(page: Reading, blocks: list[anydoc.Block]) -> Iterator[str]:
    for block in blocks:
        if content := block.content:
            yield _words(page, content)
        elif listing := block.list:
            for item in listing.items:
                yield from _lines(page, item.blocks)
        elif table := block.table:
            for row in table.grid:
                cells = (slot.cell for slot in row)
                yield "\t".join(" ".join(_lines(page, cell.blocks)) if cell else "" for cell in cells)
        elif inner := block.blocks:
            yield from _lines(page, inner)
        else:
            yield block.text or ""


def _words(page: Reading, inlines: list[anydoc.Inline]) -> str:
    pieces = []
    for inline in inlines:
        if inline.kind == "link":
            pieces.append(_words(page, inline.content or []))
            if (target := inline.target) and target.kind == "external":
                page.add_link(target.value, field(pieces[-1]))
        else:
            pieces.append("\n" if inline.kind == "line_break" else inline.text or "")
    return "".join(pieces)
