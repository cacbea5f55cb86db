"""The text that a browser shows, for a page and for each of its anchors.

One XSLT pass, which runs in C, writes a tree out as its text with marks where structure matters. The rest is string
methods. The marks are C1 controls that no character reference can produce, so once `unmarked` has taken them from the
source, a page cannot forge them.
"""

import re

from lxml import etree

_MARKS = _BREAK, _ANCHOR, _END_ANCHOR, _HIDE, _END_HIDE, _PRE, _END_PRE = "\x82\x83\x84\x86\x87\x88\x89"

_BLOCKS = """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol optgroup option p search
    section summary table tr ul br"""
_BOXES = "button input select td text textarea th"
_PREFORMATTED = "listing plaintext pre xmp"
_UNSHOWN = "annotation annotation-xml audio datalist svg/desc svg/metadata dialog[not(@open)] rp title video"
_RAW = "iframe noembed noframes script style"  # these hold no elements
_HIDDEN, _HIDDEN_ANCHOR = "Hidden", "HiddenAnchor"  # a page's own tags are in lower case
_CHILDREN = "<apply-templates/>"
_TEMPLATES = {
    _BLOCKS: f"{_BREAK}{_CHILDREN}{_BREAK}",
    _BOXES: f"<text> </text>{_CHILDREN}<text> </text>",
    _PREFORMATTED: f"{_PRE}{_CHILDREN}{_END_PRE}",
    f"{_UNSHOWN} {_HIDDEN}": f"{_HIDE}{_CHILDREN}{_END_HIDE}",
    _RAW: "",
    _HIDDEN_ANCHOR: f"{_HIDE}{_ANCHOR}{_CHILDREN}{_END_ANCHOR}{_END_HIDE}",
    "a": f"{_ANCHOR}{_CHILDREN}{_END_ANCHOR}",
    "img": f"<text> {_HIDE}</text><value-of select='@alt'/>{_END_HIDE}",
}
_FLATTEN = etree.XSLT(
    etree.XML(
        "<stylesheet version='1.0' xmlns='http://www.w3.org/1999/XSL/Transform'>"
        "<output method='text' encoding='utf-8'/>"
        + "".join(f"<template match='{'|'.join(tags.split())}'>{body}</template>" for tags, body in _TEMPLATES.items())
        + "</stylesheet>"
    ),
    regexp=False,  # or its functions are registered for every page
)
etree.XSLT.set_global_max_depth(10_000)

_ANCHOR_TEXT = re.compile(f"{_ANCHOR}([^{_ANCHOR}{_END_ANCHOR}]*+)")
_MAY_HIDE = re.compile(rb"hidden(?=[\s/=>])(?<![\w-]hidden)")
_MAY_NOT_DISPLAY = re.compile(rb"display\s*+(?::\s*+(?:none|&)|&)")
_HIDDEN_ATTRIBUTES = etree.XPath("/descendant::*/@hidden")
_STYLE_ATTRIBUTES = etree.XPath("/descendant::*/@style")
DISPLAY_NONE = re.compile(r"(?:^|;)\s*+display\s*+:\s*+none", re.IGNORECASE)
# A hidden body waits for a script to show it. The others are empty, but libxml2 puts what follows them inside.
_NEVER_HIDDEN = {"html", "head", "body", "bgsound", "embed", "keygen", "source", "track", "wbr", *_RAW.split()}


def unmarked(text: str) -> str:
    for mark in _MARKS:
        if mark in text:  # many times faster than a replace that finds nothing
            text = text.replace(mark, "")
    return text


def flatten(roots: list[etree._Element], lowered_source: bytes) -> str:
    """The marked text of the roots and their siblings. Hidden elements are renamed on the way."""
    hiding = []
    if _occurs(lowered_source, b"hidden", _MAY_HIDE):
        hiding += [value for root in roots for value in _HIDDEN_ATTRIBUTES(root) if value.lower() != "until-found"]
    if _occurs(lowered_source, b"display", _MAY_NOT_DISPLAY):
        hiding += [value for root in roots for value in _STYLE_ATTRIBUTES(root) if DISPLAY_NONE.search(value)]
    for value in hiding:
        element = value.getparent()
        if element.tag not in _NEVER_HIDDEN:
            element.tag = _HIDDEN_ANCHOR if element.tag in ("a", _HIDDEN_ANCHOR) else _HIDDEN
    return "".join(str(_FLATTEN(root.getroottree())) for root in roots)


def _occurs(source: bytes, word: bytes, pattern: re.Pattern[bytes]) -> bool:
    """For a pattern that begins with the word, which `rfind` comes to sooner than `find` or `search` does."""
    at = source.rfind(word)
    while at >= 0 and not pattern.match(source, at):
        at = source.rfind(word, 0, at)
    return at >= 0


def anchor_texts(flat: str) -> list[str]:
    """One text for each `a` element. As in a browser, an anchor ends where the next begins."""
    # The marks are not printable, and nor is any white space but the plain one.
    texts = _ANCHOR_TEXT.findall(flat)
    return [text.strip() if text.isprintable() and "  " not in text else _anchor_text(text) for text in texts]


def _anchor_text(text: str) -> str:
    """An anchor that shows no text is named by what it hides, such as an image's alt."""
    return " ".join(_spaced(_shown(text)).split() or _spaced(text).split())


def visible_text(flat: str) -> str:
    """A line for each block. White space is collapsed, except in preformatted text."""
    first, *others = _shown(flat).replace(_ANCHOR, "").replace(_END_ANCHOR, "").split(_PRE)
    lines = _lines(first)
    for other in others:
        preformatted, _, flowing = other.partition(_END_PRE)
        lines.append(preformatted.replace(_BREAK * 2, "\n").replace(_BREAK, "\n").rstrip().lstrip("\n"))
        lines += _lines(flowing.replace(_END_PRE, _BREAK))
    return "\n".join(filter(None, lines))


def _lines(flowing: str) -> list[str]:
    # Most lines have only single spaces, and `isprintable` rules out every other kind of white space.
    lines = filter(None, map(str.strip, flowing.replace("\n", " ").split(_BREAK)))
    return [line if "  " not in line and line.isprintable() else " ".join(line.split()) for line in lines]


def _shown(flat: str) -> str:
    shown, *others = flat.split(_HIDE)
    pieces = [shown]
    depth = 0
    for other in others:
        ends = other.count(_END_HIDE)
        depth = max(0, depth + 1 - ends)
        if not depth:
            pieces.append(other.rpartition(_END_HIDE)[2])
    return "".join(pieces)


def _spaced(flat: str) -> str:
    for mark in _MARKS:
        flat = flat.replace(mark, " ")
    return flat
