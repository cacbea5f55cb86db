"""The table of commands, and how errors and signals end them."""

import os
import signal
import sqlite3
import sys

import click

from ringcrawl.node import __version__
from ringcrawl.node.cli import changes, check, control, crawl, demo, export, get, peers, query, search, upkeep, web
from ringcrawl.node.cli.common import InterruptError, say
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.store.damage import advice

_COMMANDS = [
    *(crawl.crawl, get.get, check.check, demo.demo, peers.init, peers.node),
    *(control.seed, query.status, control.wait, control.pause, control.resume, control.change),
    *(control.stop, control.remove, query.owner, query.why, export.export, changes.changes),
    *(upkeep.refresh, upkeep.verify, upkeep.forget, search.search, web.web),
]
_COMPLETION = """\b
For completion in bash, add this to ~/.bashrc; in zsh, write zsh_source:
eval "$(_RINGCRAWL_COMPLETE=bash_source ringcrawl)"
"""


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Group,
    commands=_COMMANDS,
    epilog=_COMPLETION,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="ringcrawl")
def ringcrawl() -> None:
    """A peer-to-peer web crawler. Start with: ringcrawl crawl https://example.com/docs/ -o pages.jsonl"""


def _interrupt(number: int, _: object) -> None:
    raise InterruptError(number)


def run() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # so that a closed terminal leaves no drafts behind
        signal.signal(signal.SIGHUP, _interrupt)
    try:
        ringcrawl(prog_name="ringcrawl")
    except (RingcrawlError, sqlite3.Error, OSError) as error:
        say(f"ringcrawl: {error}{advice(error)}")
        sys.exit(1)
    except InterruptError as interrupt:
        os._exit(128 + interrupt.number)
