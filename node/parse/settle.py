"""The page as its reader would see it. Every reading of HTML starts here, so that they all agree.

`assemble` builds a browser's tree and puts each piece of content in its place. `settle` then takes out what cannot be
seen. Links are read between the two, since a hidden menu still leads somewhere.
"""

import re
from collections import defaultdict
from itertools import islice
from operator import itemgetter

from turbohtml import Element, Node, Text
from turbohtml.clean import strip_comments_node

from ringcrawl.node.parse.building import build
from ringcrawl.node.parse.streamed import place_streamed, template_content
from ringcrawl.node.parse.superscripts import needs_sign
from ringcrawl.node.parse.text import squeeze

_DEEPEST_FRAME = 5
_HOST = re.compile(r".*-.*|article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span")
_STYLED = "[hidden],[style]:is([style*=display i],span[style*=vertical-align i]),dialog"
_DISPLAY = re.compile(r"(?:^|;|\*/)\s*+display\s*+:\s*+([a-z-]++)\s*+(!?)")
_SHIFTED = re.compile(r"vertical-align\s*+:\s*+(su[pb])", re.IGNORECASE)
_AS_BLOCK = re.compile(r"display\s*+:\s*+(?:block|flex|grid|list-item|table)", re.IGNORECASE)
_INLINE = {"a", "b", "em", "font", "i", "small", "span", "strong", "u"}
_FARTHEST_NEIGHBOUR = 6  # steps out of wrappers and over empty elements
_LONGEST_LABEL = 20  # characters
_DEEPEST_MEASURED = 50  # below this depth a panel is not measured, since nested ones would measure the same text again
_NEVER_HIDDEN = {"html", "head", "body", "script", "style", "meta", "link"}  # a hidden body waits for a script
_OPENERS = ("aria-controls", "data-target", "data-bs-target")
_OPENING = ",".join(f"[{name}]" for name in (*_OPENERS, "data-toggle", "data-bs-toggle"))
_SURE_PANEL = re.compile(r"tab[-_]?(?:pane|content)|tabs?[-_]+panel|accordion|answer|faq|spoiler")
_PANEL = re.compile(rf"{_SURE_PANEL.pattern}|collaps|disclosure|toggle[-_]?content")
_QUESTION = ":is(h2,h3,h4,h5,h6,dt):is([aria-expanded],:has(> [aria-expanded]))"
_DISCLOSURE = "button[aria-expanded]"
_SWITCH = ":is(button,[onclick],[aria-expanded],:is(h2,h3,h4,h5,h6,dt):has(> button)):not([aria-haspopup=true])"
_OUTCOME = (  # what came of a click, which the page holds ready in every variant
    "[aria-live],[role=status],[type=submit] + *,"
    "[class*=error i],[class*=success i],[class*=thank i],[class*=toast i],[class*=loading i]"
)
_UNPLACED = re.compile(r"S:[0-9a-f]+$")  # a streamed piece whose script is missing
_OVERLAY = re.compile(
    r"dialog|modal|pop-?(?:up|over)|menu|dropdown|nav(?![ay])|cookie|consent|tooltip|alert|listbox|(?<!re)search"
)


def assemble(markup: str, depth: int = 0) -> Element:
    root = build(markup)
    if special := list(root.iter_elements(("template", "iframe"))):
        if any(element.attr("id") for element in special):
            place_streamed(root)
        hosts = set[Element]()
        for element in reversed(special):  # the inner ones first
            if element.tag == "template":
                _attach_shadow(element, hosts)
            elif (source := element.attr("srcdoc")) and depth < _DEEPEST_FRAME:
                _inline_frame(element, assemble(source, depth + 1))
    strip_comments_node(root)
    return root


def settle(root: Element) -> list[tuple[Element, Element | None]]:
    """Returns the elements that it took out, each with the link that it stood in."""
    hidden = []
    for element in root.select(_STYLED):
        if _is_hidden(element):
            hidden.append(element)
        elif element.tag == "span" and (shift := _SHIFTED.search(element.attr("style") or "")):
            _keep_apart(element, shift[1].lower())
        elif element.tag in _INLINE and _AS_BLOCK.search(element.attr("style") or "") and not element.closest("pre"):
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
    openers = _openers(root) if hidden else {}
    removed = []
    for element in hidden:
        if _can_be_opened(element, opener := openers.get(element.attr("id") or "")):
            for name in ("hidden", "style"):
                element.attrs.pop(name, None)
            if opener is None and (before := _before(element)) is not None and before.matches(_DISCLOSURE):
                opener = before
            if opener is not None and opener.tag == "button" and opener.attr("role") != "tab":
                opener.tag = "div"  # its label is content, such as a question
        else:
            removed.append((element, element.closest("a")))
            element.extract()
    undrawn = set[Element]()
    for element in list(root.iter_elements(("rt", "rp", "rtc", "sup", "sub", "textarea", "math", "mjx-container"))):
        if (tag := element.tag) in ("sup", "sub"):
            _keep_apart(element, tag)
        elif tag in ("math", "mjx-container"):
            _undraw(element, undrawn)
        elif tag != "textarea":
            element.extract()
        elif element.text.strip():
            element.tag = "pre"
    return removed


def hides(hidden: str | None, style: str | None) -> bool:
    """Whether these two attributes hide their element."""
    if style and (values := _DISPLAY.findall(style.lower())):
        return bool(max(reversed(values), key=itemgetter(1))[0] == "none")  # the last, unless another is important
    return hidden is not None and hidden.lower() != "until-found"


def _is_hidden(element: Element) -> bool:
    if element.tag == "dialog" and "open" not in element.attrs:
        return True
    return element.tag not in _NEVER_HIDDEN and hides(element.attr("hidden"), element.attr("style"))


def _openers(root: Element) -> dict[str, Element]:
    """By the ids of what they open."""
    return {
        name.removeprefix("#"): element
        for element in root.select(_OPENING)
        for attribute in (*_OPENERS, "href")
        for name in (element.attr(attribute) or "").split()
    }


def _can_be_opened(element: Element, opener: Element | None) -> bool:
    """A collapsed answer or a tab, as opposed to a menu or a pop-up."""
    if element.attr("role") == "tabpanel":
        return True
    kind, name = f"{element.tag} {element.attr('role') or ''} {element.attr('class') or ''}".lower(), element.attr("id")
    # A panel's id may name its subject, as "faq-cookies" does.
    names = kind if _SURE_PANEL.search(kind) else f"{kind} {name or ''}".lower()
    if _OVERLAY.search(names):
        return False
    if opener is not None:
        return opener.attr("aria-haspopup") in (None, "false") and opener.closest("nav,[role=navigation]") is None
    if (before := _before(element)) is not None and before.matches(_QUESTION):
        return True
    if _PANEL.search(names) or _UNPLACED.search(name or ""):
        return True
    return ("x-show" in element.attrs or (before is not None and before.matches(_SWITCH))) and _is_passage(element)


def _is_passage(element: Element) -> bool:
    """As opposed to the other things that a script shows on a click: a menu, a form, or a word such as "Copied"."""
    if element.tag in _INLINE or element.matches(_OUTCOME) or element.closest("header,nav,[role=navigation]"):
        return False
    if next(islice(element.ancestors, _DEEPEST_MEASURED, None), None) is not None:
        return True
    if element.find("input"):
        return False
    size, linked = len(squeeze(element.text)), sum(len(squeeze(link.text)) for link in element.find_all("a"))
    return size > _LONGEST_LABEL and size > 2 * linked


def _before(element: Element) -> Element | None:
    return next((node for node in islice(element.previous_siblings, 2) if isinstance(node, Element)), None)


def _keep_apart(script: Element, tag: str) -> None:
    """Ten to the sixth is not 106, nor is verse 1 of "23 men" 123."""
    text = script.text
    if needs_sign(_beside(script, "previous_sibling"), text):
        script.insert_before(Text("^" if tag == "sup" else "_"))
    if text[-1:].isdigit() and _beside(script, "next_sibling")[:1].isdigit():
        script.insert_after(Text(" "))


def _undraw(formula: Element, done: set[Element]) -> None:
    """KaTeX and MathJax draw a formula glyph by glyph, which reads as other numbers. Its MathML or TeX is kept."""
    if formula.tag == "math":
        if (holder := formula.closest(".katex")) and holder not in done:
            done.add(holder)
            holder.remove(".katex-html")
    elif source := formula.select_one("[data-latex]"):
        formula.text = formula.attrs["data-latex"] = source.attr("data-latex") or ""
    elif formula.find("math"):
        formula.remove("mjx-math, svg")


def _beside(node: Node, side: str) -> str:
    """The text that touches it on one side."""
    for _ in range(_FARTHEST_NEIGHBOUR):
        if (sibling := getattr(node, side)) is not None:
            node = sibling
            if (text := node.text) or (isinstance(node, Element) and node.tag not in _INLINE):
                return str(text)
        elif isinstance(parent := node.parent, Element) and parent.tag in _INLINE:
            node = parent
        else:
            break
    return ""


def _attach_shadow(template: Element, hosts: set[Element]) -> None:
    """A shadow root takes its host's place, with the host's children in its slots. Other templates show nothing.

    `hosts` are those that have theirs already.
    """
    host, content = template.parent, template_content(template)
    is_shadow = content and (template.attr("shadowrootmode") or "").lower() in ("open", "closed")
    template.extract()
    if not (is_shadow and isinstance(host, Element)) or host in hosts or not _HOST.fullmatch(host.tag):
        return
    hosts.add(host)
    assigned = defaultdict[str, list[Node]](list)
    for child in list(host):
        assigned[(child.attr("slot") or "") if isinstance(child, Element) else ""].append(child.extract())
    host.extend(content)
    for slot in list(host.iter_elements("slot")):
        nodes = assigned.pop(slot.attr("name") or "", [])
        if any(isinstance(node, Element) or (isinstance(node, Text) and node.data.strip()) for node in nodes):
            slot.clear()
            slot.extend(nodes)
        slot.tag = "span"
    if assigned:
        host.append(rest := Element("span", {"hidden": ""}))  # first, since nodes are copied from one tree to another
        rest.extend([node for nodes in assigned.values() for node in nodes])


def _inline_frame(frame: Element, inner: Element) -> None:
    del frame.attrs["srcdoc"]
    if (body := inner.find("body")) is not None:
        body.remove("meta,base,title")  # they speak for the frame alone
        body.tag = "div"
        body.attrs.update({name: value for name in ("hidden", "style") if (value := frame.attr(name)) is not None})
        frame.insert_after(body)
