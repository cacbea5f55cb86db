"""`ringcrawl crawl`: a local ring, from its seeds to its end."""

import shlex
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from ringcrawl.node.api.seeds import check_seeds, fates_of, first_of, has_any
from ringcrawl.node.cli import report
from ringcrawl.node.cli.access import access_flags, network_of, take_access
from ringcrawl.node.cli.common import (
    DEFAULT_DATA,
    PATH,
    InterruptError,
    checked_seeds,
    count,
    input_option,
    request_log_option,
    ring_file,
    say,
)
from ringcrawl.node.cli.ending import scraped, summarise, turned_away
from ringcrawl.node.cli.examples import check_examples
from ringcrawl.node.cli.export import open_output, shape_options, summary, take_shape, with_script
from ringcrawl.node.cli.flags import Grouped, flag_values, setting_flags, under
from ringcrawl.node.cli.running import run
from ringcrawl.node.cli.verbosity import note, quiet_flag, tell_fates, verbose_flag
from ringcrawl.node.cli.web import beside, web_flags
from ringcrawl.node.client.local import LocalRing, delete_crawl, read_ring
from ringcrawl.node.client.locate import Location
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import NoCrawlError, Stopped, store_paths
from ringcrawl.node.common import subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import environment, needs
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.seeds import Seed
from ringcrawl.node.config.settings import Config
from ringcrawl.node.plugins.recrawl.visits import Finding, findings
from ringcrawl.node.store.folder import in_use
from ringcrawl.protocol.messages import RingInfo


@click.command(cls=Grouped)
@click.argument("urls", nargs=-1, metavar="[URL]...")
@input_option
@click.option("--seeds", multiple=True, hidden=True)
@click.option("--config", type=PATH, metavar="FILE", help="A TOML file with a [crawl] table. A flag beats the file.")
@click.option("--nodes", type=click.IntRange(1, 64), help="Node processes. [default: 1]", metavar="N")
@click.option("--data", type=PATH, default=DEFAULT_DATA, metavar="DIR", show_default=True, help="The data folder.")
@click.option("--add", is_flag=True, help="Add these seeds to the different crawl that the folder holds.")
@click.option("--fresh", is_flag=True, help="Delete the crawl that the folder holds, and start again.")
@quiet_flag
@verbose_flag
@request_log_option
@under(
    "Output",
    click.option("-o", "--output", metavar="FILE", help="Export here at the end; - is standard output."),
    shape_options,
)
@setting_flags({}, files=True)
@under(
    subjects.FRESH["subject"],
    click.option("--refresh", is_flag=True, help="Revisit each page of the crawl once, follow new links, and end."),
)
@under(
    subjects.NETWORK["subject"],
    access_flags,
    click.option(
        "--without",
        multiple=True,
        type=click.Choice(needs.KINDS, False),
        help="Go on without this, which the last run had.",
    ),
)
@under("Web page", web_flags)
def crawl(
    urls: tuple[str, ...],
    inputs: tuple[str, ...],
    seeds: tuple[str, ...],
    config: Path | None,
    nodes: int | None,
    data: Path,
    output: str | None,
    add: bool,
    fresh: bool,
    refresh: bool,
    without: tuple[str, ...],
    request_log: str,
    web: bool,
    web_listen: str | None,
    web_hostname: tuple[str, ...],
    **flags: Any,
) -> None:
    """Crawl on this machine until the crawl ends.

    Running it again resumes, also with other limits or another number of nodes, and retries what
    failed for a transient reason. A flag that is not given keeps its earlier value, unless --config
    states the settings. A login, CA or proxy is never stored, and must be given again.
    With --watch it runs until it is interrupted.
    """
    shape = take_shape(flags)
    if not output and (shape["items"] or shape["each"] or shape["columns"]):
        raise RingcrawlError("--items, --each and --columns shape the output; name that with -o FILE")
    file = configs.load(config) if config else Config()
    texts = (*urls, *seeds) if urls or seeds or inputs else file.crawl.seeds
    began, began_ms = time.monotonic(), int(1000 * time.time())
    target = Location(str(data.absolute()))
    with checked_seeds(texts, inputs) as given, beside(target, web, web_listen, web_hostname):
        if not (texts or inputs) and (fresh or not store_paths(data)):
            raise RingcrawlError(f"no seeds were given, and there is no crawl in {data} to resume; name a URL")
        settings, cluster = msgspec.structs.asdict(file.crawl), file.cluster
        earlier = _earlier_crawl(data, None if add or not (texts or inputs) else given(), fresh)
        if earlier and not config:
            cluster = ring.cluster if (ring := read_ring(data)) else cluster
            settings, nodes = earlier.settings | (ring.files if ring else {}), nodes or len(store_paths(data))
            file = replace(file, network=replace(file.network, **needs.routing(data)))
        network, without = network_of(flags, file.network), (*without, *["proxy"] * (flags["proxy"] == ""))
        access = take_access(flags, file, () if inputs else texts or needs.logins(data))
        settings |= {**({"watch": False} if refresh else {}), **flag_values(flags), "seeds": []}
        configs.crawl_settings(settings, "the settings")
        out = open_output(output, config, with_script(output, shape, settings["script"])) if output else None
        if earlier and not in_use(data):
            needs.renew(data, access, without)  # which may refuse, and so comes before anything is deleted
        if fresh:
            delete_crawl(data)
        if not in_use(data):
            needs.keep_routing(data, network)
        try:
            terms = msgspec.structs.asdict(cluster)
            local = LocalRing(
                data,
                nodes or 1,
                cluster=terms,
                access=access,
                refresh=refresh,
                without=without,
                request_log=request_log,
                **settings,
            )
            ended = run(local, given())
        except InterruptError:
            say(f"Stopped. The crawl is kept in {data}, and the same command resumes it.")
            raise
        first = first_of(given())
    with Stopped(data) as stopped:
        status, pages = stopped.status(), Pages(stopped)
        fates = fates_of(pages, first)
        tell_fates(pages)
        note(
            f"{'Finished' if ended else 'Stopped'} after {time.monotonic() - began:,.1f} s: {report.headline(status)}."
        )
        for line in summarise(stopped, replace(status, ended=ended), fates, settings):
            note(line)
        for line in scraped(pages) if settings["script"] and not (out and out.options.items) else ():
            note(line)
        if pages.info.private and (walled := turned_away(pages)):
            say(f"{count(walled, 'page')} redirected to a login form. If the login has run out, give a new one.")
        if refresh:
            _tell_findings(findings((found.page for found in pages.all(False)), local.refresh_pass), ended)
        if ended:
            if warning := check_seeds(status, first, fates):
                say(warning)
            check_examples(pages, settings["examples"], settings["keywords"])
            if earlier and not refresh and not any(pages.all(False, since=began_ms)):
                note("Nothing was fetched in this run. To revisit the pages and see what has changed, add --refresh.")
        if out:
            note(summary(out, out.write(pages)))
            if out.options.items and not shape["items"]:
                note("For the pages in place of the script's items, add --no-items.")
        where = (
            ""
            if data == DEFAULT_DATA and not (ring_file() or environment.get("peers"))
            else f" --data {shlex.quote(str(data))}"
        )
        note(
            f"The crawl is kept in {data}. "
            + (
                f"Ask about a URL with: ringcrawl why{where} URL"
                if out
                else f"Export it with: ringcrawl export{where} -o pages.jsonl"
            )
        )
        if web or web_listen or web_hostname:
            note(f"The web page ended with the crawl. Open it again with: ringcrawl web{where}")
        if pages.shortfall:
            raise RingcrawlError(pages.shortfall)


def _earlier_crawl(data: Path, seeds: Iterator[Seed] | None, fresh: bool) -> RingInfo | None:
    """The local crawl in the folder. It is a different crawl if it has none of these seeds."""
    if read_ring(data) is None:
        return None
    try:
        stopped = Stopped(data)
    except RingcrawlError as error:
        if fresh or isinstance(error, NoCrawlError):
            return None
        raise
    with stopped:
        pages = Pages(stopped)
        same = seeds is None or not stopped.seeded() or has_any(pages, seeds)
    if not (same or fresh):
        raise RingcrawlError(
            f"{data} holds a different crawl, with other seeds. Choose another folder with --data DIR, "
            "add to that crawl with --add, or delete it with --fresh"
        )
    return pages.info if same else None


def _tell_findings(found: Counter[Finding], ended: bool) -> None:
    unseen = f"; {found[Finding.NOTHING]:,} gave no answer or were forbidden" if found[Finding.NOTHING] else ""
    note(
        f"Refreshed: {found[Finding.NEW]:,} new, {found[Finding.CHANGED]:,} changed, {found[Finding.GONE]:,} gone, "
        f"{found[Finding.SAME]:,} unchanged{unseen}."
    )
    if ended and found.keys() == {Finding.NOTHING}:
        raise RingcrawlError("no page could be revisited: the site is down, forbids it, or no longer takes the login")
