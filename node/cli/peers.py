"""`ringcrawl init` and `ringcrawl node`: one peer for each machine."""

import os
import secrets
from pathlib import Path

import click

from ringcrawl.node.cli.common import DEFAULT_CONFIG, DEFAULT_DATA, PATH, request_log_option, ring_file, say
from ringcrawl.node.cli.web import beside, web_flags
from ringcrawl.node.client.local import cores
from ringcrawl.node.client.locate import Location
from ringcrawl.node.common import registry
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import environment, logins
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.settings import PeerSettings, split_address
from ringcrawl.node.runtime.launch import Launch


@click.command()
@click.argument("peers", nargs=-1, metavar="[NAME=HOST:PORT]...")
@click.option("--config", type=PATH, default=DEFAULT_CONFIG, metavar="FILE", show_default=True, help="Where to write.")
def init(peers: tuple[str, ...], config: Path) -> None:
    """Write a cluster.toml with a fresh secret.

    It lists the given peers, or else three on this machine.
    """
    listed = configs.parse_peers(peers or ("a=127.0.0.1:7401", "b=127.0.0.1:7402", "c=127.0.0.1:7403"), str(config))
    try:
        with open(os.open(config, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(configs.template(secrets.token_hex(24), listed))
    except FileExistsError:
        raise RingcrawlError(f"{config} exists already, and holds a ring's secret; move it away first") from None
    except OSError as error:
        raise RingcrawlError(f"cannot write {config}: {error.strerror}") from None
    say(f"Wrote {config}. Copy it to each machine, and there run: ringcrawl node --config {config} --name NAME")


@click.command()
@click.option("--config", type=PATH, metavar="FILE", help=f"The ring's file. [default: {DEFAULT_CONFIG}]")
@click.option("--name", required=True, help="One of the file's peers, or a new name, which joins.")
@click.option("--data", type=PATH, metavar="DIR", help=f"The data folder. [default: {DEFAULT_DATA}/NAME]")
@click.option("--address", metavar="HOST:PORT", help="Where the other peers reach this one.")
@click.option("--listen", metavar="HOST:PORT", help="What to bind, when that is not the address.")
@click.option("--zone", help="A rack or data centre. [default: the address's host]")
@click.option("--weight", type=float, help="This node's share of the ring, relative to the others. [default: 1]")
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Parser processes. [default: by the cores]")
@click.option("--reuse", is_flag=True, help="Accept a data folder that was filled under another secret or other seeds.")
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], False),
    default="info",
    show_default=True,
    help="What goes to standard error; debug adds each request.",
)
@request_log_option
@web_flags
def node(
    config: Path | None,
    name: str,
    data: Path | None,
    workers: int | None,
    reuse: bool,
    log_level: str,
    request_log: str,
    web: bool,
    web_listen: str | None,
    web_hostname: tuple[str, ...],
    **flags: str | float | None,
) -> None:
    """Run one peer until it is stopped.

    Each option and each setting is also a variable, such as RINGCRAWL_NAME or RINGCRAWL_MAX_DEPTH.
    With RINGCRAWL_PEERS=NAME=HOST:PORT,... and RINGCRAWL_SECRET, no file is needed.
    """
    from ringcrawl.node.runtime.peer import serve

    ring = environment.load(config := config or ring_file())
    configs.require_ring(ring, config)
    if unread := environment.unknown(ring):
        say(f"These are no variables of ringcrawl's, and are ignored: {', '.join(unread)}")
    source = config if config and not environment.get("peers") else environment.variable("peers")
    registry.require(ring.crawl)
    given = {key: value for key, value in flags.items() if value is not None}
    listed = next((peer for peer in ring.peers if peer.name == name), None)
    if listed is None and "address" not in given:
        names = ", ".join(peer.name for peer in ring.peers)
        raise RingcrawlError(
            f"{source} lists {names}, but not {name!r}; to join as a new node, add --address HOST:PORT"
        )
    entry = (configs.written(listed) if listed else {"name": name}) | given
    me = configs.convert(entry, PeerSettings, "the flags or variables")
    if owner := next((peer.name for peer in ring.peers if peer.address == me.address and not listed), None):
        raise RingcrawlError(f"{me.address} is the address of {owner} in {source}")
    access, folder = logins.build(ring.logins, ring.network), str(data or DEFAULT_DATA / name)
    host = split_address(me.address)[0]
    neighbours = sum(peer.name != name and split_address(peer.address)[0] == host for peer in ring.peers)
    workers = workers or -(-cores() // (1 + neighbours))
    with beside(Location.of_ring(ring, me.address), web, web_listen, web_hostname):
        serve(
            Launch(
                config=ring,
                me=me,
                folder=folder,
                workers=workers,
                reuse=reuse,
                access=access,
                log_level=log_level,
                request_log=request_log,
            )
        )


for _option in node.params:
    if isinstance(_option, click.Option):
        _option.envvar, _option.show_envvar = environment.variable(str(_option.name)), True
