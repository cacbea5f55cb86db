"""The options of a command that takes several crawls."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from ringcrawl.node.cli.common import PATH, Place
from ringcrawl.node.common.errors import RingcrawlError

F = TypeVar("F", bound=Callable[..., Any])


def several(command: F) -> F:
    """Adds the options whose values `places` takes."""
    for name, metavar, text in (
        ("--peer", "HOST:PORT", "Also try this member, which the file need not list."),
        ("--data", "DIR", "A local crawl, running or not. Repeatable."),
        ("--config", "FILE", "A ring of peers; any that is up answers. Repeatable."),
    ):
        many = name != "--peer"
        command = click.option(name, type=PATH if many else str, multiple=many, metavar=metavar, help=text)(command)
    return command


def places(config: Sequence[Path], data: Sequence[Path], peer: str | None) -> dict[str, Place]:
    """Each crawl by its name: the shortest end of its path that tells it from the others."""
    paths = {Path(os.path.abspath(path)): path for path in (*config, *data)}
    if len(paths) < 2:
        return {"": Place(next(iter(config), None), next(iter(data), None), peer)}
    if peer and len(config) != 1:
        raise RingcrawlError("--peer names a member of one ring, so it needs exactly one --config")
    length = 1
    while len({whole.parts[-length:] for whole in paths}) < len(paths):
        length += 1
    return {
        str(Path(*whole.parts[-length:])): Place(path, None, peer) if path in config else Place(None, path, None)
        for whole, path in paths.items()
    }
