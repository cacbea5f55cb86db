import random
import re
import time

import pytest

from ringcrawl.node.fetch.robots import MAX_SIZE, Robots


def allows(text, path, agent="ringcrawl"):
    return Robots(text.encode(), agent).allows("https://site.test" + path)


@pytest.mark.parametrize(
    ("rules", "allowed", "refused"),
    [
        ("Disallow: /shop", "/Shop", "/shopping"),
        ("Disallow: /shop\nAllow: /shop/open", "/shop/open/1", "/shop/cart"),
        ("Disallow: /\nDisallow: /even\nAllow: /even", "/even", "/odd"),
        ("Disallow: /", "/robots.txt", "/robots.txt.bak"),
        ("Disallow: /*.zip$", "/f.zip?v=2", "/d/f.zip"),
        ("Disallow: /$", "/page", "/"),
        ("Disallow: /ab*ba$", "/aba", "/abba"),
        ("Disallow: *?print", "/print", "/p?print=1"),
        ("Disallow: /%7eann", "/ann", "/~ann"),
        ("Disallow: /größe", "/grosse", "/gr%C3%B6%C3%9Fe"),
        ("Disallow: /x%2fy", "/x/y", "/x%2Fy"),
        ("Disallow: /*?next=/", "/login?next=x", "/login?next=%2Fx"),
        ("Disallow: /*next=/", "/next=%2Fx", "/login?a&next=%2fx"),
        ("Disallow: /p?u=https://a.b", "/p?u=http%3A%2F%2Fa.b", "/p?u=https%3A%2F%2Fa.b"),
        ("Disallow: /p?u=https%3A%2F%2Fa.b", "/p%3Fu=https://a.b", "/p?u=https://a.b"),
        ("Disallow: /*?\nAllow: /*?to=/in", "/p?to=%2Fin", "/p?to=%2Fout"),
        ("Disallow: /*?a=1&b", "/p?a=1%26b", "/p?u=/q?a=1&b"),
        ("Disallow: /*/admin/", "/login?next=%2Fadmin%2F", "/en/admin/"),
        ("Disallow: /*%2F", "/a/b", "/a?b%2F"),
        ("Disallow: /%2A", "/star", "/*"),
        ("Disallow: /us$5", "/us", "/us$5"),
        ("Disallow: /%FE", "/%FD", "/%fe"),
        ("Disallow: /two words", "/two", "/two%20words"),
        ("  DISALLOW : /p # private\r", "/q", "/p"),
        ("Disallow /p", "/q", "/p"),
        ("Disallow:\nDisalow: /p", "/q", "/p"),
    ],
)
def test_paths(rules, allowed, refused):
    assert allows("User-agent: *\n" + rules, allowed)
    assert not allows("User-agent: *\n" + rules, refused)


def test_groups_that_name_the_agent_merge_and_replace_the_star():
    text = (
        "\ufeffUser-agent: RingCrawl/2\nUser-agent: other\nDisallow: /1\n"
        "User-agent: *\nDisallow: /2\n"
        "User-agent: ring\nDisallow: /3\n"
        "User-agent: ringcrawl\nDisallow: /4\n"
    )
    assert [n for n in "1234" if not allows(text, "/" + n)] == ["1", "4"]
    assert [n for n in "1234" if not allows(text, "/" + n, "ringcrawler")] == ["2"]


def test_rule_names_the_line_that_decides():
    robots = Robots(b"User-agent: *\nDisallow: /a\nDisallow: /a/*.gif\nAllow: /a/ok\nDisallow: /\x1b", "bot")
    assert robots.rule("http://h/a/x.gif") == "Disallow: /a/*.gif"
    assert robots.rule("http://h/a/ok") is None
    assert robots.rule("http://h/b") is None
    assert robots.rule("http://h/%1B") == "Disallow: /%1B"


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("2.5", 2.5), ("0,5", 0.5), ("0", 0), ("-1", None), ("nan", None), ("1e999", None), ("", None)],
)
def test_crawl_delay(value, seconds):
    assert Robots(f"User-agent: *\nCrawl-delay: {value}".encode(), "bot").crawl_delay == seconds


def test_a_delay_is_for_the_agents_named_above_it():
    body = b"User-agent: slow\nCrawl-delay: 90\n\nUser-agent: *\nDisallow: /x\n"
    assert Robots(body, "slow").crawl_delay == 90
    assert Robots(body, "bot").crawl_delay is None
    body = b"User-agent: *\nCrawl-delay: 1\n\nUser-agent: slow\nUser-agent: other\nCrawl-delay: 3600"
    assert [Robots(body, agent).crawl_delay for agent in ("bot", "slow", "other")] == [1, 3600, 3600]


def test_sitemaps_belong_to_no_group():
    body = b"Sitemap: https://h/a.xml\nUser-agent: other\nsitemap:/b.xml\nSitemap:\n"
    assert Robots(body, "bot").sitemaps == ["https://h/a.xml", "/b.xml"]


def test_a_line_cut_by_the_size_limit_is_dropped():
    start = b"User-agent: *\nDisallow: /early\n#".ljust(MAX_SIZE - len(b"\nDisallow: /"), b"#")
    body = start + b"\nDisallow: /late\n"
    for robots in Robots(body, "bot"), Robots(body[:MAX_SIZE], "bot"):
        assert not robots.allows("http://h/early")
        assert robots.allows("http://h/late")


def test_matching_agrees_with_regular_expressions():
    rng = random.Random(1)
    for _ in range(2000):
        rules = [
            (rng.random() < 0.5, "/" + "".join(rng.choices("ab/*", k=rng.randrange(5))) + rng.choice(["", "$"]))
            for _ in range(rng.randrange(6))
        ]
        path = "/" + "".join(rng.choices("ab/", k=rng.randrange(7)))
        matching = [(len(rule), allow) for allow, rule in rules if re.match(rule.replace("*", ".*"), path)]
        text = "".join(f"{'Allow' if allow else 'Disallow'}: {rule}\n" for allow, rule in rules)
        assert allows("User-agent: *\n" + text, path) == max(matching, default=(0, True))[1], (text, path)


def test_many_wildcards_and_long_lines_stay_fast():
    started = time.process_time()
    assert allows("User-agent: *\nDisallow: /" + "*a" * 5000 + "*b$", "/b" + "a" * 20_000)
    assert allows("x" * 200_000 + "!\nAllow" + " " * 200_000 + "!", "/")
    assert time.process_time() - started < 1
