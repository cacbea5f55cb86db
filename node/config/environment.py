"""A ring's settings from variables, which beat those of its file. RINGCRAWL_MAX_DEPTH is the key `max_depth`."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from msgspec import Struct, inspect
from msgspec.structs import asdict, replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import files
from ringcrawl.node.config.settings import (
    PATTERN_KEYS,
    ClusterSettings,
    Config,
    CrawlSettings,
    NetworkSettings,
    PeerSettings,
    Variable,
)

PREFIX = "RINGCRAWL_"
# The options of `ringcrawl node`, which reads these itself.
OPTIONS = ("config", "data", "workers", "reuse", "log_level", "request_log", "web", "web_listen", "web_hostname")
_TABLES = (ClusterSettings, PeerSettings, CrawlSettings, NetworkSettings)
_KNOWN = [*OPTIONS, "peers", "logins", "secret_file", "web_token", "chromium"]
_KNOWN += [key for table in _TABLES for key in table.__struct_fields__]
_ARRAY = re.compile(r"""\[\s*(["']|]$)""")


def variable(key: str) -> str:
    return PREFIX + key.upper()


def get(key: str) -> str:
    """An empty variable counts as unset."""
    return os.environ.get(variable(key), "").strip()


def load(path: Path | None) -> Config:
    config = files.load(path) if path else Config()
    peers = files.parse_peers(get("peers").replace(",", " ").split(), variable("peers"))
    if peers and config.peers and _addresses(peers) != _addresses(config.peers):
        raise RingcrawlError(f"{variable('peers')} and {path} list different peers; keep to one of them")
    logins = files.read_logins(_toml("logins"), Path(variable("logins"))) if get("logins") else config.logins
    config = replace(config, peers=config.peers or peers, logins=logins)
    config = replace(config, network=replace(config.network, **_values(NetworkSettings)))
    for name in unknown(config):
        if close := difflib.get_close_matches(name.removeprefix(PREFIX).lower(), _KNOWN, n=1, cutoff=0.75):
            raise RingcrawlError(f"{name} is no variable of ringcrawl's; did you mean {variable(close[0])}?")
    if values := _values(CrawlSettings):
        config = replace(config, crawl=files.crawl_settings(asdict(config.crawl) | values, f"{PREFIX}*"))
    return replace(config, cluster=replace(config.cluster, **_values(ClusterSettings), **_secret_file()))


def unknown(config: Config) -> list[str]:
    """The variables with ringcrawl's prefix that nothing reads. They may be another program's, as in Kubernetes."""
    values = [config.network.proxy, *(v for x in config.logins for v in (x.user, x.password, *x.headers.values()))]
    known = {*map(variable, _KNOWN), *(value.env for value in values if isinstance(value, Variable))}
    return sorted(name for name in os.environ if name.startswith(PREFIX) and name not in known)


def _addresses(peers: list[PeerSettings]) -> dict[str, str]:
    return {peer.name: peer.address for peer in peers}


def _values(table: type[Struct]) -> dict[str, Any]:
    values = {}
    for key, kind in files.kinds(table).items():
        if text := get(key):
            value = _list(key) if isinstance(kind, inspect.ListType) else files.from_word(kind, text)
            values[key] = getattr(files.convert({key: value}, table, variable(key)), key)
    return values


def _list(key: str) -> object:
    """An array as in the file, or else items with whatever between them cannot be part of one."""
    if _ARRAY.match(text := get(key)):
        return _toml(key)
    between = r"\n" if key in PATTERN_KEYS else r"[\n,]" if key == "keywords" else r"[\s,]"
    items = re.split(r"\s" if key in ("seeds", "examples") else between, text)
    return [item.strip() for item in items if item.strip()]


def _toml(key: str) -> object:
    try:
        return tomllib.loads(f"value = {get(key)}")["value"]
    except ValueError:
        raise RingcrawlError(f"{variable(key)} is not a valid TOML array") from None


def _secret_file() -> dict[str, str]:
    if not (path := get("secret_file")):
        return {}
    if get("secret"):
        raise RingcrawlError(f"set {variable('secret')} or {variable('secret_file')}, not both")
    try:
        return {"secret": Path(path).read_text("utf-8-sig", "replace").strip()}
    except OSError as error:
        raise RingcrawlError(f"{variable('secret_file')}: cannot read the file: {error.strerror}") from None
