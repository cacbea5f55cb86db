"""The ring's settings as flags, and help that lists a command's options by subject."""

from collections.abc import Callable, Mapping
from typing import Any

import click
from msgspec import inspect

from ringcrawl.node.cli.common import F
from ringcrawl.node.config import files as configs
from ringcrawl.node.config.settings import FILES, PATTERN_KEYS, SHARED, CrawlSettings


class Grouped(click.Command):
    """Its help has a section for each subject, in the order in which the subjects first appear."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                sections.setdefault(vars(option).get("subject", "Options"), []).append(row)
        for subject, rows in sections.items():
            with formatter.section(subject):
                formatter.write_dl(rows)


def under(subject: str, *options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Applies these decorators, and lists the options that they add under the subject."""

    def add(command: F) -> F:
        params = vars(command).setdefault("__click_params__", [])
        before = len(params)
        for option in reversed(options):
            command = option(command)
        for param in params[before:]:
            vars(param)["subject"] = subject
        return command

    return add


def setting_flags(defaults: Mapping[str, object] | None, files: bool = False) -> Callable[[F], F]:
    """A flag for each setting. The help shows the usual defaults, or these in their place; with None, it shows none."""

    def add(command: F) -> F:
        meanings, subjects, usual = configs.describe(CrawlSettings), configs.subjects(), CrawlSettings()
        for name in reversed((*SHARED, *FILES) if files else SHARED):
            default = None if defaults is None else defaults.get(name, getattr(usual, name))
            command = under(subjects[name], _flag(name, meanings[name], default))(command)
        return command

    return add


def some_setting_flags(defaults: Mapping[str, object], *names: str) -> Callable[[F], F]:
    """Flags for the settings that have other defaults here, and for those that are named."""
    meanings, usual = configs.describe(CrawlSettings), CrawlSettings()
    flags = (_flag(name, meanings[name], defaults.get(name, getattr(usual, name))) for name in (*names, *defaults))
    return under("Fetching", *flags)


def _flag(name: str, meaning: str, default: object) -> Callable[[Any], Any]:
    flag, kind = name.replace("_", "-"), configs.kinds(CrawlSettings)[name]
    if isinstance(kind, inspect.ListType):
        meaning, kind = f"{meaning} May be repeated.", kind.item_type
    if isinstance(default, bool):
        meaning += f" [default: {'on' if default else 'off'}]"
    elif default not in (None, [], ""):
        meaning += f" [default: {','.join(default) if isinstance(default, list) else default}]"
    if isinstance(kind, inspect.BoolType):
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=meaning)
    words = [*map(str, kind.values)] if isinstance(kind, inspect.LiteralType) else []
    numeric = isinstance(kind, inspect.IntType | inspect.FloatType | inspect.UnionType)
    return click.option(
        f"--{flag}",
        name,
        multiple=True,
        metavar="PATTERN" if name in PATTERN_KEYS else "FILE" if name in FILES else "N" if numeric else "VALUE",
        help=meaning,
        shell_complete=lambda ctx, param, typed: [word for word in words if word.startswith(typed)],
    )


def flag_values(flags: Mapping[str, tuple[str, ...] | bool | None]) -> dict[str, Any]:
    """The settings whose flags were given."""
    return {
        name: given if isinstance(given, bool) else configs.from_text(name, list(given))
        for name, given in flags.items()
        if given is not None and given != ()
    }
