"""Which of several hosts goes next."""

import random

import pytest

from tests.support.ordered import Crawl


def two_kinds():
    """Each page of h0 gets ten links from the hubs on that host, and each page of the 60 other hosts gets one."""
    good = [f"http://h0.test/{n}" for n in range(30)]
    poor = [f"http://h{1 + n % 60}.test/{n}" for n in range(300)]
    hubs = {f"http://h0.test/hub{n}": good + poor[n::10] for n in range(10)}
    return {url: [] for url in good + poor} | hubs, list(hubs), set(good)


@pytest.mark.parametrize("key", ["host", "domain"])
@pytest.mark.parametrize("max_pages", [None, 50])
def test_without_a_delay_many_hosts_are_crawled_richest_first_like_one(key, max_pages):
    rng = random.Random(3)
    urls = [f"http://s{rng.randrange(4)}.d{rng.randrange(3)}.com/{n}" for n in range(70)]
    links = {url: rng.sample(urls[:n] + urls[n + 1 :], rng.randint(2, 6)) for n, url in enumerate(urls)}
    crawl = Crawl(links, urls[:1], key=key, strategy="opic", delay=0, connections=1, max_pages=max_pages)
    crawl.run(30)
    cash, done = {urls[0]: 1.0}, set()
    for url in crawl.order:
        assert cash[url] == pytest.approx(max(cash.values()))
        done.add(url)
        share = cash.pop(url) / len(links[url])
        cash |= {link: cash.get(link, 0) + share for link in links[url] if link not in done}
    assert len(done) == max_pages if max_pages else not cash


@pytest.mark.parametrize("strategy", ["opic", "pagerank"])
def test_idle_connections_do_not_spend_the_budget_on_poor_pages(strategy):
    links, seeds, good = two_kinds()
    crawl = Crawl(links, seeds, strategy=strategy, max_pages=300)
    crawl.run(120)
    assert len(crawl.order) == 300
    # With a request to every host at once, the budget would be gone before the hubs were.
    assert len(good & set(crawl.order)) >= 25
    assert list(crawl.web.too_early(1.0)) == []


def test_slow_hosts_do_not_keep_the_slots():
    links, _, _ = two_kinds()
    crawl = Crawl(links, list(links), strategy="opic", max_pages=40)
    crawl.latency = lambda: 25 if crawl.now > 7 else 0.05
    crawl.run(15)
    assert len(crawl.order) == 40
