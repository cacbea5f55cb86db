"""What the commands share: messages, flags, and finding the crawl."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import click

from ringcrawl.node.client.locate import Connection, Location, Reader
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import environment
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.seeds import Seed, parse_seed, read_seeds
from ringcrawl.node.config.settings import Config, split_address

DEFAULT_CONFIG = Path("cluster.toml")
DEFAULT_DATA = Path("ringcrawl-data")
PATH = click.Path(path_type=Path)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "1", "0")  # each would pass for a host's name

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class InterruptError(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def printable(text: str) -> str:
    """Text from a site must not steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def show(text: str) -> None:
    click.echo(printable(text))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


request_log_option = click.option(
    "--request-log", default="", metavar="FILE", help="Append a line of JSON for each request to this file."
)

# Seeds

input_option = click.option(
    "-i", "--input", "inputs", multiple=True, metavar="FILE", help="Seeds as a list or a CSV file; - is standard input."
)


@contextmanager
def checked_seeds(texts: Sequence[str], inputs: Sequence[str]) -> Iterator[Callable[[], Iterator[Seed]]]:
    """Read all seeds before using any, so that a bad line changes nothing. They can then be gone through repeatedly."""
    if word := next((text for text in texts if text.lower() in _SWITCHES), None):
        raise RingcrawlError(f"{word!r} is no URL. An on/off flag takes no value: write --sitemaps or --no-sitemaps")
    with tempfile.TemporaryFile("w+") as spool:
        seeds = chain(map(parse_seed, texts), *map(read_seeds, inputs))
        spool.writelines(f"{guessed:d}{url}\n" for url, guessed in seeds)

        def again() -> Iterator[Seed]:
            spool.seek(0)
            return (Seed(line[1:-1], line[0] == "1") for line in spool)

        yield again


# Finding the crawl


def where(command: F) -> F:
    """Adds the options whose values `Place` takes."""
    for option in (
        click.option("--peer", metavar="HOST:PORT", help="Also try this member, which the file need not list."),
        click.option("--data", type=PATH, metavar="DIR", help="A local crawl, running or not."),
        click.option("--config", type=PATH, metavar="FILE", help="A ring of peers; any that is up answers."),
    ):
        command = option(command)
    return command


def ring_file() -> Path | None:
    """The file that holds when no flag names one."""
    if name := environment.get("config"):
        return Path(name)
    return DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None


class Place:
    """The crawl that a command's options name."""

    def __init__(self, config: Path | None, data: Path | None, peer: str | None) -> None:
        self.file = config or (None if data else ring_file())
        # A file without peers is that of a local crawl. With --data, a ring's file gives only its [fields].
        loaded = environment.load(self.file) if not data else configs.load(config) if config else Config()
        if data and loaded.peers and not loaded.fields:
            raise RingcrawlError("name the crawl with --config or with --data, not both")
        is_ring = bool(loaded.peers and not data)
        if is_ring:
            configs.require_ring(loaded, self.file)
        if peer:
            split_address(peer)
            if not is_ring:
                raise RingcrawlError("--peer needs the ring's file, for its secret; name that with --config")
        self._data = data or DEFAULT_DATA
        self.location = Location.of_ring(loaded, peer) if is_ring else Location(str(self._data))

    def use(self, action: Callable[[Reader], T], *, from_disk: bool = False) -> T:
        with Connection(self.location, from_disk=from_disk) as connection:
            return connection.use(action)

    def use_running(self, action: Callable[[Remote], T]) -> T:
        def checked(crawl: Reader) -> T:
            if isinstance(crawl, Stopped):
                raise RingcrawlError(
                    f"no local crawl is running in {self._data}; a ring of peers is named with --config"
                )
            return action(crawl)

        return self.use(checked)
