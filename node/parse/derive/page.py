"""One parse of a page, for its content and for the details that are derived along with it."""

import re
from functools import cached_property

from ringcrawl.node.parse.derive.content import main_content
from ringcrawl.node.parse.derive.language import text_without_menus
from ringcrawl.node.parse.derive.tree import Element
from ringcrawl.node.parse.settle import assemble, settle
from ringcrawl.node.parse.trees import parse, settled_markup

# Highlighters wrap each word in such a span, which makes most of a manual's elements. So short a class tells nothing.
_TOKEN = re.compile(r"""<span class="\w{1,3}">(?:<span class="pre">([^<]*+)</span>|([^<]*+))</span>""")
_DETAIL = re.compile(r"<(?:base|link|meta|script)\b|(?:19|20)\d\d")


class SettledPage:
    def __init__(self, html: str) -> None:
        removed = settle(root := assemble(html))
        self.hides_details = any(_DETAIL.search(element.html) for element, _ in removed)
        self._markup = "".join(filter(None, _TOKEN.split(settled_markup(root))))
        self.text_without_menus = text_without_menus(root)

    @cached_property
    def root(self) -> Element:
        return parse(self._markup)

    def content(self, url: str) -> Element:
        """Uses up `root`, so that it is parsed again if it is wanted afterwards."""
        root = self.root
        del self.root
        return main_content(root, url)
