"""A page's content as GitHub-flavoured Markdown.

The converter escapes either nothing or every hyphen and underscore. So the characters that need an escape are swapped
for noncharacters before it runs, and for their escapes afterwards.
"""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

import can_ada
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree

from ringcrawl.node.parse.derive.anchors import mark_headings, take_marks
from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.formulas import FORMULA
from ringcrawl.node.parse.derive.manuals import ENTRY, head_entries, quote_notes
from ringcrawl.node.parse.derive.room import Room
from ringcrawl.node.parse.derive.tables import tidy_tables
from ringcrawl.node.parse.derive.tree import Element, all_text, drop, is_inside, unwrap
from ringcrawl.node.parse.text import squeeze
from ringcrawl.node.parse.trees import fit

_OPTIONS = ConversionOptions(
    bullets="-",
    autolinks=False,
    br_in_tables=True,
    compact_tables=True,
    extract_metadata=False,
    preprocessing=PreprocessingOptions(enabled=False),
)
_ESCAPES = {"<": "&lt;", "&": "&amp;"} | {character: f"\\{character}" for character in "\\`*_[]~#>+-=.)!"}
_STAND_INS = {character: chr(0xFDD0 + number) for number, character in enumerate(_ESCAPES)}
_RESTORE = {_STAND_INS[character]: escape for character, escape in _ESCAPES.items()}
_STAND_IN = re.compile("[\ufdd0-\ufdef]")
_MARKER = re.compile(r"( ?(?:\d{1,9}(?=[.)](?: |$)))?)((?<=\d)[.)]|>|[-+*#=](?=[-#=]*(?: |$)))")
_STARTS_LINE = {"p", "div", "li", "blockquote", "br", "hr", "pre", "ul", "ol", "table"}
_SPACES = re.compile("  +")
_MAY_BE_SPECIAL = re.compile(r"[<&\\`\[\]*_~]")
_SPECIAL = re.compile(
    r"<(?!=?\s)|&(?=#?\w*+(?:;|\Z))|\\(?![^\W_])|[`\[\]]|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~"
)
_KEPT_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}, "input": {"type", "checked"}}
_KEPT_ATTRIBUTES |= {"td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}, "pre": {"class"}}
_KEPT = "blockquote br b strong i em del s code div p hr ul li table caption thead tbody tfoot tr"
_KEPT_TAGS = {*_KEPT_ATTRIBUTES, *HEADINGS, *_KEPT.split()}
_BLOCKS = """address article aside body center dd details dl dt fieldset figcaption figure footer form header hgroup
    html legend main nav section summary"""
_RENAMED = dict.fromkeys(_BLOCKS.split(), "div") | {"menu": "ul", "dir": "ul", "strike": "del", "var": "em"}
_LAZY = re.compile(
    r"(?:data-)?(?:lazy|orig|actual|full)\w*-?src(?:set)?|data-(?:src|srcset|original|lazy|lazyload|echo)"
)
_SUM, _JOINED = re.compile(r"[-\u2212]?\w++ ?[-+\u2212/*]"), re.compile("[A-Za-z]")
_BLANK = "\u200b \n\t\xa0"
_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:")
_UNSAFE_IN_URL = re.compile(r"[\s<>()\\`|]")
_LINKS_LOST = "its links are too many or too long, so in Markdown the last ones are plain text"
_INDENTS_LOST = "its lists and quotations nest too deeply, so in Markdown the last ones are plain text"
_COUNT = etree.XPath("count(descendant::*)")


def from_element(content: Element, url: str, base: str, room: Room, with_anchors: bool) -> tuple[str, dict[int, str]]:
    """Uses up the content. Also gives the anchors of its headings by line, if they are wanted."""
    (root := content.makeelement("div")).append(content)
    content.tail = None
    if content.tag in ("table", "tbody", "tr", "td") and next(content.iter("th"), None) is None:
        content.tag = "div"
    if _plain(whole := all_text(root)) != whole:
        for element in root.iter():
            element.text, element.tail = _plain(element.text), _plain(element.tail)
    _delimit_formulas(root)
    quote_notes(root)
    head_entries(root, url)
    tidy_tables(root)
    _resolve(root, url, base, room)
    anchors = mark_headings(root) if with_anchors else []
    _simplify(root)
    _bound_indents(root, room)
    for element in root.iter():
        tag, text, tail = element.tag, element.text, element.tail
        if text and tag not in ("pre", "code") and (flowed := _flow(text, tag in _STARTS_LINE)) != text:
            element.text = flowed or None
        if tail and (flowed := _flow(tail, tag in _STARTS_LINE)) != tail:
            element.tail = flowed or None
    html = etree.tostring(root, method="html", encoding="unicode")
    markdown = convert(html.replace("!<a ", _STAND_INS["!"] + "<a "), _OPTIONS).content or ""  # or it would be an image
    markdown = _restore(markdown).strip("\n") + "\n" if markdown.strip() else ""
    return take_marks(markdown, anchors) if anchors else (markdown, {})


def from_text(text: str) -> str:
    """Plain text, with nothing in it that a renderer would take for HTML or a link."""
    text = _restore(_protect(_plain(text) or "")).strip()
    return text + "\n" if text else ""


def _plain(text: str | None) -> str | None:
    return _STAND_IN.sub("", fit(text)) if text else None


def _protect(text: str) -> str:
    return _SPECIAL.sub(lambda match: _STAND_INS[match[0]], text) if _MAY_BE_SPECIAL.search(text) else text


def _flow(text: str, starts_line: bool) -> str:
    if not text.strip(" \t\r\n"):
        return "" if starts_line else " "
    text = text.replace("\n", " ").replace("\t", " ").replace("\r", " ")
    text = _protect(_SPACES.sub(" ", text) if "  " in text else text)
    if starts_line and (marker := _MARKER.match(text)):
        return marker[1] + _STAND_INS[marker[2]] + text[marker.end() :]
    return text


def _restore(text: str) -> str:
    return _STAND_IN.sub(lambda match: _RESTORE.get(match[0], match[0]), text)


def _delimit_formulas(root: Element) -> None:
    """GitHub's notation, $`x`$, in which TeX needs no escapes."""
    for code in root.findall(f".//code[@class='{FORMULA}']"):
        code.addprevious(opening := etree.Element("span"))
        opening.text, code.tail = "$", "$" + (code.tail or "")


def _addresses(image: Element) -> Iterator[str]:
    """Best first. An image that loads lazily has a placeholder in `src`, and its address in another attribute."""
    holder = next(image.iterancestors("picture"), None)
    for element in (image, *(() if holder is None else islice(holder.iter("source"), 5))):
        lazy = [name for name in map(str, element.attrib) if _LAZY.fullmatch(name)]
        for name in (*sorted(lazy, key=lambda name: "srcset" in name), "src", "srcset"):
            if value := element.get(name, "").strip():
                yield value.split()[0].rstrip(",") if "srcset" in name else value


def _is_stand_in(image: Element) -> bool:
    """Whether the real image follows it, for browsers without scripts."""
    after = image.getnext()
    return after is not None and after.tag == "noscript" and after.find(".//img") is not None


def _resolve(root: Element, url: str, base: str, room: Room) -> None:
    """Makes the addresses of links and images absolute. One that has none, or finds no room, leaves only its text."""
    resolved = cache(partial(_absolute, can_ada.parse(base)))

    def absolute(href: str | None) -> str | None:
        address = resolved(href) if href is not None and room.take(0, _LINKS_LOST) else None
        return address if address and room.take(len(address), _LINKS_LOST) else None

    plain: list[Element] = []
    missing: list[Element] = []
    for image in root.iter("img"):
        if _is_stand_in(image):
            missing.append(image)
            continue
        alt = squeeze(_plain(image.get("alt")))
        if source := next(filter(None, map(absolute, _addresses(image))), None):
            image.set("src", source)
            image.set("alt", _protect(alt))
        else:
            image.text = alt
            plain.append(image)
    with_code = {link for code in root.iter("pre") for link in code.iterancestors("a")}
    for link in root.iter("a"):
        href = absolute(link.get("href"))
        is_permalink = href and href.partition("#")[0] == url and link.get("class") != ENTRY
        if not ((link.text or "").strip(_BLANK) or all_text(link).strip(_BLANK)) and link.find(".//img") is None:
            (plain if link.text else missing).append(link)
        elif not href or (is_permalink and is_inside(link, *HEADINGS)) or link in with_code:
            plain.append(link)
        else:
            link.set("href", href)
    drop(root, missing)
    unwrap(root, plain)


def _absolute(base: can_ada.URL, href: str) -> str | None:
    try:
        url: str = (base + href).href
    except ValueError:
        return None
    return _UNSAFE_IN_URL.sub(lambda match: f"%{ord(match[0]):02X}", url) if url.startswith(_SCHEMES) else None


def _bound_indents(root: Element, room: Room) -> None:
    """Markdown repeats the indent of a list or a quotation on each line inside it."""
    for block in list(root.iter("blockquote", "ul", "ol")):
        lines = int(_COUNT(block)) + sum((code.text or "").count("\n") for code in block.iter("pre"))
        if not room.take(lines * (3 + len(block.get("start", "")[:20])), _INDENTS_LOST):
            for element in (block, *block.iterchildren("li")):
                element.tag = "div"


def _simplify(root: Element) -> None:
    """Leaves only the tags that Markdown has, so that the converter neither writes HTML nor leaves anything out."""
    for element in root.iterdescendants("sup", "q", "label"):
        if (tag := element.tag) != "label" and element.find("a") is None and all_text(element).strip():
            opening, closing = ("“", "”") if tag == "q" else _around_raised(element)
            element.text, element.tail = opening + (element.text or ""), closing + (element.tail or "")
        elif tag == "label":
            element.tail = " " + (element.tail or "")
    for quotation in root.iter("blockquote"):
        if not is_inside(quotation, "table"):  # the converter would join it to a quotation that follows
            quotation.addnext(end := etree.Element("br"))
            end.tail, quotation.tail = quotation.tail, None
    # The commonest attributes go at once, which leaves little for the loop.
    languages = [(block, block.get("class", "")) for block in root.iter("pre")]
    etree.strip_attributes(root, "class", "id", "title", "style")
    for block, language in languages:
        block.set("class", language)
    others = []
    for element in root.iterdescendants():
        if (tag := str(element.tag)) in _RENAMED:
            element.tag = _RENAMED[tag]
        elif tag not in _KEPT_TAGS:
            others.append(element)
        if (names := element.keys()) and not (kept := _KEPT_ATTRIBUTES.get(tag, set())).issuperset(names):
            attributes = [(name, fit(value)) for name, value in element.items() if name in kept]
            element.attrib.clear()
            element.attrib.update(attributes)
    unwrap(root, others)


def _around_raised(element: Element) -> tuple[str, str]:
    """x^(n+1) and e^(x)y need brackets to show where the raised text ends."""
    caret = "" if _text_before(element).endswith("^") else "^"
    is_unclear = _SUM.match(all_text(element)) or _JOINED.match(element.tail or "")
    return (caret + "(", ")") if is_unclear else (caret, "")


def _text_before(element: Element) -> str:
    before, parent = element.getprevious(), element.getparent()
    return (before.tail if before is not None else parent.text if parent is not None else None) or ""
