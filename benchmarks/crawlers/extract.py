"""Title, text and links at the least cost, with the parser and the URL library that ringcrawl uses."""

from collections.abc import Iterator
from typing import Any

import can_ada
from lxml import etree

_PARSER = etree.HTMLParser(encoding="utf-8", remove_comments=True, collect_ids=False)
_TEXTS = etree.XPath("descendant::text()", smart_strings=False)


def parse(body: bytes) -> etree._Element:
    """The pages are known to be UTF-8, so no time goes into finding their encoding."""
    return etree.fromstring(body, _PARSER)


def record(url: str, root: etree._Element, links: list[dict[str, Any]]) -> dict[str, Any]:
    etree.strip_elements(root, "script", "style", with_tail=False)
    text = " ".join(" ".join(_TEXTS(root.find("body"))).split())
    return {"url": url, "title": root.findtext("head/title"), "text": text, "links": links}


def links(url: str, root: etree._Element) -> list[dict[str, Any]]:
    """One for each anchor, as ringcrawl exports them. Each target is resolved once."""
    base, found, targets = can_ada.parse(url), [], dict[str, str]()
    for anchor in root.iter("a"):
        if (href := anchor.get("href")) is None:
            continue
        if (target := targets.get(href := href.partition("#")[0])) is None:
            target = targets[href] = _resolve(base, href)
        if target:
            text = "".join(anchor.itertext()) if len(anchor) else anchor.text or ""
            found.append({"url": target, "text": text.strip(), "nofollow": "nofollow" in anchor.get("rel", "")})
    return found


def _resolve(base: can_ada.URL, href: str) -> str:
    try:
        target = (base + href).href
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
