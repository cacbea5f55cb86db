"""Reads and checks settings from TOML files and command-line flags, and writes them as TOML."""

import difflib
import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from w3lib.encoding import html_to_unicode

from ringcrawl.node.common import registry
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import names_in, parse_size
from ringcrawl.node.common.registry import plugins
from ringcrawl.node.config.proxies import DIRECT
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.config.settings import (
    FILES,
    MIB,
    PLUGIN_TABLES,
    ClusterSettings,
    Config,
    CrawlSettings,
    LoginSettings,
    NetworkSettings,
    PeerSettings,
)

PLACEHOLDER = "replace-me-with-a-long-random-secret"
SECRET_VARIABLE = "RINGCRAWL_SECRET"
MIN_SECRET = 16

Table = TypeVar("Table", bound=msgspec.Struct)

_HEADINGS: dict[type[msgspec.Struct], str] = {ClusterSettings: "[cluster]", PeerSettings: "[[peers]]"}
_HEADINGS |= {kind: f"[{name}]" for name, kind in PLUGIN_TABLES.items()} | {CrawlSettings: "[crawl]"}
_HEADINGS |= {LoginSettings: "[[logins]]", NetworkSettings: "[network]"}
_SECRET = 'a string in quotes, or { env = "NAME" }'
_SECRET_KEYS = dict.fromkeys(("user", "password", "proxy"), _SECRET) | {
    "headers": f'a table such as {{ X-Api-Key = "..." }}, where each value is {_SECRET}'
}
_SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_EXAMPLES: dict[str, object] = {"max_depth": 3, "max_pages": 1000, "max_pages_per_host": 100}
_ACCESS = """
# For sites behind a login; see docs/access.md. Each node reads these from its own file, and stores none of them.
# [[logins]]
# origin = "https://wiki.example.com"
# user = "crawler"
# password = { env = "WIKI_PASSWORD" }
# headers = { X-Api-Key = "..." }
# cookies = "cookies.txt"

# [network]
# ca = "company-ca.pem"
# proxy = "http://proxy.example.com:3128"
"""


def load(path: Path) -> Config:
    """The settings in a TOML file. Every table is optional."""
    document = read_toml(path)
    _refuse_unknown(document, [*Config.__struct_fields__, *PLUGIN_TABLES], str(path))
    cluster = cluster_settings(document.get("cluster", {}), f"{path} [cluster]")
    if secret := os.environ.get(SECRET_VARIABLE, "").strip():
        cluster = msgspec.structs.replace(cluster, secret=secret)
    crawl = crawl_settings(document.get("crawl", {}), f"{path} [crawl]", path.parent)
    for name, kind in PLUGIN_TABLES.items():
        if misplaced := sorted(document.get("crawl", {}).keys() & kind.__struct_fields__):
            raise RingcrawlError(f"{path} [crawl]: unknown key {misplaced[0]!r}; it belongs under [{name}]")
        values = msgspec.structs.asdict(convert(document.get(name, {}), kind, f"{path} [{name}]"))
        _check_together(values, f"{path} [{name}]")
        crawl = msgspec.structs.replace(crawl, **values)
    fields = document.get("fields", {})
    if not isinstance(fields, dict) or not all(isinstance(selector, str) for selector in fields.values()):
        raise RingcrawlError(f"{path}: under [fields], give each name a selector in quotes, as in price = '.price'")
    network = convert(document.get("network", {}), NetworkSettings, f"{path} [network]")
    if document.get("network", {}).get("proxy") == "":
        network = msgspec.structs.replace(network, proxy=DIRECT)
    return Config(
        cluster=cluster,
        peers=read_peers(document.get("peers", []), path),
        crawl=crawl,
        fields=fields,
        logins=read_logins(document.get("logins", []), path),
        network=msgspec.structs.replace(network, ca=_beside(path, network.ca)),
    )


def require_ring(config: Config, path: Path | None) -> None:
    """Raise unless the settings are enough to run or reach a ring of peers."""
    if not config.peers:
        fault = f"{path} lists no [[peers]]" if path else "there is no cluster.toml here"
        raise RingcrawlError(f"{fault}; `ringcrawl init` writes a file to start from, or set RINGCRAWL_PEERS")
    secret = config.cluster.secret
    if not secret:
        fault = "is missing"
    elif secret == PLACEHOLDER:
        fault = "is the example's placeholder"
    elif len(secret) < MIN_SECRET:
        fault = f"has fewer than {MIN_SECRET} characters"
    else:
        return
    source = SECRET_VARIABLE if os.environ.get(SECRET_VARIABLE, "").strip() or not path else f"{path} [cluster]"
    raise RingcrawlError(
        f"{source}: the secret {fault}; give every peer the same random one, in the file or in {SECRET_VARIABLE} "
        "(`ringcrawl init` writes a file with a fresh secret)"
    )


def cluster_settings(values: dict[str, object], source: str) -> ClusterSettings:
    return convert(values, ClusterSettings, source)


def crawl_settings(values: dict[str, object], source: str, folder: Path = Path()) -> CrawlSettings:
    """Checked settings from the plain values of a [crawl] table. Seeds stay as written; files lie in `folder`."""
    settings = convert(values, CrawlSettings, source)
    named = {
        key: os.path.abspath(folder / os.path.expanduser(name)) for key in FILES if (name := getattr(settings, key))
    }
    settings = msgspec.structs.replace(settings, **named)
    _check_together({key: getattr(settings, key) for key in values}, source)
    for seed in settings.seeds:
        try:
            parse_seed(seed)
        except RingcrawlError as error:
            raise RingcrawlError(f"{source}: seeds: {error}") from None
    return settings


def _check_together(values: Mapping[str, Any], source: str) -> None:
    """`CrawlSettings` cannot refuse a combination itself, since a running ring learns its settings one at a time."""
    try:
        # Only here, so that a crawl can be read where the package that it ran with is not installed.
        if unknown := set(values.get("filters", ())) - registry.table("filters").keys():
            raise RingcrawlError(f"filters: no installed package has a filter named {min(unknown)!r}")
        for plugin in plugins().values():
            plugin.check(values)
    except RingcrawlError as error:
        raise RingcrawlError(f"{source}: {error}") from None


def from_text(key: str, texts: list[str]) -> object:
    """The checked, plain value of a [crawl] key, from the strings given for its flag."""
    flag = "--" + key.replace("_", "-")
    _refuse_unknown([key], CrawlSettings.__struct_fields__, flag)
    kind = kinds(CrawlSettings)[key]
    if isinstance(kind, inspect.ListType):
        value: object = [text for text in texts if text]
    else:
        value = from_word(kind, texts[-1].strip())
    return getattr(crawl_settings({key: value}, flag), key)


def describe(table: type[msgspec.Struct]) -> dict[str, str]:
    """Each key of a table, with its one-line description."""
    return {field.name: field.type.__metadata__[-1].description or "" for field in msgspec.structs.fields(table)}


def subjects() -> dict[str, str]:
    """The heading under which each of the ring's settings is listed."""
    owners = {key: name.capitalize() for name, plugin in plugins().items() for key in plugin.keys}
    return {
        field.name: (field.type.__metadata__[-1].extra or {}).get("subject") or owners.get(field.name, "Options")
        for field in msgspec.structs.fields(CrawlSettings)
    }


def written(peer: PeerSettings) -> dict[str, object]:
    """The keys that a peer's entry needs, which are those that do not follow from its name and address."""
    usual = msgspec.structs.asdict(PeerSettings(name=peer.name, address=peer.address)) | {"name": None, "address": None}
    return {key: value for key, value in msgspec.structs.asdict(peer).items() if value != usual[key]}


def template(secret: str, peers: list[PeerSettings]) -> str:
    """A commented cluster.toml."""
    text = "# Every peer runs from a copy of this file: ringcrawl node --config cluster.toml --name NAME\n"
    text += "# Keep it private, since the secret admits anyone who has it. docs/reference.md lists each key.\n\n"
    text += "# These must be the same on every node.\n[cluster]\n"
    text += _explained(ClusterSettings, msgspec.structs.asdict(ClusterSettings()) | {"secret": secret}, live="secret")
    text += "\n# One entry for each peer.\n"
    text += "".join(f"#   {key:8} {meaning}\n" for key, meaning in describe(PeerSettings).items())
    text += "".join(_table_text(peer, written(peer)) + "\n" for peer in peers)
    text += "# These belong to the whole ring. Defaults are shown; the max_depth and max_pages limits are examples.\n"
    defaults = msgspec.structs.asdict(CrawlSettings())
    defaults["max_size"] = f"{defaults['max_size'] // MIB} MiB"
    others = ""
    for name, kind in PLUGIN_TABLES.items():
        values = {key: defaults.pop(key) for key in kind.__struct_fields__}
        others += f"\n# These belong to the whole ring too.\n[{name}]\n{_explained(kind, values)}"
    return f"{text}[crawl]\n{_explained(CrawlSettings, defaults | _EXAMPLES)}{others}{_ACCESS}"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise RingcrawlError(f"cannot read {path}: {error.strerror}") from None
    text = re.sub(r"\r+\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise RingcrawlError(f"{path} is not valid TOML: {error}{_toml_hint(text, str(error))}") from None


def _toml_hint(text: str, error: str) -> str:
    """Advice about the faulty line, which is not quoted because it may hold the secret."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if "\\" in line and '"' in line:
        return r"; put text with backslashes in single quotes, as in exclude = ['\.pdf$']"
    if re.search("[“”‘’]", line):
        return "; use straight quotes, not curly ones"
    if "=" in line and re.match("Invalid value|Expected newline", error):
        return '; text needs quotes, as in scope = "host", and other values look like 0.5, 1000 or true'
    return ""


def parse_peers(texts: Iterable[str], source: str) -> list[PeerSettings]:
    pairs = [text.partition("=") for text in texts]
    if bad := [name for name, sign, _ in pairs if not sign]:
        raise RingcrawlError(f"{source}: write the peer {bad[0]!r} as NAME=HOST:PORT, such as a=10.0.0.1:7401")
    return read_peers([{"name": name, "address": address} for name, _, address in pairs], source)


def read_peers(entries: object, path: Path | str) -> list[PeerSettings]:
    if not isinstance(entries, list):
        raise RingcrawlError(f"{path}: write each peer under a heading of its own, [[peers]], with double brackets")
    peers = [
        convert(entry, PeerSettings, f"{path} [[peers]] entry {number}") for number, entry in enumerate(entries, 1)
    ]
    # Names become folders, which some file systems compare without case.
    for key in ("name", "address"):
        for value, count in Counter(getattr(peer, key).lower() for peer in peers).items():
            if count > 1:
                raise RingcrawlError(f"{path}: {count} peers have the {key} {value!r}")
    return peers


def read_logins(entries: object, path: Path) -> list[LoginSettings]:
    if not isinstance(entries, list):
        raise RingcrawlError(f"{path}: write each login under a heading of its own, [[logins]], with double brackets")
    logins = (convert(entry, LoginSettings, f"{path} [[logins]] entry {n}") for n, entry in enumerate(entries, 1))
    return [msgspec.structs.replace(login, cookies=_beside(path, login.cookies)) for login in logins]


def _beside(path: Path, name: str) -> str:
    """A file that the settings name, wherever the command is run."""
    return name and str(path.parent / os.path.expanduser(name))


def convert(values: object, table: type[Table], source: str) -> Table:
    if not isinstance(values, dict):
        raise RingcrawlError(f"{source} must be a table of keys and values, under the heading {_HEADINGS[table]}")
    _refuse_unknown(values, table.__struct_fields__, source)
    types = kinds(table)
    try:
        return msgspec.convert({key: _plain(key, types[key], value) for key, value in values.items()}, table)
    except RingcrawlError as error:
        raise RingcrawlError(f"{source}: {error}") from None
    except msgspec.ValidationError as error:
        place = re.search(r" - at `\$\.(\w+)[^`]*`$", str(error))
        if not place:
            raise RingcrawlError(f"{source}: {str(error).replace('Object missing required field', 'needs')}") from None
        key = place[1]
        found = "" if key == "secret" or table in (LoginSettings, NetworkSettings) else f", not {values[key]!r}"
        raise RingcrawlError(f"{source}: {key} must be {_expected(key, types[key])}{found}") from None


def _refuse_unknown(keys: Iterable[str], known: Sequence[str], source: str) -> None:
    for key in keys:
        if key in known:
            continue
        if homes := [heading for other, heading in _HEADINGS.items() if key in other.__struct_fields__]:
            hint = f"it belongs under {homes[0]}"
        elif close := difflib.get_close_matches(key.lower(), known, n=1):
            hint = f"did you mean {close[0]}?"
        else:
            hint = f"the keys are {', '.join(known)}"
        raise RingcrawlError(f"{source}: unknown key {key!r}; {hint}")


@cache
def kinds(table: type[msgspec.Struct]) -> dict[str, inspect.Type]:
    info = inspect.type_info(table)
    assert isinstance(info, inspect.StructType)
    return {field.name: getattr(field.type, "type", field.type) for field in info.fields}


def _expected(key: str, kind: inspect.Type) -> str:
    if key in _SECRET_KEYS:
        return _SECRET_KEYS[key]
    if key == "max_size":
        return 'a size of at most 100 MiB, such as 1048576, "500k" or "10 MiB"'
    match kind:
        case inspect.UnionType(types=(first, *_)):
            return _expected(key, first)
        case inspect.LiteralType(values=choices):
            return " or ".join(map(repr, choices))
        case inspect.IntType(ge=least, le=int(most)):
            return f"a whole number from {least}" + (f" to {most}" if most < 2**32 else " up")
        case inspect.FloatType(ge=None, gt=above, le=most):
            return f"a number above {above}, up to {most}"
        case inspect.FloatType(ge=least, le=most):
            return f"a number from {least} to {most}"
        case inspect.BoolType():
            return "true or false"
        case inspect.ListType(item_type=inspect.LiteralType(values=choices)):
            return f"any of {', '.join(map(repr, choices))}"
        case inspect.ListType():
            return "a list of strings"
        case inspect.StrType(max_length=int(most)):
            return f"a string of at most {most} characters"
    return "a string in quotes"


def _plain(key: str, kind: inspect.Type, value: object) -> object:
    """The value that a shorthand stands for: a lone string for a list, a table of sizes, a size, or upper case."""
    if key in FILES and (value is None or isinstance(value, os.PathLike)):
        return os.fspath(value or "")
    if key == "type_sizes" and isinstance(value, dict):
        return [f"{name}={size}" for name, size in value.items()]
    if isinstance(kind, inspect.ListType) and isinstance(kind.item_type, inspect.LiteralType):
        words = [value] if isinstance(value, str) else value
        return names_in(map(str, words)) if isinstance(words, list) else value
    if not isinstance(value, str):
        return value
    if isinstance(kind, inspect.ListType):
        return [value] if value else []
    if isinstance(kind, inspect.LiteralType):
        return value.lower()
    return parse_size(value) or value if key == "max_size" else value


def from_word(kind: inspect.Type, text: str) -> object:
    """A flag's value, or the text itself where that is the value or has to be refused."""
    try:
        match kind:
            case inspect.UnionType():
                return None if text.lower() in ("none", "") else int(text)
            case inspect.IntType():
                return int(text)
            case inspect.FloatType():
                return float(text)
            case inspect.BoolType():
                return _SWITCHES.get(text.lower(), text)
    except ValueError:
        pass
    return text


def _table_text(table: msgspec.Struct, values: dict[str, object]) -> str:
    lines = [f"{key} = {_toml(value)}\n" for key, value in values.items() if value is not None]
    return _HEADINGS[type(table)] + "\n" + "".join(lines)


def _explained(table: type[msgspec.Struct], values: dict[str, object], live: str = "") -> str:
    """A line for each key with its description, commented out unless the key is `live`."""
    lines = {key: f"{'' if key == live else '# '}{key} = {_toml(value)}" for key, value in values.items()}
    return "".join(f"{lines[key]:32}  # {meaning}\n" for key, meaning in describe(table).items() if key in lines)


def _toml(value: object) -> str:
    """JSON spells these values as TOML does, but for leaving DEL unescaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
