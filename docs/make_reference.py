"""Writes reference.md from the commands and the settings: python docs/make_reference.py"""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import msgspec

from ringcrawl.node.cli.commands import ringcrawl
from ringcrawl.node.cli.flags import Grouped
from ringcrawl.node.config import files
from ringcrawl.node.config.settings import FILES, PLUGIN_TABLES, SHARED, ClusterSettings, CrawlSettings, PeerSettings

PAGE = Path(__file__).with_name("reference.md")
_SETTINGS = (*SHARED, *FILES)
_HEAD = """\
# Commands and settings

<!-- Generated from the code. To update it, run: python docs/make_reference.py -->

## Settings

These keys belong under `[crawl]` in a TOML file like [cluster.example.toml](../cluster.example.toml), unless another
table is named. Each is also a flag of `crawl`, `check` and `set`, which beats the file: `--max-depth 3`,
`--no-sitemaps`. Repeat a flag to make a list. `none` lifts a limit, and `''` empties a list. Defaults follow `=`; the
other settings start out empty or unlimited. `seeds` lists URLs to start from. In sizes, `k` and `MB` count in
1000s, and `KiB` and `MiB` in 1024s. Put patterns in single quotes, so that TOML leaves backslashes alone. See also
[`[fields]`](output.md#fields-of-your-own) and [`[[logins]]` and `[network]`](access.md)."""


def _escaped(text: str) -> str:
    """Help is plain text, apart from its backquotes."""
    return re.sub(r"`[^`]*`|[*<$]", lambda match: match[0] if match[0][0] == "`" else f"\\{match[0]}", text)


def _keys(table: type[msgspec.Struct], names: Iterable[str]) -> str:
    meanings, defaults = files.describe(table), {field.name: field.default for field in msgspec.structs.fields(table)}
    homes = {key: f" In `[{name}]`." for name, kind in PLUGIN_TABLES.items() for key in kind.__struct_fields__}
    lines = []
    for name in names:
        default = "" if defaults[name] in (None, "", msgspec.NODEFAULT) else f"={json.dumps(defaults[name])}"
        lines.append(f"- `{name}{default}`: {_escaped(meanings[name])}{homes.get(name, '')}")
    return "\n".join(lines)


def _command(command: click.Command, described: set[tuple[str, str | None]]) -> Iterator[str]:
    """An option is described under the first command that has it."""
    ctx = click.Context(command)
    yield f"### {' '.join([str(command.name), *command.collect_usage_pieces(ctx)[1:]])}"
    summary = " ".join(inspect.cleandoc(command.help or "").partition("\n\n")[0].split())
    new, known = [], []
    for option in command.params:
        is_setting = isinstance(command, Grouped) and option.name in _SETTINGS
        if isinstance(option, click.Option) and not is_setting and (row := option.get_help_record(ctx)):
            if (row[0], option.help) in described:
                known.append(f"`{option.opts[-1]}`")
            else:
                described.add((row[0], option.help))
                new.append(f"- `{row[0]}`: {_escaped(' '.join(row[1].split()))}")
    yield _escaped(summary) + (f" Takes {', '.join(known)}{', and:' if new else '.'}" if known else "")
    if new:
        yield "\n".join(new)


def reference() -> str:
    parts, subjects = [_HEAD], files.subjects()
    for subject in dict.fromkeys(subjects[name] for name in _SETTINGS):
        parts += [f"### {subject}", _keys(CrawlSettings, (name for name in _SETTINGS if subjects[name] == subject))]
    parts += ["## The ring's file", "`[cluster]` must be the same on every node:"]
    parts += [_keys(ClusterSettings, ClusterSettings.__struct_fields__), "Each `[[peers]]` entry has:"]
    parts += [_keys(PeerSettings, PeerSettings.__struct_fields__), "## Commands"]
    described: set[tuple[str, str | None]] = set()
    parts += [part for command in ringcrawl.commands.values() for part in _command(command, described)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
