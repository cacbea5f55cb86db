"""What a crawl does not keep of a page: fragments and what they can name, malformed links, and what is an image.

It is read from the stored response afterwards, so that no other crawl pays for it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Element

from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse.directives import refresh_target
from ringcrawl.node.parse.settle import assemble
from ringcrawl.node.parse.text import squeeze

_LINKS = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_REQUISITES = dict.fromkeys(("img", "script", "source", "video", "audio", "track", "embed"), "src")
_ATTRIBUTES = _LINKS | _REQUISITES | {"link": "href", "object": "data"}
_TRIMMED = "".join(map(chr, range(0x21)))
_BREAKS = re.compile("[\t\n\r]")
_SCHEME = re.compile(r"([a-z][a-z\d+.-]*):(\d+(?:[/?#]|$))?", re.IGNORECASE)
_MISSPELT = re.compile(r"htt[a-z]{0,3}|[a-z]ttps?|(?=.*t)(?=.*p)[htps]{3,7}")
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)")  # of a srcset
_SETS_IDS = re.compile(r"""\.id\s*=[^=]|["']id["']\s*,|\sid=[\\"'$\w]""")
_MOUNT = re.compile(r"_*(?:app|root|next|nuxt|redoc|swagger)(?:[-_]?(?:ui|root|container))?", re.IGNORECASE)
_VIEWERS = ("redoc", "rapi-doc", "elements-api", "app-root")


class Reference(NamedTuple):
    url: str  # without its fragment; or, if it is malformed, as written
    text: str
    requisite: bool
    fragment: str = ""
    fault: str = ""  # why it is malformed
    image: bool = False


class Markup:
    def __init__(self, url: str, html: str, encoding: str) -> None:
        self._root = assemble(html)
        base = self._root.select_one("base[href]")
        self._base = (base is not None and normalise(base.attr("href") or "", url, encoding)) or url
        self._resolve = lru_cache(None)(lambda href: normalise(href, self._base, encoding))

    def anchors(self) -> set[str]:
        ids = (element.attr("id") for element in self._root.select("[id]"))
        names = (element.attr("name") for element in self._root.select("a[name]"))
        return {name for name in (*ids, *names) if name}

    def may_gain_anchors(self) -> bool:
        """Whether a script of its own gives elements ids, or has an empty element to build an application in."""
        scripts = [script for script in self._root.iter_elements("script") if "json" not in (script.attr("type") or "")]
        if any(_SETS_IDS.search(script.text) for script in scripts):
            return True
        mounts = [
            element for element in self._root.select("div[id],main[id]") if _MOUNT.fullmatch(element.attr("id") or "")
        ]
        mounts += self._root.iter_elements(_VIEWERS)
        return bool(scripts) and any(len(element.text.strip()) < 20 and not element.find("a") for element in mounts)

    def refresh(self) -> str:
        """Where it sends its reader at once, as the stand-ins of moved pages do on static hosts."""
        for meta in self._root.select("meta[http-equiv=refresh i]:not(noscript *)"):
            content = meta.attr("content") or ""
            if re.match(r"\s*[01]\b", content) and (href := refresh_target(content)):
                return self._resolve(href) or ""
        return ""

    def references(self) -> Iterator[Reference]:
        """Those that are malformed, have a fragment, or are images."""
        for element in self._root.iter_elements(tuple(_ATTRIBUTES)):
            tag = element.tag
            image = tag == "img" or (tag == "source" and element.closest("picture") is not None)
            hrefs = [element.attr(_ATTRIBUTES[tag]) or ""]
            if image:
                hrefs += (href.rstrip(",") for href in _CANDIDATE.findall(element.attr("srcset") or ""))
            for written in hrefs:
                href = _BREAKS.sub("", written := written.strip(_TRIMMED))
                start, mark, fragment = href.partition("#")
                if not (fragment or (image and start) or ":" in start or start.startswith(("/", "\\"))):
                    continue
                if url := self._resolve(start + mark):
                    if image and start:
                        yield Reference(url, _text(element), True, image=True)
                    elif fragment and tag in _LINKS:
                        yield Reference(url, _text(element), False, fragment)
                elif fault := _fault(href):
                    yield Reference(written, _text(element), tag not in _LINKS, fault=fault)


def _text(element: Element) -> str:
    return squeeze(" ".join(element.strings) if element.tag == "a" else element.attr("alt"))


def _fault(href: str) -> str:
    """What is wrong with a link that is no HTTP URL. Nothing, if it is meant for another program."""
    match = _SCHEME.match(href)
    scheme = match[1].lower() if match else "http"
    if scheme in ("http", "https"):
        return "malformed: its host or port is missing or invalid"
    if _MISSPELT.fullmatch(scheme):
        return "malformed: its scheme is misspelt"
    lacks_scheme = match and match[2] and ("." in scheme or scheme == "localhost")
    return "malformed: it lacks http:// or https://" if lacks_scheme else ""
