import pytest
from msgspec.structs import asdict

from ringcrawl.node.cli.estimate import HostQueue, duration, time_left
from ringcrawl.node.config.settings import CrawlSettings


def host(name, queued, gap=1.0):
    """It has been crawled for a minute, with `gap` seconds between requests."""
    return HostQueue(name, queued, int(60 / gap), int(60 / gap), 60.0)


def left(*hosts, unlisted=0, robots=None, **settings):
    totals = dict.fromkeys(("dead", "failed", "retrying"), 0)
    totals |= {"queued": unlisted + sum(each.queued for each in hosts), "fetched": sum(each.done for each in hosts)}
    return time_left(hosts, totals, asdict(CrawlSettings(**settings)), lambda name: (robots or {}).get(name, 0.0))


def test_hosts_are_crawled_side_by_side():
    assert left(host("a", 300, gap=1.2)) == pytest.approx(360)
    assert left(host("a", 300), host("b", 100), host("c", 200), host("done", 0, gap=100)) == 300
    assert left(host("a", 300), host("slow", 10, gap=5), robots={"slow": 5}) == 300


def test_page_limits_shorten_it():
    assert left(host("a", 300), max_pages=100) == 40
    assert left(host("a", 300), max_pages=1000) == 300
    assert left(host("a", 300), host("b", 300), max_pages=220) == 50
    assert left(host("a", 300), host("b", 10), max_pages=220) == 90
    assert left(host("a", 300), host("b", 20), max_pages_per_host=100) == 40


def test_a_crawl_delay_that_is_shorter_or_ignored_does_not_count():
    assert left(host("a", 300), robots={"a": 0.5}) == 300
    assert left(host("a", 300), robots={"a": 10}, ignore=["robots"]) == 300


@pytest.mark.parametrize(
    ("hosts", "more"),
    [
        pytest.param([host("a", 300, gap=2.5)], {}, id="slow answers"),
        pytest.param([host("a", 300)], {"robots": {"a": 1.0}}, id="an equal Crawl-delay"),
        pytest.param([host("a", 300, gap=1.5)], {"robots": {"a": 1.5}}, id="a longer Crawl-delay"),
        pytest.param([host("a", 300)], {"robots": {"a": None}}, id="robots.txt unknown"),
        pytest.param([host("a", 300), host("b", 50, gap=10)], {}, id="another host ends later"),
        pytest.param([host("a", 300), host("b", 5, gap=100)], {}, id="another host does not move"),
        pytest.param([host("a", 300)], {"unlisted": 1000}, id="hosts that the survey leaves out"),
        pytest.param([host("a", 300)], {"unlisted": 100, "max_pages": 100}, id="those share max_pages"),
        pytest.param([host("a", 300, gap=0.1)], {}, id="refusals without a request"),
        pytest.param([host("a", 300)], {"max_pages": 100, "requisites": True}, id="requisites beside a limit"),
        pytest.param([host("a", 300)], {"max_pages_per_host": 60}, id="the limit is reached"),
    ],
)
def test_the_delay_is_not_blamed(hosts, more):
    assert left(*hosts, **more) is None


def test_durations():
    assert [*map(duration, (12, 88, 100, 7000, 300_000))] == ["10 s", "90 s", "2 min", "2 h", "3 days"]
