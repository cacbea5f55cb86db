"""The `ignore` setting: a site's owner has the crawler disregard what its pages ask."""

from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.records import Flag


def annotate(page: Reading, ignored: list[str]) -> None:
    if "nofollow" in ignored:
        page.obeys_nofollow = False
    if "noindex" in ignored and "noindex" in page.rules:
        page.rules.discard("noindex")
        page.flags |= Flag.NOINDEX_IGNORED
