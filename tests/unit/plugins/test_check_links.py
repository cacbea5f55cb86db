import sqlite3

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.linkcheck import fragments
from ringcrawl.node.plugins.linkcheck.accepted import Accepted
from ringcrawl.node.plugins.linkcheck.folder import Folder
from ringcrawl.node.plugins.linkcheck.markup import Markup

URL = "https://a.test/docs/"


def test_malformed_links():
    bad = ["http://a.test:80a/", "https://", "//", "http://a b/", "htttp://a.test", "htps://a.test", "a.test:80/x"]
    good = ["mailto:a@a.test", "tel:12345", "vscode://x", "ssh://a.test", "tftp://a.test", "", "a b", "ht\ntp://a.test"]
    markup = Markup(URL, "".join(f'<a href="{href}">x</a>' for href in good + bad), "utf-8")
    assert [link.url for link in markup.references() if link.fault] == bad


def test_fragments():
    (db := sqlite3.connect(":memory:")).executescript(fragments.SCHEMA)
    html = "<p id=a hidden><p id='b%20c'><p id='d e'><a name=f></a><input name=g><template><p id=h></template>"
    (anchors := fragments.Anchors(db)).add(URL, Markup(URL, html + "<p id=user-content-i>", "utf-8"), whole=True)
    expected = dict.fromkeys(["a", "b c", "b%20c", "d%20e", "f", "TOP", ":~:text=x", "a:~:text=x"], True)
    expected |= dict.fromkeys(["A", "g", "h", "x:~:text=a", "%ff"], False) | dict.fromkeys(["/route", "!x", "i"])
    assert {fragment: anchors.has(URL, fragment, str) for fragment in expected} == expected
    assert anchors.has(URL + "unread", "a", str) is None


@pytest.mark.parametrize(
    ("html", "gains"),
    [
        ("<script src=menu.js></script><script>document.getElementById(location.hash)</script>", False),
        ("<script>box.innerHTML = '<h2 id=late>'</script>", True),
        ("<h1>API</h1><div id=swagger-ui></div><script src=ui.js></script>", True),
        ("<div id=app><a href=/>Home</a></div><script src=ui.js></script>", False),
    ],
)
def test_scripts_that_may_make_anchors(html, gains):
    assert Markup(URL, html, "utf-8").may_gain_anchors() == gains


def test_what_is_accepted():
    accepted = Accepted(["/a?b=(1", r"^https://b\.test/", "429, 503"])
    assert accepted.covers("/a?b=(1") and accepted.covers("https://b.test/x") and accepted.covers("/x", 503)
    assert not (accepted.covers("/a?b=(12") or accepted.covers("/429", 404))
    with pytest.raises(RingcrawlError, match="not a regular expression"):
        Accepted(["*.pdf"])


def test_only_links_to_the_site_itself_lead_to_the_folder(tmp_path):
    (folder := Folder(tmp_path, URL)).origin = "http://local"
    own = ['href="{}/x"', " href={}>", "url({}/x)", '"0; url={}/"']
    for form in own:
        assert folder.localised(form.format(URL[:-1]).encode()).decode() == form.format("http://local/docs")
    for text in (f'"{URL[:-1]}-old/"', f'"https://b.test/?a=1&amp;url={URL}"', f'"https://b.test/2020/{URL}"'):
        assert folder.localised(text.encode()).decode() == text
