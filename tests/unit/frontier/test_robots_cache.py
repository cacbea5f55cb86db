"""The parsed robots.txt files that a node keeps in memory."""

from random import Random

import pytest

from ringcrawl.node.frontier import robots_cache as module
from ringcrawl.node.frontier.robots_cache import RobotsCache
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store


@pytest.fixture
def robots_cache():
    return RobotsCache(store := Store(connect(None)), Rules(store, "host"), "a", None)


def text(number, padding=100):
    return b"User-agent: *\nDisallow: /%d/\n#" % number + b"x" * padding


def test_origins_with_one_text_share_its_rules_and_all_stay(robots_cache):
    origins = [f"http://host{number}.example" for number in range(20_000)]
    for origin in origins:
        robots_cache._keep(origin, text(1), 10)
    (shared,) = {robots_cache.known(origin) for origin in origins}
    assert not shared.allows("/1/")


def test_the_cache_stays_within_its_limits_and_gives_each_origin_its_latest_rules(robots_cache, monkeypatch):
    monkeypatch.setattr(module, "_CACHE_BYTES", 2000)
    monkeypatch.setattr(module, "_CACHE_ORIGINS", 8)
    random, latest = Random(0), {}
    for _ in range(2000):
        origin = f"http://host{random.randrange(20)}.example"
        latest[origin] = number = random.randrange(10)
        robots_cache._keep(origin, text(number, 60 * number), 10)
        kept = {each: robots for each in latest if (robots := robots_cache.known(each))}
        assert origin in kept
        assert len(kept) <= 8
        assert not any(robots.allows(f"/{latest[each]}/") for each, robots in kept.items())
        assert set(robots_cache._files) == {text(latest[each], 60 * latest[each]) for each in kept}
        assert robots_cache._size == sum(len(each) + module._FILE_BYTES for each in robots_cache._files) <= 2000
