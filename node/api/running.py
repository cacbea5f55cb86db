"""A local ring that runs for as long as its pages are being read."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ringcrawl.node.api.crawl import followed
from ringcrawl.node.api.ring import LocalRing
from ringcrawl.node.api.seeds import check_seeds, fates_of, first_of, has_any
from ringcrawl.node.api.stream import Check
from ringcrawl.node.client.follow import Follower
from ringcrawl.node.client.local import NoNodesError
from ringcrawl.node.client.locate import Connection, Location
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import NoCrawlError, Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.parse.page import Page
from ringcrawl.node.plugins.script.items import awaits_meta, reading

log = logging.getLogger("ringcrawl")

_LOGIN = "Pass logins=[ringcrawl.Login(...)] with a browser's cookies, a password or headers"


class _Ring(LocalRing):
    _CALLED = "crawl()"

    def tend(self) -> None:
        """Raises if a node has failed."""
        try:
            self.revive(log.warning)
            self._check()
        except NoNodesError as error:
            if error.on_purpose:  # by `ringcrawl stop`; the rest is read from the folder
                self.stop()


def run(
    seeds: list[str], data: str | os.PathLike[str] | None, nodes: int, settings: dict[str, Any], check: Check
) -> Iterator[Page]:
    if "seeds" in settings or not all(isinstance(seed, str) for seed in seeds):
        raise RingcrawlError("give crawl() each seed as a string of its own: crawl(url), or crawl(*urls)")
    with ExitStack() as exits:
        folder = Path(tempfile.mkdtemp(prefix="ringcrawl-") if data is None else data).absolute()
        if data is None:
            exits.callback(shutil.rmtree, folder, ignore_errors=True)
        ring = _Ring(folder, nodes, seeds=seeds, **settings)
        _check_folder(folder, seeds)
        exits.enter_context(ring)

        def tend() -> None:
            check()
            ring.tend()

        connection = exits.enter_context(Connection(Location(str(folder)), patient=True, waiting=tend))
        follower = Follower(connection, identity=reading, provisional=awaits_meta, idle=tend)
        yield from followed(follower, Selection())
        if follower.ended:
            first, status = first_of(map(parse_seed, seeds)), connection.use(lambda crawl: crawl.status())
            if warning := check_seeds(status, first, fates_of(follower, first), _LOGIN):
                log.warning("%s", warning)


def _check_folder(folder: Path, seeds: list[str]) -> None:
    with suppress(NoCrawlError), Stopped(folder) as stopped:
        if stopped.seeded():
            if seeds and not has_any(Pages(stopped), map(parse_seed, seeds)):
                raise RingcrawlError(
                    f"{folder} holds a different crawl, with other seeds. Choose another folder, "
                    "or add to that crawl by naming one of its seeds too"
                )
            return
    if not seeds:
        raise RingcrawlError("crawl() needs a URL, or as `data` a folder that holds a crawl to resume")
