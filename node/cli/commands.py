"""The table of commands, and how errors and signals end them."""

import os
import signal
import sqlite3
import sys
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from ringcrawl.node import __version__
from ringcrawl.node.cli.common import InterruptError, say
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.store.damage import advice

# Each command's module and function, in the order of the help.
_COMMANDS = {
    "crawl": "crawl:crawl",
    "get": "get:get",
    "check": "check:check",
    "demo": "demo:demo",
    "init": "peers:init",
    "node": "peers:node",
    "seed": "control:seed",
    "status": "query:status",
    "wait": "control:wait",
    "pause": "control:pause",
    "resume": "control:resume",
    "set": "control:change",
    "stop": "control:stop",
    "remove": "control:remove",
    "owner": "query:owner",
    "why": "query:why",
    "export": "export:export",
    "changes": "changes:changes",
    "refresh": "upkeep:refresh",
    "verify": "upkeep:verify",
    "forget": "upkeep:forget",
    "search": "search:search",
    "web": "web:web",
}
_COMPLETION = """\b
For completion in bash, add this to ~/.bashrc; in zsh, write zsh_source:
eval "$(_RINGCRAWL_COMPLETE=bash_source ringcrawl)"
"""


class _Commands(UserDict[str, Any]):
    """A command is imported when it is looked up, so that none waits for the libraries of the others."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"{__package__}.{self.data[name]}")


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Group,
    commands=_Commands(_COMMANDS),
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
