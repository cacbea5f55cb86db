"""`ringcrawl get`: one page, by a crawl of that page alone in a temporary folder."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ringcrawl.node.api.seeds import cause, fates_of
from ringcrawl.node.cli.access import access_flags, take_access
from ringcrawl.node.cli.common import printable, say
from ringcrawl.node.cli.export import open_output, shape_options, take_shape, with_script
from ringcrawl.node.cli.flags import Grouped, flag_values, some_setting_flags, under
from ringcrawl.node.cli.running import run
from ringcrawl.node.cli.verbosity import note, quiet_flag
from ringcrawl.node.client.local import LocalRing
from ringcrawl.node.client.pages import Found, Keep, Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common import extras, subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.login_urls import is_login_form
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.common.tasks import is_template
from ringcrawl.node.config.seeds import Seed, parse_seed
from ringcrawl.node.config.settings import Config
from ringcrawl.node.export.record import content, reason, wording
from ringcrawl.node.export.rows import with_details
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target
from ringcrawl.node.plugins.script.output import output_in
from ringcrawl.protocol.messages import Scan

_ALONE = {"scope": "page", "sitemaps": False, "avoid_traps": False, "delay": 0}
_MARKDOWN = (".md", ".markdown")
_DEFAULTS = {"retries": 0}
_OWN_LOG_LINE = re.compile(r"\d{4}-\d\d-\d\dT\S+ [A-Z]+ (?!wanted failed)")


@click.command(cls=Grouped)
@click.argument("url")
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: standard output]")
@shape_options
@click.option("--script", default="", metavar="FILE", help="Try this script on the page, without making its requests.")
@quiet_flag
@click.option("--render", "rendered", is_flag=True, help="Run the page's JavaScript in Chromium first.")
@some_setting_flags(_DEFAULTS, "ignore", "user_agent", "timeout", "max_size", "allow_networks")
@under(subjects.NETWORK["subject"], access_flags)
def get(url: str, output: str, rendered: bool, script: str, **flags: Any) -> None:
    """Print one page as Markdown, or its fields or items as JSON. Exits with 1 if the URL gives no page.

    It follows redirects, obeys robots.txt, and keeps nothing.
    """
    if is_template((seed := parse_seed(url)).url):
        raise RingcrawlError("get takes one URL, not a template; write a brace that is part of it as %7B or %7D")
    shape = take_shape(flags)
    if not output.lower().endswith(_MARKDOWN):
        shape = with_script(output, shape, script)
    markdown = Target(output) if _means_markdown(output, shape) else None
    settings: dict[str, Any] = {"render": ["."] if rendered else []} | _ALONE | _DEFAULTS
    if script:
        settings |= {"script": script, "max_depth": 0}  # which holds its requests back
    access = take_access(flags, Config(), [url])
    if markdown:
        extras.require("text", "a page's Markdown")
        markdown.check()
        shape |= {"form": "jsonl", "details": ["markdown"]}
    out = open_output("-" if markdown else output, None, shape)
    with tempfile.TemporaryDirectory(prefix="ringcrawl-get-") as folder:
        run(LocalRing(folder, access=access, **settings | flag_values(flags)), iter([seed]))
        if script:
            _relay_prints(Path(folder))
        with Stopped(Path(folder)) as stopped:
            found = _page_of(pages := Pages(stopped), seed)
            if script:
                _tell_requests(pages.with_body(found))
            if found.state == State.SHELL:
                say("The page seems to be empty until its JavaScript has run; add --render.")
            elif why := reason(found):
                say(f"The page was not read whole: {why}")
            page = _One(stopped, found)
            if markdown:
                _write_markdown(Export(page, out.options, say), markdown)
            else:
                out.write(page)


def _means_markdown(output: str, shape: dict[str, Any]) -> bool:
    """One page's Markdown is a plain text, and not the folder that an export makes."""
    columns = any(shape[key] for key in ("fields", "details", "items", "each", "columns"))
    named = shape["form"] == "markdown" or (not shape["form"] and output.lower().endswith(_MARKDOWN))
    if named and columns:
        raise RingcrawlError("one page's Markdown has no place for fields; for both, print JSON --with markdown")
    return named or not (shape["form"] or columns or Path(output).suffix)


def _page_of(pages: Pages, seed: Seed) -> Found:
    if (found := fates_of(pages, [seed]).get(seed.url)) is None:
        raise RingcrawlError("it was stopped before the page was fetched")
    if found.state not in PAGES or is_login_form(found.page):
        onward = "" if found.page.key == seed.url or is_login_form(found.page) else f" leads to {found.page.key}"
        raise RingcrawlError(f"{seed.url}{onward}: {cause(found)}")
    return found


def _relay_prints(folder: Path) -> None:
    """What a script prints goes to its node's log."""
    for log in folder.glob("*/node.log"):
        for line in log.read_text(errors="replace").splitlines():
            if not _OWN_LOG_LINE.match(line):
                say(line.expandtabs())


def _tell_requests(found: Found) -> None:
    if (output := output_in(found.annotations)) is None:
        return
    if output.error:
        raise RingcrawlError(output.error)
    for url, post, meta in output.requests:
        body = post.partition(b"\n")[2].decode(errors="replace")
        request = f"POST {url} {body:.500}" if post else f"GET {url}"
        note(f"Would request: {request}" + (f", with meta {meta.decode():.500}" if meta else ""))
    if not output.items:
        note("The script gave no items.")


class _One(Pages):
    """Without the redirects that led to the page, or what it links to."""

    def __init__(self, crawl: Stopped, found: Found) -> None:
        super().__init__(crawl)
        self._key = found.page.key

    def _all(self, request: Scan, keep: Keep) -> Iterator[Found]:
        return (found for found in super()._all(request, keep) if found.page.key == self._key)


def _write_markdown(export: Export, target: Target) -> None:
    ((found, more),) = with_details(export)
    plain = None if export.options.content else wording(found).text
    text, result = str(more.get("markdown") or plain or ""), found.page.result
    if result and result.kind != "html" and not text:
        raise RingcrawlError(f"{found.page.key} has no text ({result.content_type}); try --format jsonl or warc")
    if not (text or export.options.content) and found.state != State.SHELL:
        links = content(found).links  # a meta refresh is one
        say("The page has no text" + (f", and leads only to {links[0].url}" if len(links) == 1 else "."))
    if target.path is None and sys.stdout.isatty():
        text = printable(text.expandtabs().replace("\r\n", "\n"))
    with target.stream() as file:
        file.write(text.strip("\n").encode() + b"\n")
