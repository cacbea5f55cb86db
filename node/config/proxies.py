"""Which proxies a node uses: the one in [network], or else those of the environment, as curl reads it.

No message quotes a proxy's URL, since it may hold a password.
"""

import base64
import os
import re
from contextlib import suppress
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes

from ringcrawl.node.common import urls
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.access import Proxies, Proxy

DIRECT = "direct://"  # stands for a proxy that was given as "", unlike one that was not given

_URL = re.compile(r"(?:http://)?(?:(.*)@)?(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?/?", re.IGNORECASE)
_FORM = "as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT; SOCKS and https:// proxies cannot be used"
# The first that is set counts. HTTP_PROXY does not, since a request's Proxy header sets it for a CGI program.
_FOR_HTTP = ("http_proxy", "all_proxy", "ALL_PROXY")
_FOR_HTTPS = ("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
_CURL_PORT = 1080


def choose(url: str, no_proxy: list[str], proxy_resolves: list[str]) -> Proxies | None:
    """The arguments are the keys of [network]."""
    bypass, resolves = _patterns("no_proxy", no_proxy), _patterns("proxy_resolves", proxy_resolves)
    if url == DIRECT:
        return None
    if url:
        if (proxy := _parse(url, 80)) is None:
            raise RingcrawlError(f"write the proxy {_FORM}")
        return Proxies(proxy, proxy, bypass, resolves)
    if "*" in (bypass := bypass if no_proxy else _bypass_variable()):
        return None
    http, https = _variable(_FOR_HTTP), _variable(_FOR_HTTPS)
    return Proxies(http, https, bypass, resolves) if http or https else None


def _first_set(names: tuple[str, ...]) -> tuple[str, str]:
    return next(((name, text) for name in names if (text := os.environ.get(name, "").strip())), ("", ""))


def _variable(names: tuple[str, ...]) -> Proxy | None:
    name, text = _first_set(names)
    if not name:
        return None
    if proxy := _parse(text, _CURL_PORT):
        return proxy
    raise RingcrawlError(
        f"the environment variable {name} must name a proxy {_FORM}. "
        "Name another with --proxy or under [network], where an empty one connects directly"
    )


def _bypass_variable() -> list[str]:
    """A name covers itself and the hosts below it. Other programs read this too, so what we cannot read is skipped."""
    _, text = _first_set(("no_proxy", "NO_PROXY"))
    if text == "*":
        return [text]
    patterns = []
    for entry in _entries([text]):
        if network := _network(entry):
            patterns.append(network)
        elif name := _name(entry):
            patterns += [f"*.{name}"] if entry.startswith("*") else [name, f"*.{name}"]
    return patterns


def _patterns(key: str, texts: list[str]) -> list[str]:
    patterns = []
    for entry in _entries(texts):
        if pattern := "*" if entry == "*" else _network(entry):
            patterns.append(pattern)
        elif name := _name(entry):
            patterns.append("*." * entry.startswith((".", "*.")) + name)
        else:
            raise RingcrawlError(
                f"{key} takes hosts such as wiki.example.com, *.example.com, 10.0.0.0/8 or *, with no port"
            )
    return patterns


def _entries(texts: list[str]) -> list[str]:
    return re.findall(r"[^\s,]+", ",".join(texts))


def _network(entry: str) -> str | None:
    with suppress(ValueError):
        return str(ip_network(re.sub(r"^\[(.*)\]", r"\1", entry), strict=False))
    return None


def _name(entry: str) -> str | None:
    match = re.fullmatch(r"(?:\*?\.)?(\w[\w.-]*)", entry)
    url = match and urls.normalise(f"http://{match[1]}/")
    return urls.hostname(url).removesuffix(".") if url else None


def _parse(text: str, usual_port: int) -> Proxy | None:
    match = _URL.fullmatch(text.strip()) if text.isprintable() else None
    url = match and "://" not in (match[1] or "") and urls.normalise(f"http://{match[2]}{match[3] or ''}/")
    if not (match and url):
        return None
    pair = match[1] and unquote_to_bytes(match[1] if ":" in match[1] else match[1] + ":")
    authorization = "Basic " + base64.b64encode(pair).decode() if pair else ""
    return Proxy(urls.hostname(url).strip("[]"), urls.port(url) if match[3] else usual_port, authorization)
