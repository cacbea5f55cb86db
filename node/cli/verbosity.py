"""-q and -v. Errors and warnings go through `say`, and whatever -q silences goes through `note`."""

from pathlib import Path

import click

from ringcrawl.node.cli.common import say
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.export.record import fields


def _remember(ctx: click.Context, option: click.Parameter, given: bool) -> None:
    ctx.meta[f"ringcrawl.{option.name}"] = given


quiet_flag = click.option(
    "-q", "--quiet", is_flag=True, expose_value=False, callback=_remember, help="Print no progress and no summary."
)
verbose_flag = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_remember,
    help="Also print the nodes' logs, and at the end what became of each URL.",
)


def given(flag: str) -> bool:
    ctx = click.get_current_context(silent=True)
    return bool(ctx and ctx.meta.get(f"ringcrawl.{flag}"))


def note(text: str) -> None:
    if not given("quiet"):
        say(text)


def tell_fates(pages: Pages) -> None:
    """Under -v, a line for each URL that the crawl knows."""
    for record in map(fields, pages.all(True)) if given("verbose") else ():
        detail = record["error"] or (record["redirect"] and f"to {record['redirect']}")
        say(f"{record['state']:8} {record['status'] or '-':>3}  {record['url']}" + (f"  ({detail})" if detail else ""))


class Logs:
    """Under -v, relays the lines that the nodes of a local ring add to their logs from now on."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._read = {path: path.stat().st_size for path in self._paths()}

    def _paths(self) -> list[Path]:
        return sorted(self._data.glob("*/node.log")) if given("verbose") else []

    def relay(self) -> None:
        for path in self._paths():
            try:
                with path.open("rb") as log:
                    log.seek(start := self._read.get(path, 0))
                    lines, newline, _ = log.read().rpartition(b"\n")
            except FileNotFoundError:  # the node has just been removed
                continue
            self._read[path] = start + len(lines + newline)
            for line in lines.decode(errors="replace").splitlines():
                say(f"{path.parent.name}: {line}")
