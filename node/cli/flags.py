"""The ring's settings as flags."""

from collections.abc import Mapping
from typing import Any

import click

from ringcrawl.node.cli.common import F
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.settings import SHARED, CrawlSettings


def setting_flags(command: F) -> F:
    meanings, defaults = configs.describe(CrawlSettings), CrawlSettings()
    for name in reversed(SHARED):
        default = getattr(defaults, name)
        note = (
            " May be repeated." if default == [] else "" if default is None else f" [default: {str(default).lower()}]"
        )
        flag, text = name.replace("_", "-"), meanings[name] + note
        if isinstance(default, bool):
            text = f"{meanings[name]} [default: {'on' if default else 'off'}]"
            command = click.option(f"--{flag}/--no-{flag}", name, default=None, help=text)(command)
        else:
            command = click.option(f"--{flag}", name, multiple=True, metavar="VALUE", help=text)(command)
    return command


def flag_values(flags: Mapping[str, tuple[str, ...] | bool | None]) -> dict[str, Any]:
    """The settings whose flags were given."""
    return {
        name: given if isinstance(given, bool) else configs.from_text(name, list(given))
        for name, given in flags.items()
        if given is not None and given != ()
    }
