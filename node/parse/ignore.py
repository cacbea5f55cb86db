"""The `ignore` setting: a site's owner has the crawler disregard what its pages ask."""

from node.parse.page import Page
from protocol.records import Note


def annotate(page: Page, ignored: list[str]) -> None:
    if "nofollow" in ignored:
        page.obeys_nofollow = False
    if "noindex" in ignored and "noindex" in page.rules:
        page.rules.discard("noindex")
        page.notes |= Note.NOINDEX_IGNORED
