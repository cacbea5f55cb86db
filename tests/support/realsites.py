"""Traps as common software makes them, and honest sites whose servers answer any URL."""

import itertools
import random
import re
from collections.abc import Callable
from datetime import date, timedelta

from tests.support.trapsites import TODAY, Part, Served, fixed, page, prose, token


def text(seed: object) -> str:
    return " ".join(prose(seed))


def threads(count: int = 30, name: str = "after") -> Part:
    """Each goes on behind a cursor, under one title."""
    pages = {"/forum": page("Forum", "", [f"/t/{n}" for n in range(count)])}
    for n in range(count):
        urls = [f"/t/{n}", *(f"/t/{n}?{name}={token((n, m))[:12]}" for m in range(4))]
        pages |= {url: page(f"Thread {n}", text(url), urls[m + 1 : m + 2]) for m, url in enumerate(urls)}
    return fixed(pages)


def variants(count: int = 30) -> Part:
    pages = {"/shirts": page("Shirts", "", [f"/shirt/{n}" for n in range(count)])}
    for n in range(count):
        urls = [f"/shirt/{n}?variant={4_000_000 + 3 * n + m}" for m in range(3)]
        for m, url in enumerate([f"/shirt/{n}", *urls]):
            pages[url] = page(f"Shirt {n}", f"{text(n)} Price: {20 + m}.50", urls)
    return fixed(pages)


def translations(count: int = 30) -> Part:
    """The first pages are not translated yet."""
    ends = ["?locale=en_GB.utf8", "?locale=de_DE.utf8", "?locale=fr_FR.utf8"]
    pages = {"/manual": page("Manual", "", [f"/manual/0{end}" for end in ends])}
    for n, end in itertools.product(range(count), ends):
        links = [f"/manual/{m % count}{end}" for m in (n + 1, n + 2)]
        pages[f"/manual/{n}{end}"] = page(f"Part {n}", text((n, end if n > 12 else "")), links)
    return fixed(pages)


def shared_name(count: int = 30) -> Part:
    """`id` means nothing to two forms, and everything to the records that come later."""
    pages = {"/posts": page("Posts", "", [*(f"/post/{n}" for n in range(count)), "/a"])}
    for n in range(count):
        pages[f"/post/{n}"] = page(f"Post {n}", text(n), [f"/{form}?id={100_000 + n}" for form in ("mail", "flag")])
        pages[f"/record?id={500_000 + n}"] = page(f"Record {n}", text(-n), [f"/record?id={500_000 + (n + 1) % count}"])
    pages |= {"/a": page("A", "", ["/b"]), "/b": page("B", "", ["/record?id=500000"])}

    def serve(path: str) -> Served:
        if path.startswith(("/mail?", "/flag?")):
            return "form", page("Form", "Fill this in", [])
        return (path, pages[path]) if path in pages else None

    return Part("/posts", serve, pages)


def recommending(count: int = 1500) -> Part:
    """A product that is sold out, or never was, gets a page of suggestions."""
    urls, rng = [f"/p/{token(n)[:10]}" for n in range(count)], random.Random(1)
    pages = {
        url: page(f"Item {n}", text(n), [urls[(3 * n + m) % count] for m in (1, 2, 3)]) for n, url in enumerate(urls)
    }

    def serve(path: str) -> Served:
        if path in pages or not path.startswith("/p/"):
            return (path, pages[path]) if path in pages else None
        picks = rng.sample(range(count), 4)
        words = " ".join(word for n in picks for word in prose(n)[:4])
        return "sold out", page("Sold out", f"You may like {words}", [urls[n] for n in picks])

    return Part(urls[0], serve, pages)


def wiki(count: int = 1500) -> Part:
    """A missing article offers to be written, in a language whose "not found" is unknown."""
    names = [prose(n, 1)[0] for n in range(count)]
    numbers = {f"/wiki/{name}": n for n, name in enumerate(names)}

    def serve(path: str) -> Served:
        if not path.startswith("/wiki/"):
            return None
        if "?" in path:
            return "edit", page("Zaloguj", "", [])
        if (n := numbers.get(path)) is None:
            talk = [] if path.endswith("_talk") else [path + "_talk"]
            return "empty", page(path[6:], f"Ta strona jeszcze nie istnieje {text('help')}", talk)
        return path, page(path[6:], text(n), [f"/wiki/{names[(3 * n + m) % count]}" for m in (1, 2, 3)])

    return Part(f"/wiki/{names[0]}", serve, numbers)


def draws(count: int = 500) -> Part:
    """A lottery's results are only small numbers. Any other day has an empty page."""
    real = {f"/draw/{TODAY - timedelta(n)}" for n in range(count) if n % 3 == 0}

    def serve(path: str) -> Served:
        if not (match := re.fullmatch(r"/draw/(\d{4}-\d\d-\d\d)", path)):
            return None
        day = date.fromisoformat(match[1])
        numbers = " ".join(map(str, random.Random(path).sample(range(1, 50), 6))) if path in real else ""
        return path, page(f"Draw of {day:%d %B %Y}", numbers, [f"/draw/{day + timedelta(n)}" for n in (-1, 1)])

    return Part(f"/draw/{TODAY}", serve, real)


def queue(link: Callable[[int, str], str], sticky: bool = False, lively: bool = True) -> Part:
    """A forum that gives a session to each visitor without one, or to every request."""
    issued = itertools.count()

    def serve(path: str) -> Served:
        if not (match := re.search(r"/topic(\d+)", path)):
            return None
        n, own = int(match[1]), re.search(r"[0-9a-f]{24}", path)
        session = own[0] if own and sticky else token(next(issued))[:24]
        links = [link((n + m) % 30, session) for m in (1, 2, 7)] + [f"/topic{(n + 3) % 30}"] * sticky
        tip = prose(next(issued), 3) if lively else []
        return f"topic {n}", page(f"Topic {n}", f"{text(n)} {' '.join(tip)}", links)

    return Part("/topic0", serve, [f"topic {n}" for n in range(30)])


def empty_pages(window: int = 1) -> Part:
    def serve(path: str) -> Served:
        if not (match := re.fullmatch(r"/list\?sort=new&page=(\d+)", path)):
            return None
        n = int(match[1])
        links = [f"/list?sort=new&page={m}" for m in (1, *range(max(1, n - window), n + window + 1))]
        return path, page(f"Page {n}", text(n) if n <= 20 else "No results", links)

    return Part("/list?sort=new&page=1", serve, [f"/list?sort=new&page={n}" for n in range(1, 21)])


def nonces(count: int = 30) -> Part:
    issued = itertools.count(1_700_000)

    def serve(path: str) -> Served:
        if not (match := re.fullmatch(r"/note/(\d+)(\?_=\d+)?", path)):
            return None
        n = int(match[1])
        return f"note {n}", page(f"Note {n}", text(n), [f"/note/{n}?_={next(issued)}", f"/note/{(n + 1) % count}"])

    return Part("/note/0", serve, [f"note {n}" for n in range(count)])


def tables(size: int = 8) -> Part:
    """Each combination of three menus has figures of its own, and no words."""
    ways = list(itertools.product(range(size), repeat=3))

    def url(way: tuple[int, ...]) -> str:
        return "/stats?" + "&".join(f"{name}={name}{n}" for name, n in zip("abc", way, strict=False))

    pages = {url(()): page("Tables", "", [url((n,)) for n in range(size)])}
    for way in dict.fromkeys(way[:end] for end in (1, 2, 3) for way in ways):
        figures = " ".join(map(str, random.Random(str(way)).sample(range(1000), 6)))
        pages[url(way)] = page("Table", figures, [url((*way, n)) for n in range(size) if len(way) < 3])
    return fixed({path.removesuffix("?"): html for path, html in pages.items()})


def babble() -> Part:
    """A tarpit: any path gets random prose and links, the same each time."""

    def serve(path: str) -> Served:
        if not path.startswith("/maze/"):
            return None
        return "maze", page(prose(path)[0], text(path), [f"/maze/{word}" for word in prose(path + "l", 5)])

    return Part("/maze/start", serve)


HONEST: dict[str, Callable[[], Part]] = {
    "cursors": threads,
    "variants": variants,
    "translations": translations,
    "one name, two meanings": shared_name,
    "suggestions for any id": recommending,
    "wiki with any title": wiki,
    "lottery": draws,
    "tables of figures": tables,
}
TRAPS: dict[str, tuple[str, Callable[[], Part]]] = {
    "forum with sid": ("session", lambda: queue(lambda n, s: f"/topic{n}?sid={s}")),
    "forum with a token": ("session", lambda: queue(lambda n, s: f"/topic{n}?k={s}")),
    "sticky token": ("session", lambda: queue(lambda n, s: f"/topic{n}?k={s}", sticky=True)),
    "cookieless ASP.NET": ("session", lambda: queue(lambda n, s: f"/(S({s}))/topic{n}", sticky=True, lively=False)),
    "empty sorted pages": ("farm", empty_pages),
    "empty pages in a window": ("farm", lambda: empty_pages(5)),
    "nonce on a link to itself": ("session", nonces),
    "tarpit": ("farm", babble),
}
