"""Another installed package orders and filters a crawl, and attaches a feature with a setting of its own."""

import os

import pytest

from tests.support.command import by_url, run
from tests.support.web import Web, page

MODULE = """
from ringcrawl.node.common.registry import Plugin, Settings
from ringcrawl.node.common.states import Reason
from ringcrawl.node.hooks import Hooks, Strategy

class ShortFirst(Strategy):
    def rank(self, page):
        return len(page.url)

def no_drafts(url):
    return "draft" not in url

class LengthSettings(Settings, frozen=True, kw_only=True):
    longest_url: int = 0

TOO_LONG = Reason("length", "longer than longest_url")

class Length(Hooks):
    def filter(self, page):
        return TOO_LONG if len(page.url) > self.rules.settings.longest_url else None

PLUGIN = Plugin(
    settings={"crawl": LengthSettings},
    judges_by=("longest_url",),
    hooks="picky:Length",
    active=lambda settings: settings.longest_url,
)
"""
ENTRY_POINTS = """
[ringcrawl.strategies]
short = picky:ShortFirst
[ringcrawl.filters]
no-drafts = picky:no_drafts
[ringcrawl.plugins]
length = picky:PLUGIN
"""


@pytest.fixture
def env(tmp_path):
    (folder := tmp_path / "packages").mkdir()
    (folder / "picky.py").write_text(MODULE)
    (info := folder / "picky-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: picky\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def test_a_strategy_a_filter_and_a_plugin(env):
    long = "/" + "x" * 40
    with Web() as web:
        site = web.site
        site["*"], site["/"] = page(), page("/ccc", long, "/draft", "/a", "/bb")
        flags = "--strategy", "short", "--filters", "no-drafts", "--longest-url", 50, "--no-avoid-traps"
        done = run("crawl", site.url(), "--delay", 0, "--no-sitemaps", *flags, env=env)
        assert site.targets == ["/robots.txt", "/", "/a", "/bb", "/ccc"]
        assert "1  left out by the filter no-drafts" in done.err and "1  longer than longest_url" in done.err
        assert "longer than longest_url" in run("why", site.url(long), env=env).out

        # Without the package the crawl can be read, but it does not go on by other rules.
        assert site.url("/ccc") in by_url(run("export").out)
        assert "short" in run("crawl", code=1).err
        run("crawl", "--longest-url", 0, env=env)
        assert site.targets[5:] == [long]


def test_a_broken_declaration_is_named(env, tmp_path):
    (tmp_path / "packages" / "picky.py").write_text("import missing")
    assert run("status", env=env, code=1).err.startswith("ringcrawl: the plug-in picky:PLUGIN cannot be loaded")
