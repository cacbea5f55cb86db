"""Whether the page that a seed redirects to is a login form, and not the site's content under another address."""

from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.records import Flag

_MOST_TEXT, _MOST_LINKS = 1500, 30  # of a page that is little more than its form


def annotate(page: Reading, seed: str) -> None:
    """Any one sign is common elsewhere: a front page has a login box, a manual a chapter on logging in.

    `seed` is "" if other redirects lay between.
    """
    if not page.roots or LOGIN_PAGE.search(seed):
        return
    asks_for_password = any(
        element.get("type", "").strip().lower() == "password"
        for root in page.roots
        for top in (root, *root.itersiblings())
        for element in top.iter("input")
    )
    is_bare = len(page.text or "") <= _MOST_TEXT and len(page.links) <= _MOST_LINKS
    if asks_for_password + is_bare + bool(LOGIN_PAGE.search(page.document.url)) >= 2:
        page.flags |= Flag.LOGIN_FORM
