"""Generated traps, and honest sites that look like them."""

import itertools
import random
import re
from collections.abc import Callable, Collection, Iterable
from datetime import date, timedelta
from hashlib import md5
from typing import NamedTuple

HOME = "http://www.site.com"
TODAY = date(2026, 6, 15)
Served = tuple[str, str] | None  # which page it is, and its HTML or the path that it redirects to


class Part(NamedTuple):
    entry: str
    serve: Callable[[str], Served]
    pages: Collection[str] = ()  # the real ones


def page(title: str, text: str, links: Iterable[str]) -> str:
    anchors = "".join(f'<li><a href="{link}">more</a>' for link in links)
    return f'<html><title>{title}</title><a href="/">Home</a><h1>{title}</h1><p>{text}</p><ul>{anchors}</ul>'


def token(seed: object) -> str:
    return md5(str(seed).encode()).hexdigest()


def prose(seed: object, count: int = 30) -> list[str]:
    rng = random.Random(str(seed))
    return ["".join(rng.choices("aeioubdklmnrst", k=7)) for _ in range(count)]


def fixed(pages: dict[str, str]) -> Part:
    return Part(next(iter(pages)), lambda path: (path, pages[path]) if path in pages else None, pages)


def numbered(count: int, form: str = "/product/{}", width: int = 10) -> Part:
    """Nearly identical pages that only link to each other."""
    links = [[form.format(m) for m in range(n * width + 1, min(count, (n + 1) * width + 1))] for n in range(count)]
    return fixed({form.format(n): page(f"Product {n}", "In stock", links[n]) for n in range(count)})


def gallery() -> Part:
    urls = [f"/photo/{token(n)}" for n in range(600)]
    return fixed(
        {
            a: f'<img src="{a}.jpg"><a href="{b}"><img src="/next.png"></a>'
            for a, b in zip(urls, urls[1:] + urls[:1], strict=True)
        }
    )


def items() -> Part:
    urls, pages = [f"/item/{token(n)}/" for n in range(200)], {}
    for n, url in enumerate(urls):
        tabs = [url + tab for tab in ("reviews", "photos", "shipping")]
        pages[url] = page("Item", token(n), tabs + urls[n + 1 : n + 2])
        pages |= {tab: page("Item", "Nothing yet", [url]) for tab in tabs}
    return fixed(pages)


def tree() -> Part:
    """Its names recur on several levels, and its pages only echo them."""
    names = ["men", "women", "sale", "new", "shoes", "coats", "red", "blue"]
    levels = [names[n : n + 4] for n in range(5)]
    ways = [way for depth in range(6) for way in itertools.product(*levels[:depth])]
    pages = {"/".join(["/c", *way]): (*levels, [])[len(way)] for way in ways}
    return fixed({p: page("Category", p, [f"{p}/{name}" for name in below]) for p, below in pages.items()})


def wiki() -> Part:
    """Missing articles answer 200, with suggestions."""
    urls = [f"/wiki/{word}" for word in prose("wiki", 1200)]
    real = fixed({url: page(url, " ".join(prose(url)), urls[3 * n + 1 : 3 * n + 4]) for n, url in enumerate(urls)})

    def serve(path: str) -> Served:
        missing = page(path, "This article does not exist. " * 8, random.Random(path).sample(urls, 3))
        return real.serve(path) or (("missing", missing) if path.startswith("/wiki/") else None)

    return real._replace(serve=serve)


def calendar(spell: Callable[[int], str], days: int, events: Collection[int] = ()) -> Part:
    """Steps of so many days, without end in either direction."""
    steps = {spell(n): n for n in range(-20_000 // days, 20_000 // days)}

    def serve(path: str) -> Served:
        if (n := steps.get(path)) is None:
            return None
        text = " ".join(prose(n)) if n in events else "No events"
        return path, page(f"{TODAY + timedelta(n * days):%A, %d %B %Y}", text, [spell(n - 1), spell(n + 1)])

    return Part(spell(0), serve, [spell(n) for n in events])


def by_day(n: int) -> str:
    return f"/on/{TODAY + timedelta(n):%Y/%m/%d}"


def by_month(n: int) -> str:
    return f"/events?month={n % 12 + 1}&year={2026 + n // 12}"


def archive() -> Part:
    """Twenty years, with news on three days in eleven."""
    days = range(-7499, 0)
    return calendar(by_day, 1, {n for n in days if n % 11 < 3})._replace(pages=[by_day(n) for n in days[10:]])


def grid() -> Part:
    """Months that link to their days and to the months and years around, with one event."""

    def serve(path: str) -> Served:
        if path == "/fair":
            return path, page("Fair", "Come along", [])
        if not (match := re.fullmatch(r"/cal/(\d{4})/(\d+)/(\d*)", path)):
            return None
        year, month = int(match[1]), int(match[2])
        if match[3]:
            return path, page(path, "No events", ["./", *["/fair"] * (path == "/cal/2026/10/9")])
        around = [divmod(year * 12 + month - 1 + step, 12) for step in (-12, -1, 1, 12)]
        return path, page(path, "Mo Tu We", [*map(str, range(1, 29)), *(f"/cal/{y}/{m + 1}/" for y, m in around)])

    return Part("/cal/2026/6/", serve, ["/fair"])


def sessions(form: str) -> Part:
    """Forty pages, with a new id on every response."""
    pattern, ids = re.escape(form).replace(r"\{n\}", r"(\d+)").replace(r"\{id\}", r"\w+"), map(token, itertools.count())

    def serve(path: str) -> Served:
        if not (match := re.fullmatch(pattern, path)):
            return None
        n, session = int(match[1]), next(ids)
        links = [form.format(n=m % 40, id=session) for m in (0, n + 1, 2 * n, n - 1)]
        return f"topic {n}", page(f"Topic {n}", " ".join(prose(n)), links)

    return Part(form.format(n=0, id=next(ids)), serve, [f"topic {n}" for n in range(40)])


def shop(start: str, joint: str, equals: str) -> Part:
    """A listing shows ten products, so most are reached only through a filter or two."""
    terms = [[f"{name}{equals}{name[0]}{n}" for n in range(4)] for name in ("colour", "size", "brand", "fit", "make")]
    rng = random.Random(1)
    stock = {f"/ware/{n}": {rng.choice(values) for values in terms} for n in range(120)}

    def serve(path: str) -> Served:
        if path in stock:
            return path, page(path, "In stock", [])
        if not path.startswith(start[:-1]):
            return None
        chosen = [term for term in path[len(start) :].split(joint) if term]
        found = [url for url, has in stock.items() if has.issuperset(chosen)]
        more = [
            start + joint.join([*chosen, term]) for values in terms if not set(values) & set(chosen) for term in values
        ]
        return "listing", page("Shop", f"{len(found)} results for {', '.join(chosen)}", found[:10] + more)

    return Part(start.rstrip("?"), serve, stock)


def soft404(answer: Callable[[str], str]) -> Part:
    real = fixed({"/old/": page("Old", "Links", [f"/old/{word}" for word in prose("old", 20)])})
    return real._replace(serve=lambda path: real.serve(path) or (("gone", answer(path)) if "/old/" in path else None))


def farm(entry: str, pattern: str, link: Callable[[str, str], str], width: int = 5) -> Part:
    def serve(path: str) -> Served:
        links = [link(path, word) for word in prose(path + "links", width)]
        return ("farm", page("Offers", " ".join(prose(path)), links)) if re.fullmatch(pattern, path) else None

    return Part(entry, serve)


def empty_pages() -> Part:
    def serve(path: str) -> Served:
        if not (match := re.fullmatch(r"/list\?page=(\d+)", path)):
            return None
        n = int(match[1])
        return path, page(f"Page {n}", " ".join(prose(n, 3)) if n < 1200 else "Empty", [f"/list?page={n + 1}"])

    return Part("/list?page=0", serve, [f"/list?page={n}" for n in range(1200)])


HONEST: dict[str, Callable[[], Part]] = {
    "ids in the query": lambda: numbered(3000, "/show?id={}"),
    "pagination": lambda: numbered(10_000, "/page/{}", 1),
    "archive": archive,
    "rare events": lambda: calendar(by_day, 1, [-150, 140, 400, 700]),
    "rare months": lambda: calendar(by_month, 31, [-30, -9, 11, 40]),
    "gallery": gallery,
    "hashes": items,
    "category tree": tree,
    "wiki": wiki,
    "shells": lambda: fixed(
        {
            f"/app/{n}": f'<script src="/a.js"></script><div id="app"></div><a href="{(n + 1) % 100}"></a>'
            for n in range(100)
        }
    ),
}
TRAPS: dict[str, tuple[str, Callable[[], Part]]] = {
    "days": ("calendar", lambda: calendar(by_day, 1)),
    "months": ("calendar", lambda: calendar(by_month, 31)),
    "months with their days": ("calendar", grid),
    "weeks": ("calendar", lambda: calendar(lambda n: f"/plan/{TODAY + timedelta(7 * n):%G-W%V}", 7)),
    "timestamps": ("calendar", lambda: calendar(lambda n: f"/view?t={1_781_481_600 + 86_400 * n}", 1)),
    "offsets": ("calendar", lambda: calendar(lambda n: f"/calendar?offset={n}", 1)),
    "session in the query": ("session", lambda: sessions("/forum?topic={n}&zx={id}")),
    "jsessionid": ("session", lambda: sessions("/forum/{n};jsessionid={id}")),
    "session in the path": ("session", lambda: sessions("/s/{id}/topic/{n}")),
    "facets in the query": ("facets", lambda: shop("/shop?", "&", "=")),
    "facets in the path": ("facets", lambda: shop("/shop/", "/", "-")),
    "soft 404 with echo": ("soft404", lambda: soft404(lambda p: page("Oops", f"{p} was not found", prose(p, 3)))),
    "soft 404 that nests": ("soft404", lambda: soft404(lambda p: page("Not found", "Sorry", ["a/", "b/", "c/"]))),
    "soft 404 by redirect": ("soft404", lambda: soft404(lambda p: "/")),
    "farm": ("farm", lambda: farm("/f/start", r"/f/\w+", lambda p, word: f"/f/{word}")),
    "numbered farm": ("farm", lambda: farm("/n/1", r"/n/\d+", lambda p, word: f"/n/{int(token(word)[:8], 16)}")),
    "nested farm": ("farm", lambda: farm("/f/a", r"/f/.+", lambda p, word: f"{p}/{word}")),
    "farm at the root": ("farm", lambda: farm("/a/b.html", r"/\w+/\w+\.html", lambda p, w: f"/{w}/{w[::-1]}.html")),
    "subdomains": (
        "farm",
        lambda: farm("http://a.site.com/", r"http://\w+\.site\.com/", lambda p, w: f"http://{w}.site.com/"),
    ),
    "empty pages": ("farm", empty_pages),
}
