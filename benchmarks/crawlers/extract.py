"""Title, text and links at the least cost, with the parser and the URL library that ringcrawl uses."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import can_ada
import turbohtml

_parse_base = lru_cache(maxsize=1024)(can_ada.parse)


def read(url: str, body: bytes) -> dict[str, Any]:
    """The pages are known to be UTF-8, so no time goes into finding their encoding."""
    root = turbohtml.parse(body.decode(), positions=False).remove("script,style")
    text = " ".join(" ".join(root.find("body").strings).split())
    return {"url": url, "title": root.find("title").text, "text": text, "links": _links(url, root)}


def _links(url: str, root: turbohtml.Document) -> list[dict[str, Any]]:
    """One for each anchor, as ringcrawl exports them, and with its caches: one for the page, one for each folder."""
    folder, found, targets = url.partition("?")[0].rpartition("/")[0] + "/", [], {"": url}
    for anchor in root.iter_elements("a"):
        if (href := anchor.attr("href")) is None:
            continue
        if (target := targets.get(href := href.partition("#")[0])) is None:
            if (target := _resolve_in_folder(href, folder)) is None:
                target = _resolve(href, url)
            targets[href] = target
        if target:
            found.append({"url": target, "text": anchor.text.strip(), "nofollow": "nofollow" in anchor.attr("rel", "")})
    return found


@lru_cache(maxsize=32768)
def _resolve_in_folder(href: str, folder: str) -> str | None:
    """None if the target may depend on the page, as that of "?page=2" does."""
    target = _resolve(href, folder)
    return None if target.partition("?")[0] == folder else target


def _resolve(href: str, base: str) -> str:
    try:
        target = (_parse_base(base) + href).href
    except ValueError:
        return ""
    return target if target.startswith("http") else ""


def origin(url: str) -> str:
    return url[: url.index("/", len("https://")) + 1]


def unseen(page: dict[str, Any], seen: set[str]) -> Iterator[str]:
    """The page's links within its own site that no page had before."""
    site = origin(page["url"])
    for link in page["links"]:
        if (url := link["url"]) not in seen and url.startswith(site) and not link["nofollow"]:
            seen.add(url)
            yield url
