"""What `crawl` and `check` say while they run, and when they end."""

import re

from tests.support.command import by_url, run, start, until
from tests.support.web import Web, page, plain


def test_quiet_prints_only_errors_and_what_was_asked_for():
    with Web() as web:
        web.site["/"] = page("/gone")
        crawl = run("crawl", web.site.url(), "--delay", 0, "-q", "-o", "-")
        assert (crawl.err, len(by_url(crawl.out))) == ("", 2)
        assert run("export", "-o", "loud.jsonl").err.startswith("Wrote 2 ")
        assert run("export", "-o", "quiet.jsonl", "-q").err == ""
        failed = run("crawl", web.site.url("/gone"), "--delay", 0, "-q", "--data", "other", code=1)
        assert failed.err.startswith("ringcrawl: no seed gave a page")


def test_verbose_prints_the_logs_and_each_fate_and_a_repeat_says_that_it_fetched_nothing():
    with Web() as web:
        site = web.site
        site["/in/"], site["/in/deep"] = page("gone", "/out"), page()
        first = run("crawl", site.url("/in/"), "--delay", 0, "-v").err
        assert f"dead     404  {site.url('/in/gone')}  (HTTP 404 Not Found)\n" in first
        assert f"skipped    -  {site.url('/out')}  (out of scope)\n" in first
        again = run("crawl", "-v").err
        assert [len(re.findall(r"(?m)^n1: .* listens at", err)) for err in (first, again)] == [1, 1]
        assert re.search(r"Nothing was fetched.*--refresh", again)
        more = run("crawl", site.url("/in/deep"), "--add").err
        assert "Nothing was fetched" not in first + more and "n1: " not in more


def test_progress_blames_the_delay_only_where_it_sets_the_pace():
    with Web(hosts=2) as web:
        for site in web.sites:
            site["/"] = page(*(f"/{n}" for n in range(900)))
            site.routes |= {f"/{n}": page(title=f"Page {n}", text=f"word{n}") for n in range(900)}
        web.sites[1]["/robots.txt"] = plain("User-agent: *\nCrawl-delay: 0.2\n")
        ours, theirs = (start("crawl", site.url(), "--delay", 0.2, "--data", site.host) for site in web.sites)
        until(lambda: re.search(r"pages/s; about [3-6] min left for this queue, because of --delay 0.2\n", ours.err))
        until(lambda: theirs.err.count("pages/s") >= ours.err.count("pages/s"))
        assert "--delay" not in theirs.err
