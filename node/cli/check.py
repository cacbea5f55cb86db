"""`ringcrawl check`: a crawl that ends in a list of the links that do not work."""

import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from ringcrawl.node.cli import check_report, report
from ringcrawl.node.cli.access import access_flags, take_access
from ringcrawl.node.cli.common import PATH, checked_seeds, count, input_option, say, show
from ringcrawl.node.cli.flags import Grouped, flag_values, setting_flags, under
from ringcrawl.node.cli.running import run
from ringcrawl.node.cli.verbosity import note, quiet_flag, tell_fates, verbose_flag
from ringcrawl.node.client.local import RING_FILE, LocalRing, delete_crawl
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.client.stopped import Stopped, store_paths
from ringcrawl.node.common import subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import State
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.seeds import Seed, spelt_out
from ringcrawl.node.config.settings import Config
from ringcrawl.node.frontier.scope import Scope
from ringcrawl.node.plugins.linkcheck.findings import Findings
from ringcrawl.node.plugins.linkcheck.starts import read_start
from ringcrawl.node.plugins.linkcheck.verdicts import Verdict
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Via

_DEFAULTS = {"probe": True, "requisites": True, "types": ["style"], "sitemaps": False}
_STAMP = "checked"  # holds the time at which a check last wrote the ring's file
_FOUND, _FAILED = 1, 2


@click.command(cls=Grouped)
@click.argument("urls", nargs=-1, metavar="URL...")
@input_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--strict", is_flag=True, help="Also fail for links that are blocked or unchecked.")
@click.option("--config", type=PATH, metavar="FILE", help="A TOML file with a [crawl] table. A flag beats the file.")
@click.option("--nodes", type=click.IntRange(1, 64), default=1, help="Node processes. [default: 1]", metavar="N")
@click.option("--data", type=PATH, metavar="DIR", help="Keep the crawl here, in place of an earlier check's.")
@quiet_flag
@verbose_flag
@setting_flags(_DEFAULTS)
@under(subjects.NETWORK["subject"], access_flags)
def check(**flags: Any) -> None:
    """List a site's broken links, with the pages that hold them.

    Links that leave the site are tried once, and not crawled. Exits with 1 if any link is broken or timed
    out, and with 2 if the check itself failed. On a site of your own, --delay 0 makes it much faster.
    """
    try:
        sys.exit(_check(**flags))
    except BrokenPipeError:
        raise
    except (RingcrawlError, sqlite3.Error, OSError) as error:
        say(f"ringcrawl: {error}")
        sys.exit(_FAILED)


def _check(
    urls: tuple[str, ...],
    inputs: tuple[str, ...],
    as_json: bool,
    strict: bool,
    config: Path | None,
    nodes: int,
    data: Path | None,
    **flags: Any,
) -> int:
    file = configs.load(config) if config else Config()
    texts = urls if urls or inputs else file.crawl.seeds
    if not (texts or inputs):
        raise RingcrawlError("name the URL of a page to start from")
    access = take_access(flags, file, () if inputs else texts)
    written = configs.read_toml(config).get("crawl", {}) if config else {}
    settings: dict[str, Any] = msgspec.structs.asdict(file.crawl)
    settings |= {name: value for name, value in _DEFAULTS.items() if name not in written}
    settings |= {**flag_values(flags), "seeds": [], "watch": False}
    with checked_seeds(texts, inputs) as seeds, _folder(data) as folder:
        if next(seeds(), None) is None:
            raise RingcrawlError("the input holds no URL")
        ring = LocalRing(folder, nodes, cluster=msgspec.structs.asdict(file.cluster), access=access, **settings)
        if not run(ring, seeds()):
            raise RingcrawlError("the check was stopped before its end")
        with Stopped(folder) as stopped, _bounds(folder, settings["scope"]) as inside:
            tell_fates(pages := Pages(stopped))
            with closing(Findings(pages, inside)) as findings:
                unread = _look_at_starts(findings, seeds())
                _print(findings, as_json)
                for line in report.advice(stopped.status()):
                    note(line)
                if unread or pages.shortfall:
                    raise RingcrawlError(unread or pages.shortfall)
                counts = findings.counts()
                doubtful = counts[Verdict.BLOCKED] or counts[Verdict.UNCHECKED] or any(findings.unread())
    return _FOUND if counts[Verdict.BROKEN] or counts[Verdict.TIMED_OUT] or (strict and doubtful) else 0


@contextmanager
def _folder(data: Path | None) -> Iterator[Path]:
    """An empty data folder. A crawl in it is deleted only if a check was the last to run it."""
    if data is None:
        with tempfile.TemporaryDirectory(prefix="ringcrawl-check-") as name:
            yield Path(name)
        return
    stamp, ring = data / _STAMP, data / RING_FILE
    if store_paths(data):
        if not (stamp.is_file() and ring.is_file() and stamp.read_bytes() == b"%d" % ring.stat().st_mtime_ns):
            raise RingcrawlError(f"{data} holds a crawl that is not a finished check; choose another folder")
        delete_crawl(data)
    try:
        yield data
    finally:
        with suppress(OSError):
            stamp.write_bytes(b"%d" % ring.stat().st_mtime_ns)


@contextmanager
def _bounds(folder: Path, kind: str) -> Iterator[Callable[[Found], bool]]:
    """Tells the site's own pages and styles from a page that was fetched only because one of them embeds it."""
    with closing(connect(store_paths(folder)[0], readonly=True)) as db:
        scope = Scope(Store(db))

        def inside(found: Found) -> bool:
            page = found.page
            embedded = page.requisite and page.depth and page.result and page.result.kind == "html"
            return not embedded or scope.covers(page.key, kind)

        yield inside


def _starts(findings: Findings, seeds: Iterator[Seed]) -> Iterator[Seed]:
    """A template's members are taken up to the first that a page limit held back."""
    for seed in seeds:
        for member in spelt_out(seed):
            yield member
            if not ((found := findings.look(member.url)) and found.state != State.QUEUED):
                break


def _look_at_starts(findings: Findings, seeds: Iterator[Seed]) -> str | None:
    """Returns what is wrong, if a start page could not be read."""
    failed, first = 0, ""
    for seed in _starts(findings, seeds):
        start = read_start(seed, findings.look)
        if isinstance(start, str):
            findings.add_unread(seed.url, start, start=True)
            failed, first = failed + 1, first or f"{seed.url}: {start}"
        elif start.page.via == Via.LINK:
            say(f"{seed.url} redirects to another domain; to check all of that site, start from {start.page.key}")
    return f"{count(failed, 'start page')} could not be read. {first}" if failed else None


def _print(findings: Findings, as_json: bool) -> None:
    if as_json:
        sys.stdout.writelines(check_report.as_json(findings))
        sys.stdout.flush()
    else:
        for line in check_report.as_text(findings):
            show(line)
