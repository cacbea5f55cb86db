"""`ringcrawl web`, and the flag `--web` of `crawl` and `node`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from ringcrawl.node.cli.common import F, say
from ringcrawl.node.cli.places import places, several
from ringcrawl.node.client.locate import Location, require_reachable
from ringcrawl.node.common.extras import require
from ringcrawl.node.web.plan import PORTS, announce, child, listen, make_plan

_LISTEN = f"Anywhere but on loopback, it needs a token. [default: 127.0.0.1, the first free port from {PORTS[0]}]"
_NAME = "A name by which browsers reach the page, such as a proxy's. It then needs a token. May be repeated."


@click.command()
@click.option("--listen", "address", metavar="[HOST:]PORT", help=f"Where to listen. {_LISTEN}")
@click.option("--hostname", "names", multiple=True, metavar="NAME", help=_NAME)
@several
def web(address: str | None, names: tuple[str, ...], **place: Any) -> None:
    """Serve a web page to search and browse the crawl and watch the ring, with a JSON API and metrics."""
    require("web", "the web page")
    from ringcrawl.node.web.server import serve

    crawls = places(**place)
    for crawl in crawls.values():
        crawl.use(require_reachable)
    with listen(address) as listener:
        plan = make_plan({name: crawl.location for name, crawl in crawls.items()}, listener, address, names)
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
def beside(location: Location, wanted: bool, address: str | None, names: Sequence[str]) -> Iterator[None]:
    """Serve the page meanwhile, if a flag asks for it."""
    with ExitStack() as stack:
        if wanted or address is not None or names:
            require("web", "the web page")
            with listen(address) as listener:
                plan = make_plan({"": location}, listener, address, names)
                line = announce(plan, listener)
                stack.enter_context(child(plan))
            say(line)
        yield
