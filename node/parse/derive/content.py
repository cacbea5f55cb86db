"""Where a page's content is, and its main text."""

import warnings
from copy import deepcopy
from functools import cached_property

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import (
    HEADINGS,
    Size,
    flatten_depths,
    remove_boilerplate,
    remove_controls,
    sizes,
)
from ringcrawl.node.parse.derive.labels import mains_in
from ringcrawl.node.parse.derive.tree import Element, block_text, drop, squeeze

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
_DEEPEST = 100
_SHORT = 250  # below this many characters, trafilatura takes the whole page, menus included
_TELLING = 25  # a text this long is seldom in both the content and a menu
_MOST_ELEMENTS, _MOST_TEXT = 20_000, 1_000_000  # trafilatura's time grows faster than the page


class MainContent:
    def __init__(self, root: Element, url: str) -> None:
        self._page, self._url = root, url
        self._root = deepcopy(root)
        flatten_depths(self._root, _DEEPEST)
        remove_controls(self._root)
        size = sizes(self._root)
        self._size = size[self._root]
        self._marked, self._is_documentation = self._find(size)

    @cached_property
    def element(self) -> Element:
        """The content, without the navigation in and around it."""
        element = self._root if self._marked is None else self._marked
        heading = self._heading_before(element)
        whole = deepcopy(element)
        remove_boilerplate(element, is_content=element is not self._root)
        if self._marked is None or self._is_story(element):
            element = self._around_article(element)
            heading = self._heading_before(element)
        if not block_text(element):
            return whole  # a page of nothing but links
        if heading is not None:
            heading = deepcopy(heading)
            heading.tail, element.text = None, None
            element.insert(0, heading)
        return element

    def text(self) -> str:
        if self._is_documentation:
            return block_text(self.element)
        own = block_text(self.element)
        if own and self._size.prose < _SHORT:
            return own
        # trafilatura looks for an article, and passes over much of a manual.
        is_technical = self.element.find(".//pre") is not None
        is_single = self._marked is not None and len(self.element.findall(".//article")) <= 1
        least = 0.8 if is_technical else 0.5 if is_single else 0
        if self._article and len(self._article) >= least * sizes(self.element)[self.element].prose:
            return self._article
        return own or block_text(self._page)

    def _find(self, size: dict[Element, Size]) -> tuple[Element | None, bool]:
        named: dict[str, Element] = {}
        for element in self._root.iter("*"):
            for label in (element.get("id", ""), *element.get("class", "").split()):
                named.setdefault(label, element)
        if (name := next((name for name in _GENERATED if name in named), None)) is not None:
            return named[name], True
        generators = [meta.get("content", "") for meta in self._page.iter("meta") if meta.get("name") == "generator"]
        is_documentation = any(name in " ".join(generators).lower() for name in _GENERATORS)
        main = max(mains_in(self._root), key=lambda element: sum(size[element]), default=None)
        if main is not None and not sum(size[main]):
            main = None
        if is_documentation:
            return (self._root.find("body") if main is None else main), True
        scope = self._root if main is None else main
        article = max(self._root.iter("article"), key=lambda element: size[element].prose, default=None)
        if article is not None and size[article].prose > 0.7 * size[scope].prose and scope in article.iterancestors():
            siblings = article.itersiblings("article"), article.itersiblings("article", preceding=True)
            if all(next(others, None) is None for others in siblings):
                return article, False
        return main, False

    @cached_property
    def _article(self) -> str:
        with warnings.catch_warnings(action="ignore"):  # about the proxies of its downloader, which is not used
            import trafilatura

        if sum(1 for _ in self._page.iter()) > _MOST_ELEMENTS or self._size.prose > _MOST_TEXT:
            return ""
        page = deepcopy(self._page)
        flatten_depths(page, _DEEPEST)
        etree.strip_attributes(page, "colspan", "rowspan")  # it would fill in every cell that they cover
        html = etree.tostring(page, method="html", encoding="unicode")
        return trafilatura.extract(html, url=self._url, include_comments=False) or ""

    def _is_story(self, element: Element) -> bool:
        """News sites put teasers and players inside their landmarks too."""
        is_article = self._page.find(".//meta[@property='og:type'][@content='article']") is not None
        return is_article and not self._is_documentation and next(element.iter("pre", "th"), None) is None

    def _around_article(self, root: Element) -> Element:
        """The smallest element with the code, and the text that trafilatura finds."""
        lines = squeeze(self._article)
        weights = dict.fromkeys(root.iter(), 0)
        for element in reversed(weights):
            for text in map(squeeze, (element.text, *(child.tail for child in element))) if lines else ():
                if len(text) >= _TELLING and element.tag != "a" and text in lines:
                    weights[element] += len(text)
            if element.tag == "pre":
                weights[element] += len(lines)
            if (parent := element.getparent()) in weights:
                weights[parent] += weights[element]
        best, is_story = root, self._is_story(root)
        while len(best) and weights[root]:
            child = max(best, key=weights.__getitem__)
            if weights[child] < 0.95 * weights[root] or not _is_wrapper(child):
                break
            if _has_own_content(best) and not is_story:
                break
            best = child
        if is_story and weights[root]:
            blocks = best.iterdescendants("div", "section", "aside")
            drop(best, [block for block in blocks if not weights[block] and _is_teaser(block, lines)])
        _trim_menus(best, sizes(best))
        return best

    def _heading_before(self, element: Element) -> Element | None:
        """The page's title, where it stands outside the content."""
        if element.find(".//h1") is not None or (element.text or "").strip():
            return None
        title = squeeze(self._page.findtext(".//title"))
        found = None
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


def _is_wrapper(element: Element) -> bool:
    if element.tag == "table":
        return element.find(".//th") is None and next(element.iter("p", "br", "div"), None) is not None
    return element.tag in ("body", "main", "div", "section", "article", "center", "form", "font", "tbody", "tr", "td")


def _is_teaser(block: Element, article: str) -> bool:
    """A block with links, and with no text of the article."""
    return (
        block.find(".//h1") is None
        and len(block.findall(".//a[@href]")) > 2
        and not any(len(line) >= _TELLING and line in article for line in block_text(block).splitlines())
    )


def _has_own_content(element: Element) -> bool:
    return any(child.tag in (*HEADINGS, "dl") or (child.tag == "table" and not _is_wrapper(child)) for child in element)


def _trim_menus(root: Element, size: dict[Element, Size]) -> None:
    """Removes the blocks of links before and after the prose, unless links are what the page is for."""
    if size[root].prose < _SHORT and not any(size[p].prose >= _TELLING for p in root.iter("p")):
        return
    menus = []
    for children in (root, reversed(root)):
        for child in children:
            if child.tag in HEADINGS or not (size[child].mostly_links or size[child].prose < _TELLING):
                break
            if child.tag in ("div", "table", "center") and size[child].mostly_links and child.find(".//h1") is None:
                menus.append(child)
    drop(root, menus)
