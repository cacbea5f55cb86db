"""The plug-ins that are installed, and the tables that they add to.

Each folder of `node/plugins` declares one in its `PLUGIN`. Another package does so with an entry point in the group
`ringcrawl.plugins`, or adds a single entry to a table with one in `ringcrawl.TABLE`, such as `ringcrawl.strategies`.
A declaration names its code as "module:attribute", which is imported only when it is used.
"""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec import Struct

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import Reason

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

TableName = Literal["strategies", "policies", "filters", "readers", "fields", "formats"]
_PREFIX = "ringcrawl."
_BUILT_IN = "ringcrawl.node.plugins"


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Bounds are checked when converting plain values. Every float has both, which also keeps out nan and inf."""


S = TypeVar("S", bound=Settings)


def own(settings: Settings, kind: type[S]) -> S:
    """A plug-in's part of the ring's settings."""
    return kind(**{name: getattr(settings, name) for name in kind.__struct_fields__})


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """The callables are given the ring's settings."""

    # Its settings, by the table of the file that holds them. All are the whole ring's, and are flags too.
    settings: Mapping[str, type[Settings]] = field(default_factory=dict)
    # The exceptions: settings that name a file on the node's own disk. No peer is told them, or can change them.
    files: tuple[str, ...] = ()
    # Of what those files hold. A node whose digest differs from the ring's is refused, and told the `rollout`.
    digest: Callable[[Any], str] | None = None
    rollout: str = ""
    # Raises RingcrawlError if the values that were given together contradict each other.
    check: Callable[[Mapping[str, Any]], None] = lambda values: None
    # Raises RingcrawlError if this machine lacks what the settings need.
    require: Callable[[Any], None] = lambda settings: None
    judges_by: tuple[str, ...] = ()  # settings whose change has `filter` and `needs_refetch` asked again
    retries_on: tuple[str, ...] = ()  # settings whose change has `before_fetch` asked again
    exports: tuple[str, ...] = ()  # the slots of a result that become fields of its record
    hooks: str = ""  # a subclass of `node.hooks.Hooks`
    # While this is false, its `hooks` do not exist. They are made anew whenever it changes.
    active: Callable[[Any], object] = lambda settings: True
    runtime: str = ""  # a subclass of `node.runtime.hooks.RuntimeHooks`
    tables: Mapping[TableName, Mapping[str, str]] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        return [key for kind in self.settings.values() for key in kind.__struct_fields__]


@cache
def _entry_points() -> list["EntryPoint"]:
    from importlib.metadata import distributions

    found = (point for package in distributions() for point in package.entry_points if point.group.startswith(_PREFIX))
    unique = {(point.group, point.name): point for point in reversed(list(found))}
    return [unique[key] for key in sorted(unique)]


@cache
def plugins() -> dict[str, Plugin]:
    """By name, the built-in ones first."""
    folder = Path(__file__).parents[1] / "plugins"
    found = {each.name: load(f"{_BUILT_IN}.{each.name}:PLUGIN") for each in pkgutil.iter_modules([str(folder)])}
    for name in _external("filters"):
        filter_reason(name)
    return found | {name: load(path) for name, path in _external("plugins").items()}


def _external(group: str) -> dict[str, str]:
    return {point.name: point.value for point in _entry_points() if point.group == _PREFIX + group}


@cache
def table(name: TableName) -> dict[str, str]:
    """What plug-ins have added to a table: each entry's name, and what `load` takes."""
    declared = (plugin.tables.get(name, {}) for plugin in plugins().values())
    return {key: path for entries in declared for key, path in entries.items()} | _external(name)


@cache
def readers() -> dict[str, str]:
    """By media types in lower case."""
    return {name.lower(): path for name, path in table("readers").items()}


@cache
def load(path: str) -> Any:
    """What "module:attribute" or "module" names."""
    module, _, attribute = path.partition(":")
    try:
        found = import_module(module)
        return getattr(found, attribute) if attribute else found
    except Exception as error:
        if module.startswith(_BUILT_IN):
            raise
        raise RingcrawlError(f"the plug-in {path} cannot be loaded: {error!r}; mend or uninstall its package") from None


def require(settings: Settings) -> None:
    for plugin in plugins().values():
        plugin.require(settings)


@cache
def filter_reason(name: str) -> Reason:
    return Reason(name, f"left out by the filter {name}")


def digests(settings: Settings) -> dict[str, str]:
    """By the names of the plug-ins that have one."""
    return {name: plugin.digest(settings) for name, plugin in plugins().items() if plugin.digest}


def packages() -> str:
    """The packages that change what a node does, with versions. Every node of a ring must have the same."""
    groups = [_PREFIX + name for name in ("plugins", "strategies", "policies", "filters", "readers")]
    found = {f"{dist.name} {dist.version}" for p in _entry_points() if p.group in groups and (dist := p.dist)}
    return ", ".join(sorted(found)) or "none"
