"""The logins, CA and proxy of a local crawl's last run, without their values. The next must not silently lack them."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.access import Access
from ringcrawl.node.config.proxies import DIRECT
from ringcrawl.node.config.settings import NetworkSettings

FILE, ROUTING = "needs.txt", "routing.json"
KINDS = ("login", "ca", "proxy")
_NAMED = 5


def renew(data: Path, access: Access, without: Collection[str]) -> None:
    """Refuse a run that lacks what the last one had, unless it does so on purpose; else note what this one has."""
    path, given = data / FILE, access.needs()
    if missing := [need for need in _read(data) if need not in given and _kind(need) not in without]:
        flags = " ".join(f"--without {kind}" for kind in dict.fromkeys(map(_kind, missing)))
        raise RingcrawlError(
            f"the crawl in {data} ran with {' and '.join(missing[:_NAMED])}, which it does not store. "
            f"Give that again, or go on with {flags}"
        )
    if given:
        path.write_text("\n".join(given) + "\n")
    else:
        path.unlink(missing_ok=True)


def routing(data: Path) -> dict[str, Any]:
    """The last run's keys of [network] that say which hosts bypass the proxy. Unlike the proxy, they are kept."""
    path = data / ROUTING
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise RingcrawlError(f"cannot read {path}: {error}; delete it") from None


def keep_routing(data: Path, network: NetworkSettings) -> None:
    values = {"no_proxy": network.no_proxy, "proxy_resolves": network.proxy_resolves}
    if kept := {key: value for key, value in (values | {"proxy": DIRECT * (network.proxy == DIRECT)}).items() if value}:
        data.mkdir(parents=True, exist_ok=True)
        (data / ROUTING).write_text(json.dumps(kept))
    elif data.is_dir():
        (data / ROUTING).unlink(missing_ok=True)


def logins(data: Path) -> list[str]:
    """The origins that the last run had a login for."""
    return [need.rpartition(" ")[2] for need in _read(data) if _kind(need) == "login"]


def _read(data: Path) -> list[str]:
    path = data / FILE
    return [line for line in path.read_text(errors="replace").splitlines() if line.strip()] if path.exists() else []


def _kind(need: str) -> str:
    return next((kind for kind in KINDS if need.lower().startswith(f"a {kind}")), KINDS[0])
