"""`ringcrawl check`: a crawl that ends in a list of the links that do not work."""

import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import click
import msgspec

from ringcrawl.node.cli import check_folder, check_report, report
from ringcrawl.node.cli.access import access_flags, take_access
from ringcrawl.node.cli.check_server import serving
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
from ringcrawl.node.plugins.linkcheck.accepted import Accepted, read_accepted
from ringcrawl.node.plugins.linkcheck.findings import Criteria, Findings
from ringcrawl.node.plugins.linkcheck.starts import read_start
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Via

_DEFAULTS: dict[str, Any] = {
    "probe": True,
    "requisites": True,
    "types": ["style"],
    "sitemaps": False,
    "outside_delay": 1.0,
}
_STAMP = "checked"  # holds the time at which a check last wrote the ring's file
_FOUND, _FAILED = 1, 2


@click.command(cls=Grouped)
@click.argument("urls", nargs=-1, metavar="URL... | FOLDER")
@input_option
@click.option("--format", "form", type=click.Choice(["text", "json", "junit"]), help="What to print. [default: text]")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--config", type=PATH, metavar="FILE", help="A TOML file with a [crawl] table. A flag beats the file.")
@click.option("--nodes", type=click.IntRange(1, 64), default=1, help="Node processes. [default: 1]", metavar="N")
@click.option("--data", type=PATH, metavar="DIR", help="Keep the crawl here, in place of an earlier check's.")
@quiet_flag
@verbose_flag
@under(
    "Judging links",
    click.option("--strict", is_flag=True, help="Also fail for links that are blocked or unchecked."),
    click.option("--fragments/--no-fragments", default=True, help="Check the #anchors of links. [default: on]"),
    click.option("--redirects", is_flag=True, help="Also list the links that are redirected for good."),
    click.option(
        "--accept", multiple=True, metavar="LINK", help="A URL, pattern or status that fails no check. May be repeated."
    ),
    click.option("--accept-file", type=PATH, multiple=True, metavar="FILE", help="More of those, one a line."),
)
@under(
    "A folder",
    click.option(
        "--base-url", metavar="URL", help="Where the folder will be published: a URL, or a path such as /docs/."
    ),
    click.option("--offline", is_flag=True, help="Accept the links that leave the folder, without a request."),
)
@setting_flags(_DEFAULTS)
@under(subjects.NETWORK["subject"], access_flags)
def check(**flags: Any) -> None:
    """List the broken links of a site, or of a folder of HTML, with the pages that hold them.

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
    form: str | None,
    as_json: bool,
    strict: bool,
    fragments: bool,
    redirects: bool,
    accept: tuple[str, ...],
    accept_file: tuple[Path, ...],
    base_url: str | None,
    offline: bool,
    config: Path | None,
    nodes: int,
    data: Path | None,
    **flags: Any,
) -> int:
    if as_json and form not in (None, "json"):
        raise RingcrawlError(f"give --json or --format {form}, not both")
    file = configs.load(config) if config else Config()
    texts = urls if urls or inputs else file.crawl.seeds
    if not (texts or inputs):
        raise RingcrawlError("name the URL of a page to start from, or a folder")
    folder = check_folder.folder_among(urls, bool(inputs), base_url, offline)
    criteria = Criteria(Accepted(chain(accept, *map(read_accepted, accept_file))), fragments, folder, offline)
    access = take_access(flags, file, () if inputs or folder else texts)
    given = {name: getattr(file.crawl, name) for name in _written(config)} | flag_values(flags)
    settings: dict[str, Any] = msgspec.structs.asdict(file.crawl) | _DEFAULTS | given | {"seeds": [], "watch": False}
    with ExitStack() as stack:
        if folder:
            stack.enter_context(serving(folder))
            texts, access = list(folder.pages()), check_folder.without_proxy(access)
            settings = check_folder.folder_settings(folder, settings | {"delay": given.get("delay", 0)}, offline)
        seeds = stack.enter_context(checked_seeds(texts, inputs))
        if next(seeds(), None) is None:
            raise RingcrawlError(f"{urls[0]} holds no HTML file" if folder else "the input holds no URL")
        kept = stack.enter_context(_data_folder(data))
        ring = LocalRing(kept, nodes, cluster=msgspec.structs.asdict(file.cluster), access=access, **settings)
        if not run(ring, seeds()):
            raise RingcrawlError("the check was stopped before its end")
        stopped = stack.enter_context(Stopped(kept))
        tell_fates(pages := Pages(stopped))
        inside = stack.enter_context(_bounds(kept, settings["scope"]))
        findings = stack.enter_context(closing(Findings(pages, inside, criteria)))
        unread = check_folder.look_at_files(findings, folder) if folder else _look_at_starts(findings, seeds())
        _print(findings, "json" if as_json else form, strict, redirects)
        for line in report.advice(stopped.status()):
            note(line)
        if unread or pages.shortfall:
            raise RingcrawlError(unread or pages.shortfall)
        return _FOUND if check_report.failures(findings, strict) else 0


def _written(config: Path | None) -> list[str]:
    return list(configs.read_toml(config).get("crawl", {})) if config else []


@contextmanager
def _data_folder(data: Path | None) -> Iterator[Path]:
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


def _print(findings: Findings, form: str | None, strict: bool, redirects: bool) -> None:
    if form in ("json", "junit"):
        sys.stdout.writelines(
            check_report.as_json(findings) if form == "json" else check_report.as_junit(findings, strict)
        )
        sys.stdout.flush()
    else:
        for line in check_report.as_text(findings, strict, redirects):
            show(line)
