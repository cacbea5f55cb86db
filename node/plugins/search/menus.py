"""Which lines of a page's text are menus, and in which languages the rest is."""

import re
from collections import Counter
from collections.abc import Iterable

from turbohtml import Element, Text

from ringcrawl.node.parse.derive.language import detect
from ringcrawl.node.parse.settle import assemble, settle
from ringcrawl.node.parse.text import flatten, squeeze, visible_text

_AROUND = """nav, aside, footer, select, body > header, [role=navigation], [role=banner], [role=contentinfo],
    [role=search], :is(div, ul, table):is([class*=nav i], [class*=menu i], [class*=breadcrumb i], [class*=footer i],
    [class*=cookie i], [id*=nav i], [id*=menu i], [id*=sidebar i], [id*=footer i], [id*=banner i])"""
_DIVIDE = "\ufdd0"  # a noncharacter
_ACCENTED = re.compile(r"[^\W\d\x00-\x7f]")
_SAMPLES, _SAMPLE = 3, 1500  # of each kind of line; and the characters that are worth one
_SHARE = 0.08  # of a page, for a language to count


def _wraps_page(element: Element, size: int) -> bool:
    """A wrapper may be named after its menu, and a `nav` left open; but a real menu may outweigh a short page."""
    return 2 * len(element.text) >= size and (element.tag != "nav" or bool(element.select("h1, p, article")))


def menu_lines(markup: str, link_texts: Iterable[str]) -> set[str]:
    """A wrong guess loses nothing: such lines only count for less."""
    settle(root := assemble(markup))
    if (body := root.find("body")) is None:
        return set()
    body.remove("script, style")
    links = set(link_texts) - {squeeze(heading.text) for heading in body.select("h1, h2, h3, h4")}
    size, main = len(body.text), next(iter(body.select("main, [role=main]")), None)
    menus = [element for element in (main or body).select(_AROUND) if not _wraps_page(element, size)]
    body.append(divide := Element("p"))
    divide.append(Text(_DIVIDE))
    if main is not None:
        body.append(main.extract())
        body.append(divide := Element("p"))
        divide.append(Text(_DIVIDE))
    for element in menus:
        body.append(wrapper := Element("div"))
        wrapper.append(element.extract())
    flatten(body)
    *before, content, after = visible_text(body).split(_DIVIDE)
    return links | set("\n".join([*before, after]).split("\n")).difference(content.split("\n"))


def languages(content: str, main: str) -> list[str]:
    """The main one first. Lines in ASCII are judged apart from the rest, since untranslated ones mostly are."""
    lines = [line for line in content.split("\n", 2000)[:2000] if len(line) > 20]
    accented = [line for line in lines if not line.isascii() and _ACCENTED.search(line)]
    known = set(accented)
    samples = []
    for kind in accented, [line for line in lines if line not in known]:
        count = min(_SAMPLES, 1 + sum(map(len, kind)) // _SAMPLE)
        samples += ["\n".join(kind[len(kind) * n // count : len(kind) * (n + 1) // count]) for n in range(count)]
    sizes = Counter[str]()
    if len(samples := list(filter(None, samples))) > 1:
        for sample in samples:
            sizes[detect(sample, main) or main] += len(sample.encode(errors="replace"))
    others = (language for language, size in sizes.most_common() if size >= _SHARE * sizes.total())
    return list(filter(None, dict.fromkeys([main, *others])))
