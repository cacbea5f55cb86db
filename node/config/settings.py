"""Every setting, with its type, bounds and default. `ringcrawl.node.config.files` reads them from files and flags."""

import ipaddress
import re
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from msgspec import Meta, defstruct, field
from msgspec.structs import asdict, fields, force_setattr

from ringcrawl.node import __version__
from ringcrawl.node.common import subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import LARGEST, kinds_named, sizes_named
from ringcrawl.node.common.patterns import Pattern, check_pattern
from ringcrawl.node.common.registry import Settings, own, plugins, table

MIB = 1024 * 1024
_LARGEST = 2**62
_ADDRESS = re.compile(r"(?:\[([^\]\s]+)\]|(\w[\w.-]{0,252})):(\d{1,5})", re.ASCII)
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)

PLUGIN_SETTINGS = [kind for plugin in plugins().values() for kind in plugin.settings.values()]
# The tables of a file that plug-ins add. Outside a file, their keys are among those of [crawl].
PLUGIN_TABLES = {name: kind for each in plugins().values() for name, kind in each.settings.items() if name != "crawl"}
_STRATEGIES = ("bfs", *table("strategies"))
if TYPE_CHECKING:
    _Strategy = str
else:
    _Strategy = Literal[_STRATEGIES]


class ClusterSettings(Settings, frozen=True, kw_only=True):
    """The [cluster] table, which is the same on every node."""

    secret: Annotated[str, Meta(description="Shared by all peers; RINGCRAWL_SECRET overrides it.")] = ""
    replicas: Annotated[int, Meta(ge=1, le=16, description="Copies of everything, the owner's included.")] = 2
    failure_timeout: Annotated[
        float, Meta(ge=1, le=86400, description="Seconds of silence before a node's range moves on.")
    ] = 10.0
    virtual_nodes: Annotated[
        int, Meta(ge=1, le=4096, description="Points on the ring per node; 1 gives each node a single range.")
    ] = 256
    key: Annotated[
        Literal["host", "domain"], Meta(description="What has one owner and one delay: a host or a registered domain.")
    ] = "host"

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__struct_fields__ if name != "secret")
        return f"ClusterSettings({shown})"


class PeerSettings(Settings, frozen=True, kw_only=True):
    """One [[peers]] entry. A `zone` that is left out becomes the address's host."""

    name: Annotated[str, Meta(description="Letters, digits, dots, dashes and underscores.")]
    address: Annotated[str, Meta(description="HOST:PORT at which the other peers reach this one.")]
    listen: Annotated[str | None, Meta(description="HOST:PORT to bind, when that is not the address.")] = None
    zone: Annotated[str, Meta(max_length=255, description="A rack or data centre; copies go to another zone.")] = ""
    weight: Annotated[float, Meta(ge=0.1, le=100, description="Its share of the ring, relative to the others.")] = 1.0

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise RingcrawlError(
                f"name {self.name!r} must be 1 to 64 letters, digits, dots, dashes or underscores, "
                "starting with a letter or digit"
            )
        host, _ = split_address(self.address)
        if _is_wildcard(host):
            raise RingcrawlError(
                f"address {self.address!r} cannot be reached by other peers; "
                "give this machine's own name or IP address, and put the address to bind in listen"
            )
        if self.listen is not None:
            split_address(self.listen)
        if not self.zone.isprintable():
            raise RingcrawlError(f"zone {self.zone!r} must be printable text")
        force_setattr(self, "zone", self.zone.strip().lower() or host.lower())


class _CrawlSettings(Settings, frozen=True, kw_only=True):
    """The keys of [crawl] that belong to no plug-in."""

    seeds: Annotated[list[str], Meta(description="URLs to start from.")] = field(default_factory=list)
    scope: Annotated[
        Literal["prefix", "page", "host", "domain", "any"],
        Meta(
            description="How far from a seed to go: prefix (its folder), page, host, domain or any.",
            extra=subjects.PAGES,
        ),
    ] = "prefix"
    include: Annotated[
        list[Pattern],
        Meta(description="Follow only URLs that match one of these regular expressions.", extra=subjects.PAGES),
    ] = field(default_factory=list)
    exclude: Annotated[
        list[Pattern], Meta(description="Skip URLs that match one of these regular expressions.", extra=subjects.PAGES)
    ] = field(default_factory=list)
    filters: Annotated[
        list[str],
        Meta(description="Fetch only the URLs that these filters of other packages keep.", extra=subjects.PAGES),
    ] = field(default_factory=list)
    max_depth: Annotated[
        Annotated[int, Meta(ge=0, le=1_000_000)] | None,
        Meta(description="Links from the nearest seed; seeds are 0.", extra=subjects.LIMITS),
    ] = None
    max_pages: Annotated[
        Annotated[int, Meta(ge=1, le=_LARGEST)] | None,
        Meta(description="Pages for the whole ring.", extra=subjects.LIMITS),
    ] = None
    max_pages_per_host: Annotated[
        Annotated[int, Meta(ge=1, le=_LARGEST)] | None,
        Meta(description="Pages from any one host.", extra=subjects.LIMITS),
    ] = None
    strategy: Annotated[
        _Strategy, Meta(description=f"The order of fetching: {', '.join(_STRATEGIES)}.", extra=subjects.ORDER)
    ] = "bfs"
    sitemaps: Annotated[bool, Meta(description="Find pages in sitemaps too.", extra=subjects.PAGES)] = True
    ignore: Annotated[
        list[Literal["nofollow", "noindex", "robots"]],
        Meta(description="Disregard nofollow, noindex or robots on the seeds' own origins.", extra=subjects.PAGES),
    ] = field(default_factory=list)
    allow_actions: Annotated[
        list[Pattern],
        Meta(
            description="Patterns of URLs that get the login although they look as if they act.", extra=subjects.NETWORK
        ),
    ] = field(default_factory=list)
    delay: Annotated[
        float,
        Meta(ge=0, le=86400, description="Seconds from a host's answer to its next request.", extra=subjects.SPEED),
    ] = 1.0
    outside_delay: Annotated[
        float, Meta(ge=0, le=86400, description="The least delay for hosts that have no seed.", extra=subjects.SPEED)
    ] = 0.0
    host_concurrency: Annotated[
        int, Meta(ge=1, le=1000, description="Requests to one host at a time.", extra=subjects.SPEED)
    ] = 1
    connections: Annotated[
        int, Meta(ge=1, le=100_000, description="Open connections per node.", extra=subjects.SPEED)
    ] = 1000
    address_connections: Annotated[
        int, Meta(ge=1, le=100_000, description="Open connections to one IP address, per node.", extra=subjects.SPEED)
    ] = 8
    timeout: Annotated[float, Meta(gt=0, le=86400, description="Seconds for a whole fetch.", extra=subjects.SPEED)] = (
        30.0
    )
    retries: Annotated[
        int, Meta(ge=0, le=100, description="Further tries after a transient failure.", extra=subjects.SPEED)
    ] = 3
    max_size: Annotated[
        int,
        Meta(
            ge=1,
            le=LARGEST,
            description="Largest body after decompression, such as 500k or 10MiB.",
            extra=subjects.DOWNLOADS,
        ),
    ] = 10 * MIB
    types: Annotated[
        list[str],
        Meta(
            description="Download only these types besides HTML, such as pdf, document, image or media.",
            extra=subjects.DOWNLOADS,
        ),
    ] = field(default_factory=list)
    type_sizes: Annotated[
        list[str], Meta(description="Another max_size for some types, such as video=500k.", extra=subjects.DOWNLOADS)
    ] = field(default_factory=list)
    requisites: Annotated[
        bool,
        Meta(description="Also fetch each page's images, scripts and styles, from any host.", extra=subjects.DOWNLOADS),
    ] = False
    probe: Annotated[
        bool, Meta(description="Ask once for the status of links that lie outside the crawl.", extra=subjects.PAGES)
    ] = False
    user_agent: Annotated[
        str,
        Meta(
            max_length=1000,
            description="The User-Agent header; its first word is the robots.txt token.",
            extra=subjects.SPEED,
        ),
    ] = f"ringcrawl/{__version__}"
    allow_networks: Annotated[
        list[str], Meta(description="Private ranges that may be fetched, such as 10.0.0.0/8.", extra=subjects.NETWORK)
    ] = field(default_factory=list)
    networks: Annotated[
        list[str], Meta(description="If given, fetch only from addresses in these ranges.", extra=subjects.NETWORK)
    ] = field(default_factory=list)

    def __post_init__(self) -> None:
        for key in PATTERN_KEYS:
            for pattern in getattr(self, key):
                check_pattern(key, pattern)
        kinds_named(self.types)
        sizes_named(self.type_sizes)
        for kind in PLUGIN_SETTINGS:
            for name, value in asdict(own(self, kind)).items():  # which checks them, and may tidy them
                force_setattr(self, name, value)
        for key in ("allow_networks", "networks"):
            for network in getattr(self, key):
                try:
                    ipaddress.ip_network(network)
                except ValueError as error:
                    raise RingcrawlError(f"{key}: {error}; write a range such as 10.0.0.0/8") from None
        if not re.fullmatch(r"[!-.0-~](?:[ -~]*[!-~])?", self.user_agent):
            raise RingcrawlError(
                f"user_agent {self.user_agent!r} must be printable ASCII that starts with a name, such as 'mybot/1.0'"
            )

    @property
    def agent(self) -> str:
        """The token to look for in robots.txt: the user agent's first word, up to the slash."""
        return self.user_agent.split()[0].partition("/")[0]


def _described(kind: object) -> object:
    """A plug-in's setting need not have a description."""
    return kind if hasattr(kind, "__metadata__") else Annotated[kind, Meta(description="")]


if TYPE_CHECKING:

    class CrawlSettings(_CrawlSettings, frozen=True, kw_only=True):
        """The settings of the whole ring. A plug-in reads its own through `registry.own`."""
else:
    _added = [
        (each.name, _described(each.type), field(default=each.default, default_factory=each.default_factory))
        for kind in PLUGIN_SETTINGS
        for each in fields(kind)
    ]
    if _twice := [
        key for key, n in Counter([*_CrawlSettings.__struct_fields__, *(each[0] for each in _added)]).items() if n > 1
    ]:
        raise RingcrawlError(f"a plug-in declares the setting {_twice[0]}, which exists already; uninstall its package")
    CrawlSettings = defstruct("CrawlSettings", _added, bases=(_CrawlSettings,), module=__name__, kw_only=True)

FILES = tuple(key for plugin in plugins().values() for key in plugin.files)  # each node's own
SHARED = tuple(key for key in CrawlSettings.__struct_fields__ if key not in ("seeds", *FILES))  # held as facts
PATTERN_KEYS = [each.name for each in fields(CrawlSettings) if get_args(each.type)[0] == list[Pattern]]


class Variable(Settings, frozen=True, kw_only=True):
    """A value that is kept in the environment: { env = "NAME" }."""

    env: str


class LoginSettings(Settings, frozen=True, kw_only=True):
    """One [[logins]] entry. Like [network], it stays on the node that reads it."""

    origin: str
    headers: dict[str, str | Variable] = field(default_factory=dict)
    user: str | Variable | None = None
    password: str | Variable | None = None
    cookies: str = ""  # a path

    def __repr__(self) -> str:
        return "LoginSettings(...)"


class NetworkSettings(Settings, frozen=True, kw_only=True):
    """The [network] table."""

    ca: str = ""  # a path
    proxy: str | Variable = ""
    no_proxy: list[str] = field(default_factory=list)
    proxy_resolves: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return "NetworkSettings(...)"


class Config(Settings, frozen=True, kw_only=True):
    """A whole settings file."""

    cluster: ClusterSettings = field(default_factory=ClusterSettings)
    peers: list[PeerSettings] = field(default_factory=list)
    crawl: CrawlSettings = field(default_factory=CrawlSettings)
    fields: dict[str, str] = field(default_factory=dict)  # selectors by name, for exports
    logins: list[LoginSettings] = field(default_factory=list)
    network: NetworkSettings = field(default_factory=NetworkSettings)


def split_address(address: str) -> tuple[str, int]:
    """The host, without brackets, and the port of HOST:PORT or [IPv6]:PORT."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[3]) < 65536:
        raise RingcrawlError(
            f"address {address!r} must be HOST:PORT with a port from 1 to 65535, "
            "such as 10.0.0.5:7401 or [fd00::5]:7401"
        )
    host = match[1] or match[2]
    try:
        if match[1]:
            ipaddress.IPv6Address(host)
        elif host.replace(".", "").isdigit():
            ipaddress.IPv4Address(host)
    except ValueError:
        raise RingcrawlError(f"address {address!r} does not hold a valid IP address") from None
    return host, int(match[3])


def _is_wildcard(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return False
