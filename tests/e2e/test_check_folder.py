from pathlib import Path
from xml.etree import ElementTree

from tests.support.command import free_address, run
from tests.support.web import Web, page

SITE = "https://docs.test/v1"


def test_a_built_site_as_junit():
    with Web() as web:
        other = web.site
        other["/a"] = page()
        good = ["guide", "guide/index.html#caf%C3%A9", f"{SITE}/about#us", "/v1/old/#café", "app.html#made", "#top"]
        good += ["a%20b.html", "/v1/cdn-cgi/l/email-protection#6a0b", other.url("/a#any")]
        bad = [f"{SITE}/guide/#lost", "old/#lost", "empty/", "secret.txt", "..%2Fsecret.txt", "htttp://a.test/\uffff"]
        files = {
            "index.html": page(*good, *bad, "known.html", text="<img src=about.html>"),
            "guide/index.html": page("../", text="<b id=café></b>"),
            "about.html": page(text="<a name=us></a>"),
            "a b.html": page(),
            "old/index.html": page(head=f'<meta http-equiv=refresh content="0; url={SITE}/guide/">'),
            "app.html": page(text="Words <script>document.body.lastChild.id = 'ma' + 'de'</script>"),
            "empty/notes.txt": "",
            "orphan.html": page(("known.html.bak", "<&\x1b")),
            "robots.txt": "User-agent: *\nDisallow: /",
            "../secret.txt": "secret",
            "../known": "\ufeff# to be written\r\n\r\n" + f"{SITE}/known.html\r\n",
        }
        for name, text in files.items():
            (path := Path("build", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        Path("build/secret.txt").symlink_to("../secret.txt")
        flags = ("--base-url", SITE, "--accept-file", "known", "--allow-networks", other.host, "--no-proxy", other.host)
        env = {"http_proxy": free_address()}
        out = run("check", "build", *flags, "--strict", "--format", "junit", code=1, env=env).out

    suite = ElementTree.fromstring(out)[0]
    failed = {case.get("name").removeprefix(SITE): failure.text for case in suite for failure in case.iter("failure")}
    expected = ["/guide/#lost", "/old/#lost", "/empty/", "/secret.txt", "/..%2Fsecret.txt", "htttp://a.test/\ufffd"]
    assert sorted(failed) == sorted([*expected, "/about.html", "/known.html.bak"])
    assert failed["/empty/"] == 'HTTP 404 Not Found\non build/index.html  "link"'
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == (str(len(suite)), "8", "1")
    assert "//127.0.0.1:" not in out
    robots, link = other.log
    assert link.arrived - robots.answered > 0.99
