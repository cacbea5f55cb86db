"""`ringcrawl web`, and the flag `--web` of `crawl` and `node`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from ringcrawl.node.cli.common import F, Place, say, where
from ringcrawl.node.client.local import read_ring
from ringcrawl.node.client.stopped import ON_DISK, Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.extras import require
from ringcrawl.node.config import contacts
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.settings import Config
from ringcrawl.node.store.folder import in_use
from ringcrawl.node.web.plan import PORTS, Target, announce, child, listen, make_plan

_LISTEN = f"Anywhere but on loopback, it needs a token. [default: 127.0.0.1, the first free port from {PORTS[0]}]"
_NAME = "A name by which browsers reach the page, such as a proxy's. It then needs a token. May be repeated."


def ring_target(config: Config, *more: str) -> Target:
    addresses = [*more, *(peer.address for peer in config.peers), *contacts.recall(config)]
    return Target(addresses=list(dict.fromkeys(addresses)), secret=config.cluster.secret)


class _Place(Place):
    def target(self) -> Target:
        if self._config:
            configs.require_ring(config := configs.load(self._config), self._config)
            return ring_target(config, *filter(None, [self._peer]))
        if not (in_use(self._data) and read_ring(self._data)):
            with Stopped(self._data) as stopped:  # it raises if there is no crawl
                if stopped.running() and not read_ring(self._data):
                    raise RingcrawlError(ON_DISK)
        return Target(str(self._data.absolute()))


@click.command()
@click.option("--listen", "address", metavar="[HOST:]PORT", help=f"Where to listen. {_LISTEN}")
@click.option("--hostname", "names", multiple=True, metavar="NAME", help=_NAME)
@where
def web(address: str | None, names: tuple[str, ...], **place: Any) -> None:
    """Serve a web page to search the crawl and watch the ring, with a JSON API and metrics."""
    require("web", "the web page")
    from ringcrawl.node.web.server import serve

    target = _Place(**place).target()
    with listen(address) as listener:
        plan = make_plan(target, listener, address, names)
        say(announce(plan, listener))
        serve(plan)


def web_flags(command: F) -> F:
    """Adds the options whose values `beside` takes."""
    for option in (
        click.option("--web-hostname", multiple=True, metavar="NAME", help=_NAME),
        click.option("--web-listen", metavar="[HOST:]PORT", help=f"Serve the web page here. {_LISTEN}"),
        click.option("--web", is_flag=True, help="Serve the web page while this runs."),
    ):
        command = option(command)
    return command


@contextmanager
def beside(target: Target, wanted: bool, address: str | None, names: Sequence[str]) -> Iterator[None]:
    """Serve the page meanwhile, if a flag asks for it."""
    with ExitStack() as stack:
        if wanted or address is not None or names:
            require("web", "the web page")
            with listen(address) as listener:
                plan = make_plan(target, listener, address, names)
                line = announce(plan, listener)
                stack.enter_context(child(plan))
            say(line)
        yield
