import random
from contextlib import closing

import pytest

from ringcrawl.node.common.urls import normalise
from ringcrawl.node.export.duplicates import Duplicates
from ringcrawl.node.export.fingerprint import fingerprint
from ringcrawl.node.export.names import file_name

SITE = "https://a.test"


def prose(seed, words=400):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(5000), k=words))


def edited(words, share, seed=0):
    words = list(words)
    for n in random.Random(seed).sample(range(len(words)), round(share * len(words))):
        words[n] = "\u6539"
    return words


def grouped(pages, redirects=()):
    """`pages` maps a path to its text, or to a dict with that and any of title, depth and canonical."""
    with closing(Duplicates()) as duplicates:
        for path, page in pages.items():
            page = {"text": page} if isinstance(page, str) else page
            canonical = SITE + page["canonical"] if "canonical" in page else None
            if found := fingerprint(page["text"], page.get("title", "")):
                duplicates.add(SITE + path, found, page.get("depth", 1), canonical)
        for path, to in redirects:
            duplicates.add_redirect(SITE + path, SITE + to)
        duplicates.group()
        return {path: kept.removeprefix(SITE) for path in pages if (kept := duplicates.original(SITE + path))}


def test_the_plainest_url_is_kept_in_any_order():
    text = prose(1)
    pages = {"/long-name": text, "/?x": text, "/short": {"text": text, "depth": 2}, "/other": prose(2)}
    pages |= {f"/edit-{n}": " ".join(edited(text.split(), n / 100)) for n in (1, 5, 20)}
    for seed in range(5):
        shuffled = dict(random.Random(seed).sample(list(pages.items()), len(pages)))
        assert grouped(shuffled) == dict.fromkeys(["/long-name", "/?x", "/edit-1", "/edit-5"], "/short")


def test_chinese():
    a, b = ([chr(0x4E00 + n) for n in random.Random(seed).choices(range(800), k=500)] for seed in (1, 2))
    assert grouped({"/a": "".join(a), "/b": "".join(b), "/c": "".join(edited(a, 0.05))}) == {"/c": "/a"}


def test_templates_and_short_pages_stay_apart():
    pages = {f"/t{n}": f"{prose(0)} {prose(n, 60)}" for n in range(1, 30)}
    pages |= {f"/p{n}": {"text": f"Lamp {n} {prose(99)}", "title": f"Lamp {n} | Shop"} for n in range(30)}
    pages |= {f"/s{n}": f"{prose(0, 40)} {n}" for n in range(5)} | {"/e1": "", "/e2": ""}
    assert grouped(pages | {"/t29-again": pages["/t29"] + " more"}) == {"/t29-again": "/t29"}


def test_small_differences_do_not_add_up():
    words = prose(1, 1000).split()
    found = grouped({f"/{n}": " ".join(words[30 * n : 30 * n + 500]) for n in range(6)})
    assert found == {"/1": "/0", "/3": "/2", "/5": "/4"}


def test_canonicals():
    claims = {"/a": "/moved", "/chain": "/a", "/lost": "/nowhere", "/x": "/y", "/y": "/x", "/z": "/round"}
    pages = {path: {"text": prose(path), "canonical": to} for path, to in claims.items()}
    pages |= {"/the/article": {"text": prose(1), "depth": 5}, "/copy": prose(1)}
    found = grouped(pages, [("/moved", "/the/article"), ("/round", "/round")])
    assert found == dict.fromkeys(["/a", "/chain", "/copy"], "/the/article")


@pytest.mark.parametrize(("target", "count"), [("/", 1), ("/index.html", 1), ("/docs/start", 6)])
def test_a_canonical_from_a_template_is_not_believed(target, count):
    pages = {f"/{n}": {"text": prose(n), "canonical": target} for n in range(count)}
    assert grouped(pages | {target: prose("home"), "/h": {"text": prose("home"), "canonical": target}}) == {
        "/h": target
    }


def test_names_are_readable():
    assert file_name("https://example.com/docs/", ".md") == "example.com/docs/index.md"
    assert file_name("http://example.com:81/a.html", ".md") == "example.com_81_http/a.html.md"
    assert file_name("https://example.com/%E6%96%87%E6%A1%A3", ".md") == "example.com/\u6587\u6863.md"


def test_names_are_safe_and_never_collide():
    pieces = ["a", "A", "/", "/", ".md", ".html", "index", "?", "%2F", "%2e", "..", "%5C", "con", "NUL", "%00", "~"]
    pieces += ["\xe9", "e\u0301", "%c3%a9", "\u6587" * 30, "x" * 75, " ", ":", "*", "-", "%FF", "\u2100"]
    sites = [
        "https://a.test",
        "http://a.test",
        "https://a.test:81",
        "https://a.test_81",
        "https://[::1]",
        "https://con",
    ]
    rng = random.Random(1)
    urls = {normalise(f"{rng.choice(sites)}/{''.join(rng.choices(pieces, k=rng.randrange(9)))}") for _ in range(6000)}
    names = {file_name(url, ".md").casefold() for url in urls}
    assert len(names) == len(urls)
    for name in names:
        parts = name.split("/")
        assert len(name.encode()) <= 200
        assert not set(name) & set('\\:*?"<>| \0')
        assert not any("/".join(parts[:n]) in names for n in range(len(parts)))
        assert all(
            part[0] not in ".-" and part[-1] != "." and part.split(".")[0] not in ("con", "nul") for part in parts
        )


def test_two_rotas_from_a_small_vocabulary_stay_apart():
    a, b = (" ".join(random.Random(seed).choices(["early", "late", "night", "off"], k=600)) for seed in (1, 2))
    assert grouped({"/a": a, "/b": b, "/copy": a}) == {"/copy": "/a"}
