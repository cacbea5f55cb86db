"""Where a page's content is, which both its main text and its Markdown are made from."""

import re
from collections import Counter
from collections.abc import Container
from copy import deepcopy

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import (
    HEADINGS,
    Size,
    boilerplate_in,
    flatten_depths,
    remove_controls,
    sizes,
)
from ringcrawl.node.parse.derive.code import tidy_code
from ringcrawl.node.parse.derive.formulas import write_formulas
from ringcrawl.node.parse.derive.genres import comments_in, facts_in, is_discussion, lead_in, says_article
from ringcrawl.node.parse.derive.labels import mains_in, names_of
from ringcrawl.node.parse.derive.selectors import elements
from ringcrawl.node.parse.derive.story import TELLING, Story
from ringcrawl.node.parse.derive.tabs import label_panels
from ringcrawl.node.parse.derive.tree import Element, all_text, block_text, drop, is_inside
from ringcrawl.node.parse.text import squeeze
from ringcrawl.node.parse.trees import fit

# The class or id of the content's element in documentation, best first.
_GENERATED = (
    "theme-doc-markdown",  # Docusaurus
    "md-content__inner",  # Material for MkDocs
    "markdown-section",  # GitBook, docsify
    "vp-doc",  # VitePress
    "sl-markdown-content",  # Starlight
    "mw-content-text",  # MediaWiki
    "furo-main-content",  # Sphinx's themes, and MkDocs's "readthedocs"
    "bd-article",
    "rst-content",
    "bodywrapper",
)
_GENERATORS = ("docbook", "docutils", "sphinx", "mkdocs", "gitbook", "javadoc", "rustdoc", "mediawiki", "docusaurus")
_TAGS = re.compile(r"(?<![a-z])tags(?![a-z])")
_DEEPEST = 100
_SHORT = 250  # below this many characters, trafilatura takes the whole page, menus included
_MOST_ELEMENTS, _MOST_TEXT = 20_000, 1_000_000  # trafilatura's time grows faster than the page
_COUNT = etree.XPath("count(descendant::*)")


def main_content(root: Element, url: str) -> Element:
    """The content of a settled page, without the navigation in and around it. The page is used up."""
    return _Choice(root, url).content()


def selected_content(root: Element, selector: str) -> Element | None:
    """A copy of all that the selector matches, but for controls. None if that shows nothing."""
    matches, content = dict.fromkeys(elements(root, selector)), root.makeelement("div")
    for match in matches:
        if not any(outer in matches for outer in match.iterancestors()):
            etree.SubElement(content, "div").append(copy := deepcopy(match))
            copy.tail = None
    for part in list(content.iter("html", "body", "caption", "thead", "tbody", "tfoot", "tr", "th", "td")):
        if not is_inside(part, "table"):
            part.tag = "div"
    flatten_depths(content, _DEEPEST)
    _remove_soft_hyphens(content)
    write_formulas(content)
    label_panels(content)
    remove_controls(content)
    tidy_code(content)
    return content if all_text(content).strip() else None


class _Choice:
    def __init__(self, root: Element, url: str) -> None:
        self._root, self._url = root, url
        self._title = squeeze(root.findtext(".//title"))
        generators = [meta.get("content", "") for meta in root.iter("meta") if meta.get("name") == "generator"]
        self._is_generated = any(name in " ".join(generators).lower() for name in _GENERATORS)

    def content(self) -> Element:
        root = self._root
        flatten_depths(root, _DEEPEST)
        _remove_soft_hyphens(root)
        manual = _named_by_generator(root)
        write_formulas(root)
        label_panels(root)
        page = None if self._is_generated or manual is not None else deepcopy(root)
        remove_controls(root)
        tidy_code(root)
        if page is not None:
            return self._of_any_page(page)
        if manual is None and (manual := _main(root)) is None:
            manual = next(root.iter("body"), root)
        _remove_boilerplate(manual, is_content=True)
        return self._with_heading(manual, self._heading_before(manual))

    def _of_any_page(self, page: Element) -> Element:
        root, size = self._root, sizes(self._root)
        is_judged = _SHORT <= size[root].prose <= _MOST_TEXT and _COUNT(page) <= _MOST_ELEMENTS
        comments, is_article = comments_in(root), says_article(page)
        if comments and is_discussion(page, self._url, comments):
            return self._of_discussion(comments)
        story = Story(page if is_judged else None, self._url)
        marked, weights = _marked(root, size), story.weights(root)
        if marked is not None and weights[marked] * 2 < weights[root]:
            marked = None  # the story stands elsewhere
        element = root if marked is None else marked
        heading = self._heading_before(element)
        # A class such as "section--ads" may only say that there is room for them.
        told = {
            block
            for block, weight in weights.items()
            if weight * 2 >= max(_SHORT, min(sum(size[block]), weights[root]))
        }
        told -= {block for block in comments if weights[root] - weights[block] >= _SHORT}
        if not _remove_boilerplate(element, marked is not None, told):
            return element
        # News sites put teasers and players inside their landmarks too.
        is_news = is_article and next(element.iter("pre", "th"), None) is None
        if marked is None or is_news:
            facts = [fact for fact in facts_in(element) if not _is_in_teaser(fact, weights)]
            lead = lead_in(element, page)
            element = _narrowed(element, story, facts + lead if is_news else [], is_news)
            heading = self._heading_before(element)
            # trafilatura looks for an article, and passes over much of a manual or a list.
            least = 0.8 if element.find(".//pre") is not None else 0.25 if marked is None else 0.5
            if story.length >= max(_SHORT, least * sum(sizes(element)[element])):
                story.prune(element, facts, lead)
        else:
            story.trim_links(element)
        _remove_tags(element)
        return self._with_heading(element, heading)

    def _of_discussion(self, answers: list[Element]) -> Element:
        main = _main(self._root)
        is_marked = main is not None and all(main in block.iterancestors() for block in answers)
        element = main if main is not None and is_marked else self._root
        heading = self._heading_before(element)
        _remove_boilerplate(element, is_marked, set(answers))
        return self._with_heading(element, heading)

    @staticmethod
    def _with_heading(element: Element, heading: Element | None) -> Element:
        if heading is not None:
            heading = deepcopy(heading)
            heading.tail, element.text = None, None
            element.insert(0, heading)
        return element

    def _heading_before(self, element: Element) -> Element | None:
        """The page's title, where it stands outside the content."""
        if element.find(".//h1") is not None or (element.text or "").strip():
            return None
        title, found = self._title, None
        for other in self._root.iter():
            if other is element:
                break
            if other.tag in ("h1", "h2") and (text := block_text(other)):
                is_logo = other.find(".//a[@href='/']") is not None
                if title.startswith(text) or (
                    found is None and other.tag == "h1" and not is_logo and text not in title
                ):
                    found = other
        return found


def _remove_soft_hyphens(root: Element) -> None:
    if "\xad" in all_text(root):
        for element in root.iter():
            element.text = element.text and fit(element.text.replace("\xad", ""))
            element.tail = element.tail and fit(element.tail.replace("\xad", ""))


def _named_by_generator(root: Element) -> Element | None:
    named: dict[str, Element] = {}
    for element in root.iter("div", "article", "section", "main"):
        for label in names_of(element).split():
            named.setdefault(label, element)
    return next((named[name] for name in _GENERATED if name in named), None)


def _main(root: Element) -> Element | None:
    """The largest main landmark. One that holds only a headline is closed too early."""
    main = max(mains_in(root), key=_length, default=None)
    return main if main is not None and _length(main) > sum(map(_length, main.iter("h1"))) else None


def _length(element: Element) -> int:
    return len("".join(all_text(element).split()))


def _marked(root: Element, size: dict[Element, Size]) -> Element | None:
    """What the page marks as its content: its one large article, or else its main landmark."""
    main = _main(root)
    scope = root if main is None else main
    article = max(root.iter("article"), key=lambda element: size[element].prose, default=None)
    if article is not None and size[article].prose > 0.7 * size[scope].prose and scope in article.iterancestors():
        siblings = article.itersiblings("article"), article.itersiblings("article", preceding=True)
        if all(next(others, None) is None for others in siblings):
            return article
    return main


def _remove_boilerplate(element: Element, is_content: bool, spared: Container[Element] = ()) -> bool:
    """Declines if nothing would be left, as of a page of nothing but links."""
    found = set(boilerplate_in(element, is_content, spared))
    if has_more := _has_text(element, found):
        drop(element, list(found))
    return has_more


def _has_text(element: Element, without: Container[Element]) -> bool:
    return bool((element.text or "").strip()) or any(
        (child.tail or "").strip() or (child not in without and _has_text(child, without)) for child in element
    )


def _is_in_teaser(element: Element, weights: dict[Element, int]) -> bool:
    """In another article than the story's."""
    article = next(element.iterancestors("article"), None)
    return article is not None and weights[article] < _SHORT


def _remove_tags(root: Element) -> None:
    """A post's list of tags, which is small beside it."""
    lists = [block for block in root.iterdescendants("div", "section", "ul", "p") if _TAGS.search(names_of(block))]
    size = sizes(root) if lists else {}
    drop(root, [block for block in lists if size[block].mostly_links and sum(size[block]) * 5 < size[root].prose])


def _narrowed(root: Element, story: Story, facts: list[Element], is_news: bool) -> Element:
    """The smallest element with the code, the facts and the story."""
    weights = story.weights(root, once=True)
    holders = Counter(holder for fact in facts for holder in (fact, *fact.iterancestors()))
    for code in root.iter("pre"):
        for holder in (code, *code.iterancestors()):
            weights[holder] = weights.get(holder, 0) + story.length
    best = root
    while len(best) and weights[root]:
        child = max(best, key=weights.__getitem__)
        if weights[child] < 0.95 * weights[root] or not _is_wrapper(child) or (_has_own_content(best) and not is_news):
            break
        if holders[child] < len(facts):
            break
        best = child
    _trim_menus(best, sizes(best))
    return best


def _is_wrapper(element: Element) -> bool:
    if element.tag == "table":
        return element.find(".//th") is None and next(element.iter("p", "br", "div"), None) is not None
    return element.tag in ("body", "main", "div", "section", "article", "center", "form", "font", "tbody", "tr", "td")


def _has_own_content(element: Element) -> bool:
    return any(child.tag in (*HEADINGS, "dl") or (child.tag == "table" and not _is_wrapper(child)) for child in element)


def _trim_menus(root: Element, size: dict[Element, Size]) -> None:
    """Removes the blocks of links before and after the prose, unless links are what the page is for."""
    if size[root].prose < _SHORT and not any(size[p].prose >= TELLING for p in root.iter("p")):
        return
    menus = []
    for children in (root, reversed(root)):
        for child in children:
            if child.tag in HEADINGS or not (size[child].mostly_links or size[child].prose < TELLING):
                break
            if child.tag in ("div", "table", "center") and size[child].mostly_links and child.find(".//h1") is None:
                menus.append(child)
    drop(root, menus)
