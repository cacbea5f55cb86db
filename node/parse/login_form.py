"""Whether the page that a seed redirects to is a login form, and not the site's content under another address."""

from urllib.parse import unquote

from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.common.urls import target
from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.records import Flag

_MOST_TEXT, _MOST_LINKS = 1500, 30  # of a page that is little more than its form


def annotate(page: Reading, seed: str) -> None:
    """Any one sign is common elsewhere: a front page has a login box, a manual a chapter on logging in.

    `seed` is "" if other redirects lay between.
    """
    url, path = page.document.url, seed and target(seed).partition("?")[0].rstrip("/")
    place, _, query = target(url).partition("?")
    if page.markup is None or LOGIN_PAGE.search(seed) or (seed and path == place.rstrip("/")):
        return
    asks_for_password = any(box.get("type", "").strip().lower() == "password" for box in page.whole_root.iter("input"))
    is_bare = len(page.text or "") <= _MOST_TEXT and len(page.links) <= _MOST_LINKS
    leads_back, is_named = bool(path) and path in unquote(query), bool(LOGIN_PAGE.search(url))
    if (asks_for_password and (is_named or leads_back or is_bare)) or (is_named and (leads_back or is_bare)):
        page.flags |= Flag.LOGIN_FORM
