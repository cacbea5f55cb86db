"""Keeps raised and lowered numbers apart from the digits before them: 10^6 and 101_2, not 106 and 1012.

anydoc does not tell which text is raised, so the signs are written into an office file before it reads that.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from lxml import etree

Place = TypeVar("Place")

_ORDINALS = {"st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "o", "a", "º", "ª"}
_BRACKETED = re.compile(r"\(.{1,20}[-+\u2212/*]")  # an exponent, and no footnote such as (1)
_LARGEST_PART = 32 * 2**20  # bytes of XML, which take ten times as much as a tree
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, recover=True)
_SHIFT = rb'(?:super|sub)script"|baseline="-?[1-9]|text-position="[^0]'
_BREAKS = {"p", "h", "si", "is", "tab", "br", "cr", "s", "line-break"}
_RTF_TOKEN = re.compile(rb"\\([a-z]+)-?\d* ?|\\'..|\\.|[{}]|([^\\{}\r\n]+)", re.DOTALL)
_RTF_SIGNS = {b"super": "^", b"sub": "_", b"nosupersub": "", b"plain": ""}
_RTF_BREAKS = {b"par", b"line", b"tab", b"cell", b"footnote"}


def needs_sign(before: str, shifted: str) -> bool:
    """Whether raised or lowered text would be read as part of the number before it."""
    text = shifted.strip()
    return (
        before[-1:].isdigit()
        and (
            text[:1].isalnum() or _BRACKETED.match(text) is not None or text.startswith(("+", "-", "\u2212", "\u2013"))
        )
        and text.lower() not in _ORDINALS
    )


def signed_rtf(body: bytes) -> bytes:
    if not re.search(rb"\\su(?:per|b)\b", body):
        return body
    parts, start = [], 0
    for at, sign in signs(_rtf_pieces(body)):
        parts += [body[start:at], sign.encode()]
        start = at
    return b"".join((*parts, body[start:]))


def signed_zip(body: bytes) -> bytes:
    """Of an Office Open XML or OpenDocument file."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        parts = [e.filename for e in archive.infolist() if e.filename.endswith(".xml") and e.file_size <= _LARGEST_PART]
        styles: dict[str, str] = {}
        changed = {}
        for name in sorted(parts, key=lambda name: not name.endswith("styles.xml")):
            if signed := _signed_xml(archive.read(name), styles):
                changed[name] = signed
        if not changed:
            return body
        with zipfile.ZipFile(output := io.BytesIO(), "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                copy.writestr(name, changed.get(name) or archive.read(name))
    return output.getvalue()


def signs(pieces: Iterable[tuple[Place, str, str]]) -> Iterator[tuple[Place, str]]:
    """Where a sign must go. Each piece of text comes with its place, and with "^", "_" or ""."""
    before = last_sign = ""
    for sign, group in groupby(pieces, itemgetter(2)):
        places, texts, _ = zip(*group, strict=True)
        text = "".join(texts)
        if sign and needs_sign(before, text):
            yield places[0], sign
        elif last_sign and before[-1:].isdigit() and text[:1].isdigit():
            yield places[0], " "  # verse 1 of "23 men"
        before, last_sign = text, sign


def _rtf_pieces(body: bytes) -> Iterator[tuple[int, str, str]]:
    shifts = [""]  # of each open group
    for token in _RTF_TOKEN.finditer(body):
        if token[0] == b"{":
            shifts.append(shifts[-1])
        elif token[0] == b"}":
            del shifts[max(1, len(shifts) - 1) :]
        elif token[1] in _RTF_SIGNS:
            shifts[-1] = _RTF_SIGNS[token[1]]
        elif token[1] in _RTF_BREAKS:
            yield token.start(), " ", ""
        elif token[2] or token[0].startswith(b"\\'"):
            yield token.start(), token[0].decode("latin-1"), shifts[-1]


def _signed_xml(xml: bytes, styles: dict[str, str]) -> bytes | None:
    """None if nothing changes. The part's own styles that raise or lower text are added to `styles`."""
    named = (re.escape(f'"{name}"'.encode()) for name in styles)
    if not re.search(b"|".join((_SHIFT, *named)), xml) or (root := etree.fromstring(xml, _PARSER)) is None:
        return None
    for style in root.iter("{*}style"):
        if sign := _sign(style, styles):
            styles[_attribute(style, "styleId") or _attribute(style, "name")] = sign
    found = list(signs(_xml_pieces(root, styles, "")))
    for (element, side), sign in found:
        setattr(element, side, sign + getattr(element, side))
    return etree.tostring(root, encoding="utf-8") if found else None


def _xml_pieces(
    element: etree._Element, styles: dict[str, str], sign: str
) -> Iterator[tuple[tuple[etree._Element, str], str, str]]:
    name = str(element.tag).rpartition("}")[2]
    mixed = str(element.tag).startswith("{urn:oasis")  # OpenDocument has text between elements; the others, in <t>
    if name in _BREAKS:
        yield (element, "text"), " ", ""
    elif name in ("r", "span"):
        sign = _sign(element, styles) or sign
    if element.text and (mixed or name == "t"):
        yield (element, "text"), element.text, sign
    for child in element:
        yield from _xml_pieces(child, styles, sign)
        if mixed and child.tail:
            yield (child, "tail"), child.tail, sign


def _sign(element: etree._Element, styles: dict[str, str]) -> str:
    """Of a run of text or a style."""
    properties = next(element.iterchildren("{*}rPr", "{*}text-properties"), None)
    if properties is None:
        return styles.get(_attribute(element, "style-name"), "")
    shift = _attribute(properties.find("{*}vertAlign"), "val") or _attribute(properties, "text-position")
    if not (shift := shift or properties.get("baseline", "")):
        return styles.get(_attribute(properties.find("{*}rStyle"), "val"), "")
    return "_" if shift.startswith(("sub", "-")) else "" if shift.startswith(("0", "baseline")) else "^"


def _attribute(element: etree._Element | None, name: str) -> str:
    """In any namespace."""
    values = () if element is None else element.items()
    return next((str(value) for key, value in values if str(key).rpartition("}")[2] == name), "")
