"""Code as highlighters mark it up, reduced to its text and language."""

import re
from itertools import islice

from lxml import etree

from ringcrawl.node.parse.derive.tree import Element, all_text, unwrap

_INLINE = ("code", "tt", "kbd", "samp")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|mw-highlight-lang-|brush: ?|sourceCode )([\w+#-]+)"
)
_BARE_LANGUAGE = re.compile(r"^(?:highlight |hljs )([\w+#-]+)$|^(rust) ")
_BREAK = re.compile(r"\s*\n\s*")
_HAS_LINES = etree.XPath("boolean(.//br | .//div | .//p | .//li | .//tr | .//@class[contains(., 'line')])")
_NO_LANGUAGE = {"default", "none", "text", "plain", "plaintext", "notranslate", "nohighlight", "undefined"}


def tidy_code(root: Element) -> None:
    """Afterwards neither `pre` nor `code` has children, and there are no spans, of which highlighters make so many."""
    for element in root.iter("listing", "xmp", "plaintext"):
        element.tag = "pre"
    for element in root.iter("code"):
        if "whitespace-pre" in element.get("class", "") and next(element.iterancestors("pre"), None) is None:
            element.tag = "pre" if "\n" in all_text(element) else "code"
    for block in list(root.iter("pre")):
        language, text = _language(block), _text(block)
        block.clear(keep_tail=True)
        if (label := block.getprevious()) is not None and label.get("class") == "lang" and label.text == language:
            label.text = None
        block.text = text.strip("\n") + "\n"
        if language:
            block.set("class", f"language-{language}")
    etree.strip_tags(root, "span")
    unwrap(root, [code for block in root.iter("pre") for code in block.iterancestors(_INLINE)])
    for code in list(root.iter(_INLINE)):
        if code.tag == "code" and not len(code) and "\n" not in (code.text or ""):
            continue
        text, links = _text(code), code.findall(".//a[@href]")
        href = links[0].get("href") if len(links) == 1 and all_text(links[0]) == text else None
        code.clear(keep_tail=True)
        if href is not None and href.isprintable():
            code.tag = "a"
            code.set("href", href)
            code = etree.SubElement(code, "code")
        code.tag, code.text = "code", _BREAK.sub(" ", text)


def _text(block: Element) -> str:
    if not (len(block) and _HAS_LINES(block)):
        return all_text(block)
    pieces = [""]
    for event, element in etree.iterwalk(block, events=("start", "end")):
        if event == "start":
            text = "\n" if element.tag == "br" else element.text
        else:
            text = None if element is block else element.tail
            is_line = element.tag in ("div", "p", "li", "tr") or _is_line(element)
            is_blank = is_line and not all_text(element) and element.find("br") is None
            if is_line and not (text or "").startswith("\n") and (is_blank or not pieces[-1].endswith("\n")):
                pieces.append("\n")
        if text:
            pieces.append(text)
    return "".join(pieces)


def _is_line(element: Element) -> bool:
    following = element.getnext()
    is_broken = following is not None and following.tag == "br"
    return not is_broken and not {"line", "highlight-line", "code-line"}.isdisjoint(element.get("class", "").split())


def _has_label(holder: Element) -> bool:
    """Of the tab that it is the panel of."""
    return holder[0].get("class") == "tab-label"


def _language(block: Element) -> str | None:
    wrappers = [holder for holder in islice(block.iterancestors(), 6) if len(holder) <= 2 + _has_label(holder)]
    for element in (*block.findall("code"), block, *wrappers):
        names = element.get("class", "")
        match = _LANGUAGE.search(names) or _BARE_LANGUAGE.search(names)
        name = element.get("data-language") or element.get("data-lang") or (match and match[match.lastindex or 0])
        if name and re.fullmatch(r"[\w+#-]{1,30}", name):
            return None if name.lower() in _NO_LANGUAGE else name.lower()
    return None
