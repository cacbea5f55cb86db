"""How a check of a folder differs from one of a running site."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ringcrawl.node.cli.check_server import ADDRESS
from ringcrawl.node.cli.common import say
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.config.access import Access
from ringcrawl.node.config.seeds import parse_text
from ringcrawl.node.plugins.linkcheck.findings import Findings
from ringcrawl.node.plugins.linkcheck.folder import Folder
from ringcrawl.node.plugins.linkcheck.verdicts import follow


def folder_among(texts: Sequence[str], others: bool, base_url: str | None, offline: bool) -> Folder | None:
    """`others` says whether there are more seeds than these."""
    if not (paths := [*filter(_is_folder, texts)]):
        if base_url is not None or offline:
            raise RingcrawlError("--base-url and --offline are for a folder, as in: ringcrawl check ./build")
        return None
    if len(texts) > 1 or others:
        raise RingcrawlError(f"{paths[0]} is a folder, which must be checked on its own")
    return Folder(Path(paths[0]), base_url or "/")


def _is_folder(text: str) -> bool:
    is_path = text.startswith((".", "/")) and not text.startswith("//")
    if not os.path.isdir(text):
        if is_path or (os.path.isfile(text) and text.endswith((".html", ".htm", ".md"))):
            raise RingcrawlError(f"{text} is no folder; name the folder of a built site, or a URL")
        return False
    with suppress(RingcrawlError):
        if not is_path and parse_text(text):
            say(f"{text} is taken for a URL. To check the folder of that name, write ./{text}")
            return False
    return True


def folder_settings(folder: Folder, settings: dict[str, Any], offline: bool) -> dict[str, Any]:
    """Files need no politeness and hold no traps. `delay` is left to the other hosts."""
    return settings | {
        "delay": 0,
        "outside_delay": max(settings["outside_delay"], settings["delay"]),
        "ignore": ["nofollow", "robots"],
        "avoid_traps": False,
        "exclude": [*settings["exclude"], *[f"^(?!{re.escape(folder.origin)}/)"] * offline],
    }


def without_proxy(access: Access) -> Access:
    """For the folder's own server."""
    proxy = access.proxy
    return replace(access, proxy=proxy and replace(proxy, bypass=[*proxy.bypass, f"{ADDRESS}/32"]))


def look_at_files(findings: Findings, folder: Folder) -> str | None:
    """Returns what is wrong, if no page could be read."""
    for url in folder.pages():
        if (found := findings.look(url)) is None or found.state not in (*PAGES, State.EXCLUDED):
            why = follow(url, findings.look).reason or "it is no HTML page"
            findings.add_unread(url, f"none of it was read: {why}", start=False)
    return None if findings.page_count else "no page of the folder was read"
