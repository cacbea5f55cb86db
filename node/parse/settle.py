"""The page as its reader would see it. Every reading of HTML starts here, so that they all agree.

`assemble` builds a browser's tree and puts each piece of content in its place. `settle` then takes out what cannot be
seen. Links are read between the two, since a hidden menu still leads somewhere.
"""

import re
from collections import defaultdict
from itertools import islice

import turbohtml
from turbohtml import Comment, Element, Node, Text
from turbohtml.clean import strip_comments_node

from ringcrawl.node.parse.building import build
from ringcrawl.node.parse.superscripts import needs_sign

_DEEPEST_FRAME = 5
_LONGEST_FALLBACK = 200  # nodes side by side; a longer one stays in the page
# React fills a boundary with $RC or $RR, and a gap within a piece with $RS.
_STREAMED = re.compile(r"""\$R([CRS])\(["']([^"']{1,200})["'],\s*["']([^"']{1,200})["']""")
_DISPLAY_NONE = re.compile(r"(?:^|;)\s*+display\s*+:\s*+none", re.IGNORECASE)
_NEVER_HIDDEN = {"html", "head", "body", "script", "style", "meta", "link"}  # a hidden body waits for a script
_OPENERS = ("aria-controls", "data-target", "data-bs-target")
_PANEL = re.compile(r"tab[-_]?(?:pane|content)|tabs?[-_]+panel|accordion|collaps|answer|faq|spoiler")
_QUESTION = ":is(h2,h3,h4,h5,h6,dt):is([aria-expanded],:has(> [aria-expanded]))"
_UNPLACED = re.compile(r"S:[0-9a-f]+$")  # a streamed piece whose script is missing
_OVERLAY = re.compile(r"dialog|modal|pop-?(?:up|over)|menu|dropdown|nav|cookie|consent|tooltip|alert|listbox|search")


def assemble(markup: str, depth: int = 0) -> Element:
    root = build(markup)
    if special := list(root.iter_elements(("template", "iframe"))):
        if any(element.attr("id") for element in special):
            _place_streamed(root)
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
    hidden = [each for each in root.select("[hidden],[style*=display i],dialog") if _is_hidden(each)]
    openers = _openers(root) if hidden else {}
    removed = []
    for element in hidden:
        if _can_be_opened(element, opener := openers.get(element.attr("id") or "")):
            for name in ("hidden", "style"):
                element.attrs.pop(name, None)
            if opener is not None and opener.tag == "button" and opener.attr("role") != "tab":
                opener.tag = "div"  # its label is content, such as a question
        else:
            removed.append((element, element.closest("a")))
            element.extract()
    for element in list(root.iter_elements(("rt", "rp", "rtc", "sup", "sub", "textarea"))):
        if (tag := element.tag) in ("sup", "sub"):
            _keep_apart(element)
        elif tag != "textarea":
            element.extract()
        elif element.text.strip():
            element.tag = "pre"
    return removed


def hides(hidden: str | None, style: str | None) -> bool:
    """Whether these two attributes hide their element."""
    return (hidden is not None and hidden.lower() != "until-found") or bool(style and _DISPLAY_NONE.search(style))


def _is_hidden(element: Element) -> bool:
    if element.tag == "dialog" and "open" not in element.attrs:
        return True
    return element.tag not in _NEVER_HIDDEN and hides(element.attr("hidden"), element.attr("style"))


def _openers(root: Element) -> dict[str, Element]:
    """By the ids of what they open."""
    return {
        name.removeprefix("#"): element
        for element in root.select(",".join(f"[{name}]" for name in _OPENERS))
        for attribute in _OPENERS
        for name in (element.attr(attribute) or "").split()
    }


def _can_be_opened(element: Element, opener: Element | None) -> bool:
    """A collapsed answer or a tab, as opposed to a menu or a pop-up."""
    names = " ".join(element.attr(name) or "" for name in ("role", "class", "id")).lower()
    if element.attr("role") == "tabpanel":
        return True
    if _OVERLAY.search(f"{element.tag} {names}"):
        return False
    if opener is not None:
        return opener.attr("aria-haspopup") in (None, "false") and opener.closest("nav,[role=navigation]") is None
    before = next((node for node in islice(element.previous_siblings, 2) if isinstance(node, Element)), None)
    if before is not None and before.matches(_QUESTION):
        return True
    return bool(_PANEL.search(names) or _UNPLACED.search(element.attr("id") or ""))


def _keep_apart(script: Element) -> None:
    """Ten to the sixth is not 106."""
    node = script.previous_sibling
    if node is None and (parent := script.parent) is not None and parent.matches("span,a,i,b,em,strong,small,font"):
        node = parent.previous_sibling
    if node is not None and needs_sign(node.text, script.text):
        script.insert_before(Text("^" if script.tag == "sup" else "_"))


def _content(template: Element) -> list[Node]:
    return [node for part in template for node in (part if isinstance(part, turbohtml.DocumentFragment) else [part])]


def _attach_shadow(template: Element, hosts: set[Element]) -> None:
    """A shadow root takes its host's place, with the host's children in its slots. Other templates show nothing.

    `hosts` are those that have theirs already.
    """
    host, content = template.parent, _content(template)
    is_shadow = content and template.attr("shadowrootmode") is not None
    template.extract()
    if not (is_shadow and isinstance(host, Element)) or host in hosts:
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


def _place_streamed(root: Element) -> None:
    """Does what the scripts of a page that React has streamed would do."""
    calls = [call for script in root.iter_elements("script") for call in _STREAMED.findall(script.text)]
    by_id = {element.attr("id"): element for element in root.select("[id]")} if calls else {}
    for kind, first, second in calls:
        place, piece = (by_id.pop(name, None) for name in ((second, first) if kind == "S" else (first, second)))
        if (
            place is None
            or piece is None
            or place.tag != "template"
            or piece.tag == "template"
            or piece in place.ancestors
        ):
            continue
        if kind != "S":
            _remove_fallback(place)
        place.insert_before(*piece.extract())


def _remove_fallback(place: Element) -> None:
    """It runs up to the comment that ends the boundary, and may hold other boundaries."""
    depth = 0
    for count, node in enumerate(islice(place.next_siblings, _LONGEST_FALLBACK)):
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
        if depth < 0:
            for _ in range(count):
                assert place.next_sibling is not None
                place.next_sibling.extract()
            return
