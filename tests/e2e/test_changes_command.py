"""`ringcrawl changes` after real refreshes."""

import json
from pathlib import Path

from tests.support.command import run, start, until
from tests.support.web import Reply, Web, page


def listed(text):
    return {(c["change"], c["url"].rpartition("/")[2]): c["diff"] for c in map(json.loads, text.splitlines())}


def test_changes_tells_what_the_latest_refresh_found():
    with Web() as web:
        (site,) = web.sites
        site["/"] = page("/price", "/clock", "/old", "/broken")
        site["/price"] = page(text="Tea costs 3.00")
        site["/clock"] = page(text="Generated at 12:03:44")
        site["/old"] = page(text="Soon gone")
        run("crawl", site.url("/"), "--delay", 0)
        follower = start("changes", "--follow", "--json", "--since", "1h", "--echoes", "--exec", "cat >> told")
        until(lambda: len(follower.out.splitlines()) == 4)

        site["/"] = page("/price", "/clock", "/old", ("/fresh", "News"))
        site["/price"] = page(text="Tea costs 3.50")
        site["/clock"] = page(text="Generated at 12:09:01")
        site["/old"] = Reply(status=410)
        site["/fresh"] = page(text="Hello")
        site["/hook/secret"] = Reply(status=503, headers={"Retry-After": 100})
        run("crawl", "--refresh")
        found = listed(run("changes", "--json", "--echoes").out)
        assert set(found) == {("changed", ""), ("changed", "price"), ("gone", "old"), ("new", "fresh")}
        assert found["changed", "price"] == "  Page\n- Tea costs 3.00\n+ Tea costs 3.50"
        cron = "changes", "--field", "price=body", "--webhook", site.url("/hook/secret"), "--exit-code"
        refused = run(*cron, code=2)
        assert "HTTP 503" in refused.err and "secret" not in refused.err

        site["/hook/secret"] = Reply()
        site["/price"] = page(text="Tea costs \x9b\u202e4.00")
        run("crawl", "--refresh")
        told = run("changes")
        assert "- Tea costs 3.50\n    + Tea costs \\x9b\\u202e4.00" in told.out
        assert "0 new, 1 changed, 0 gone" in told.err
        until(lambda: "4.00" in follower.out)
        assert len(follower.out.splitlines()) == 4 + 4 + 1 and not follower.err
        until(lambda: Path("told").read_text() == follower.out)

        run(*cron, code=1)
        run(*cron)
        sent = [json.loads(request.body) for request in site.log if request.method == "POST"][1:]
        prices = [change["fields"]["price"]["new"][0][-4:] for change in sent if change["url"].endswith("price")]
        assert prices == ["3.50", "4.00"] and len(sent) == 6  # the clock is in the body too
        assert not any(b"secret" in path.read_bytes() for path in Path("ringcrawl-data").glob("changes-*"))
