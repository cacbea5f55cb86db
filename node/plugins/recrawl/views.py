"""Other views of a page, such as its history or a sorted copy, known by their URLs and their headings."""

import re
from collections.abc import Iterator
from itertools import combinations
from urllib.parse import unquote, unquote_plus

from ringcrawl.node.plugins.recrawl.sighting import Sighting, words

# What wikis, forges and content systems call the views of a page's past and of its source.
_PAST = re.compile(r"history|revisions?|rev|oldid|diff|blame|edit|raw", re.IGNORECASE)
_PERHAPS_PAST = re.compile(r"compare|source|info", re.IGNORECASE)  # other sites have these too
_VERBS = ("action", "do", "view", "mode")
_ACTION = re.compile(r"[?&](?:do|action)=")
_PAGE_NUMBER = re.compile(r"(?<=/)page[/-]?(\d+)(?:/|\.html?)?(?=$|\?)|[?&](?:paged?|offset)=(\d+)")
_MOST_PAIRS = 8
_TOP = 3  # lines in which a view names its page


def _split(url: str) -> tuple[str, str, list[str]]:
    """The origin, the path, and the query's pairs that have a value."""
    address, _, query = url.partition("?")
    scheme, _, rest = address.partition("//")
    host, _, path = rest.partition("/")
    pairs = sorted(unquote_plus(pair) for pair in re.split("[&;]", query) if pair and not pair.endswith("="))
    return f"{scheme}//{host}/", unquote(path), pairs


def _name(text: str) -> str:
    return text.rstrip("/").rpartition("/")[2].replace("_", " ")


def keys(url: str) -> list[str]:
    """Under which a page is found by its views: its address, and without a query its name too."""
    origin, path, pairs = _split(url)
    return ["&".join([origin + path.rstrip("/"), *pairs]), *([f"{origin} {_name(path)}"] if path and not pairs else [])]


def sought(url: str) -> Iterator[str]:
    """The keys of the pages of which this URL may be a view."""
    origin, path, pairs = _split(url)
    pairs, (*folders, last) = pairs[:_MOST_PAIRS], path.rstrip("/").split("/")
    for size in reversed(range(min(len(pairs), 3) + 1)):
        yield from ("&".join([origin + path.rstrip("/"), *some]) for some in combinations(pairs, size))
    for name in (_name(pair.partition("=")[2]) for pair in pairs):
        yield from dict.fromkeys([f"{origin} {name}", f"{origin} {name.rpartition(':')[2]}"])  # as in Talk:Name
    if folders:
        yield from (origin + "/".join(folders), f"{origin} {_name(last)}")


def is_copy(view: Sighting, page: Sighting) -> bool:
    """It has the page's path, no line that the page lacks, and no change that the page lacks."""
    if view.url.partition("?")[0] != page.url.partition("?")[0] or view.kind != page.kind:
        return False
    # `?id=2` is another page than `?id=1`, however alike they read.
    if not (view.shown.noindex or set(_split(page.url)[2]) <= set(_split(view.url)[2])):
        return False
    is_part = set(view.old.texts) <= set(page.old.texts) and set(view.new.texts) <= set(page.new.texts)
    return is_part and bool(view.came or view.went) and view.came <= page.came and view.went <= page.went


def content_key(page: Sighting) -> str:
    """Equal for the copies of a page that differ only in their queries."""
    return f"{page.url.partition('?')[0]} {hash((frozenset(page.old.texts), frozenset(page.new.texts)))}"


def names(view: Sighting, page: Sighting) -> bool:
    """Whether the view's first lines say which page it is of. A heading that both have may be the site's."""
    _, path, pairs = _split(page.url)
    name = words([pair.partition("=")[2] for pair in pairs] or [_name(path)])
    headings = {page.old.heading, page.new.heading} - {view.shown.heading, ""}
    return bool(name) and (
        name <= words([*view.shown.texts[:_TOP], view.shown.heading])
        or any(heading in (view.shown.heading or "".join(view.shown.texts[:1])) for heading in headings)
    )


def shows_past(view: Sighting, page: Sighting) -> bool:
    """A history, an old revision, a diff or the source, and not an article that is called "History"."""
    (_, path, pairs), (_, page_path, page_pairs) = _split(view.url), _split(page.url)
    added = [pair.partition("=") for pair in set(pairs) - set(page_pairs)]
    if any(_PAST.fullmatch(value if key in _VERBS else key) for key, _, value in added):
        return True
    parts = {value for key, _, value in added if key in _VERBS} | set(path.split("/")) - set(page_path.split("/"))
    return view.shown.noindex and any(_PAST.fullmatch(part) or _PERHAPS_PAST.fullmatch(part) for part in parts)


def is_empty_feed(view: Sighting, page: Sighting) -> bool:
    """The feed of a page's comments comes and goes with the page."""
    is_below = view.url.startswith(page.url.rstrip("/") + "/")
    return is_below and page.kind != "changed" and view.shown.hub and not view.new.links and len(view.new.lines) == 1


def is_action(view: Sighting, page: Sighting) -> bool:
    """Its URL is the page's, with more of a query, and it names the page."""
    (_, path, pairs), (_, page_path, page_pairs) = _split(view.url), _split(page.url)
    return path == page_path and set(page_pairs) <= set(pairs) and names(view, page)


def is_tool(view: Sighting, page: Sighting) -> bool:
    """A page that the site keeps out of search engines, and that came or went with the page that it serves."""
    is_apart = not page.shown.noindex or bool(_ACTION.search(view.url))
    return view.kind == page.kind != "changed" and view.shown.noindex and is_apart and "?" in view.url


def series(url: str) -> tuple[str, int]:
    """What the numbered pages of one listing share, and this one's number."""
    match = _PAGE_NUMBER.search(url)
    rest = _PAGE_NUMBER.sub("", url)
    return rest if "?" in rest else rest.replace("&", "?", 1), int((match[1] or match[2])[:9]) if match else 0
