"""The crawl as a directory. Each answer takes a bounded time, and says where the next one goes on."""

import re
import time
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ringcrawl.node.client.locate import Reader
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.totals import groups
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.kinds import kinds_named, names_in
from ringcrawl.node.common.states import OUTSIDE, REFUSED, name_of, word
from ringcrawl.node.common.urls import hostname, normalise
from ringcrawl.node.store.records import LAST_KEY
from ringcrawl.node.web.questions import Parameters
from ringcrawl.protocol.browse import Browse, Item
from ringcrawl.protocol.messages import RingInfo
from ringcrawl.protocol.records import HOST_BITS, HostId
from ringcrawl.ring.view import Count, View

_SECONDS = 0.3  # after which an answer takes no further step
_ITEMS, _HOSTS = 200, 5000  # likewise
_COUNTED = 25_000  # URLs of one folder, after which the rest are passed over


class _Cursor(NamedTuple):
    node: str = ""
    host_id: HostId = 0
    key: str = ""
    urls: Count = 0  # counted so far in the folder that the key is in


def _states(text: str) -> list[str]:
    known = {name: [name_of(state) for state in states] for name, states in groups().items()}
    reasons = {name_of(state).lower(): [name_of(state)] for state in (*REFUSED, *OUTSIDE)}
    asked = names_in([text]) or list(known)
    if unknown := [name for name in asked if name not in known | reasons]:
        raise RingcrawlError(f"there is no state named {unknown[0]!r}; the states are {', '.join(known | reasons)}")
    return [state for name in asked for state in (reasons | known)[name]]


def _place(text: str) -> tuple[str, str]:
    """The root of a host, and the folder in it if the text has a scheme or a path."""
    url = normalise(text if "://" in text else f"http://{text}")
    if not url or ("://" not in text and "/" in text.rstrip("/")):
        raise RingcrawlError(f"write a host, or a folder as in https://example.com/docs/, not {text[:200]!r}")
    if "://" not in text:
        return url, ""
    path, mark, _ = url.partition("?")
    return url, f"{path}?" if mark or text.endswith("?") else path


def _request(given: Parameters, info: RingInfo) -> tuple[Browse, str]:
    status = given.get("status", "").strip().lower()
    if not re.fullmatch(r"|2xx|none|[13-9][0-9][0-9]", status):
        raise RingcrawlError("status must be 2xx, none, or another code such as 404")
    request = Browse(_states(given.get("state", "")), status, sorted(kinds_named([given.get("type", "")])))
    if not (text := given.get("in", "").strip()):
        return request, ""
    url, folder = _place(text)
    host_id = host_id_of(url, info.key)
    return replace(request, host_id=host_id, folder=folder, flat=bool(given.get("flat"))), hostname(url)


def _cursor(text: str) -> _Cursor:
    try:
        return msgspec.json.decode(text or "[]", type=_Cursor)
    except msgspec.DecodeError:
        raise RingcrawlError("after must be the `next` of an earlier answer") from None


def _told(item: Item, more: bool) -> dict[str, Any]:
    told = {"name": item.name, "urls": item.urls, "more": more}
    if not item.key:
        return told
    reason = item.error or REFUSED.get(item.state) or OUTSIDE.get(item.state)
    first = {"state": word(item.state), "status": item.status or None, "type": item.kind or None, "error": reason}
    return told | {"key": item.key} | first


def listing(given: Parameters, info: RingInfo, crawl: Reader) -> dict[str, Any]:
    (request, host), cursor = _request(given, info), _cursor(given.get("after", ""))
    view, browsers = View(info.table, info.replicas, info.virtual_nodes), crawl.browsers(info)
    nodes = sorted(view.up)
    if request.host_id is not None and isinstance(crawl, Remote):
        nodes = [view.placement.owner(request.host_id >> HOST_BITS)]
    silent = [name for name in nodes if name not in browsers]
    nodes = [name for name in nodes if name in browsers and name >= cursor.node]
    items, capped = dict[str, Item](), set[str]()
    deadline, enough = time.monotonic() + _SECONDS, _ITEMS if host else _HOSTS
    while nodes:
        cursor = cursor if cursor.node == nodes[0] else _Cursor(nodes[0])
        step = browsers[cursor.node](replace(request, after=(cursor.host_id, cursor.key)))
        for item in step.items:
            first = items.get(item.name)
            items[item.name] = replace(first, urls=first.urls + item.urls) if first else item
        if step.resume is None:
            cursor = _Cursor(nodes[1] if len(nodes) > 1 else "")
            del nodes[0]
        else:
            urls, (host_id, key) = cursor.urls, step.resume
            if host and step.items:
                last = step.items[-1]
                urls = last.urls + (urls if cursor.key.startswith(last.name) else 0)
                if urls >= _COUNTED and key.startswith(last.name):  # or it would keep the folders behind it waiting
                    capped.add(last.name)
                    urls, key = 0, last.name + LAST_KEY
            cursor = _Cursor(cursor.node, host_id, key, urls)
        if len(items) >= enough or time.monotonic() > deadline:
            break
    return {
        "host": host or None,
        "folder": request.folder or None,
        "items": [_told(item, name in capped) for name, item in items.items()],
        "next": msgspec.json.encode(cursor).decode() if nodes else None,
        "view": info.view,
        "partial": f"{', '.join(silent)} did not answer" if silent else None,
    }
