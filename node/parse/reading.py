"""What a reader finds in a document, whatever its type."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from lxml import etree
from msgspec import UNSET
from w3lib.encoding import html_to_unicode

from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse.directives import linked_as, refresh_target, robots_rules
from ringcrawl.node.parse.job import Content, Document, Link, Parsed, pack_content
from ringcrawl.node.parse.trees import settled_root, whole_root
from ringcrawl.node.store.response import joined_headers
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import MAX_URL, Flag, pack_fields

_META = re.compile(rb"<(?=meta[\s/])", re.IGNORECASE)
_MOST_CACHED, _LONGEST_CACHED = 32768, 512
# The bytes that one page's links may add to the store: a fixed room, and more for each byte of the page itself.
# That is 250,000 links of the usual length even on a page of 3 MB, and a full sitemap of URLs with 1,000 characters.
_LINK_ROOM, _ROOM_PER_BYTE = 40 * 2**20, 4
_RECORD = 50  # bytes that a link takes besides its URL, which is stored twice, and that of its referrer


class _Folders:
    """For each folder and encoding, the hrefs that lead to the same URL from all its pages, as "?page=2" does not."""

    def __init__(self) -> None:
        self._links: dict[tuple[str, str], dict[str, str]] = {}
        self.room = _MOST_CACHED

    def links(self, folder: str, encoding: str) -> dict[str, str]:
        if self.room <= 0:
            self._links, self.room = {}, _MOST_CACHED
        if (folder, encoding) not in self._links:
            self.room -= 1 + len(folder) // _LONGEST_CACHED
        return self._links.setdefault((folder, encoding), {})


_folders = _Folders()


class Reading:
    """A reader fills this in. It starts with what the headers say."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.type = self.media_type = ""  # one of `KINDS`, and what `sniff` said
        self.markup: str | None = None  # of HTML, as is the next
        self.body = b""  # without compression
        self.heading = ""  # the first h1
        self.scripted = False
        self.title: str | None = None
        self.text: str | None = None
        self.links: list[Link] = []
        self.kind = LinkKind.LINK  # of the links that are followed
        self.requisites: list[Link] = []
        self.preloads: list[Link] = []  # requisites, unless they are linked to: then they are pages loaded ahead
        self.file: dict[str, Any] = {}
        self.flags = Flag.REQUISITES if document.requisites else 0
        self.reason = 0  # for which a plug-in leaves the page out
        self.slots: dict[str, int | float | str] = {}  # small values, which the result carries
        self.lastmods: Callable[[], dict[str, float]] = dict  # gives the dates of a sitemap's entries
        self.annotations: dict[str, Any] = {}
        self.failure = Failure()
        self.rules: set[str] = set()
        self.obeys_nofollow = True
        self.actions: dict[str, int] = {}  # the URLs of the links that act, each with one of `outlinks.ACTION_BITS`
        self.size = len(document.body)  # in bytes, without compression once that is undone
        self._link_bytes = 0
        self._refreshes: set[int] = set()  # places in `links`
        self.encoding = "utf-8"
        self.set_base(document.url)
        for value in document.robots_tags:
            self.rules |= robots_rules(value, document.agent)
        if document.refresh:
            self.add_refresh(document.refresh)
        if b"next" in document.head.lower():
            for href in linked_as("next", joined_headers(document.head).get("link", "")):
                self.add_link(href)

    @cached_property
    def root(self) -> etree._Element:
        """The settled page. Like the next, it costs more than all the rest of a reading, so it is built on demand."""
        return settled_root(self.markup or "")

    @cached_property
    def whole_root(self) -> etree._Element:
        """With the hidden elements too."""
        return whole_root(self.markup or "")

    def fail(self, code: ErrorCode, message: str, detail: int = 0) -> None:
        """Say why the content is partial or absent. The first reason stands."""
        self.failure = self.failure or Failure(message, code, detail)

    def decode(self, body: bytes) -> str:
        """The body as text. Links that are added later have their queries written in its encoding."""
        if self.type not in ("", "html"):  # other text only quotes a <meta>, so a NUL hides that from the decoder
            body = _META.sub(b"<\0", body)
        self.encoding, text = html_to_unicode(self.document.content_type, body, url=self.document.url)
        self._take_base(self._base)
        return text.replace("\0", "") if 0 in body else text  # bytes are searched many times faster

    def set_base(self, href: str) -> None:
        base = normalise(href, self.document.url, self.encoding)
        self._take_base(base if base and len(base) <= MAX_URL else self.document.url)

    def _take_base(self, base: str) -> None:
        self._base, self._folder = base, base.partition("?")[0].rpartition("/")[0] + "/"
        self._in_folder = _folders.links(self._folder, self.encoding)
        self._resolved = {"": base, "#": base}

    def add_link(self, href: str, text: str = "", nofollow: bool = False) -> None:
        """Add the link if it is to a valid HTTP(S) URL."""
        if url := self.resolve(href):
            self.links.append(Link(url, text, nofollow))

    def add_requisite(self, href: str, text: str = "", ahead: bool = False) -> None:
        if (href := href.strip()) and not href.startswith("#") and (url := self.resolve(href)):
            (self.preloads if ahead else self.requisites).append(Link(url, text, False))

    def resolve(self, href: str) -> str:
        """The URL that a link leads to, or "" if that is no valid HTTP(S) URL."""
        # A space before the fragment belongs to the URL; at its very end it would be trimmed.
        if "#" in href:
            href = href[: href.index("#") + 1]
        if (url := self._in_folder.get(href) or self._resolved.get(href)) is None:
            url = self._resolve_anew(href) if self._link_bytes <= _LINK_ROOM or self._fits() else ""
        return url

    def _resolve_anew(self, href: str) -> str:
        url = normalise(href, self._folder, self.encoding) or ""
        if url.partition("?")[0] == self._folder:
            url = normalise(href, self._base, self.encoding) or ""
        elif url and len(href) + len(url) <= _LONGEST_CACHED and _folders.room > 0:
            self._in_folder[href] = url
            _folders.room -= 1
        url = self._resolved[href] = url if len(url) <= MAX_URL else ""
        self._link_bytes += 2 * len(url)
        return url

    def _fits(self) -> bool:
        """Whether there is room for more links. A long `base` or URL can make many bytes of each short one."""
        if self._link_bytes <= _LINK_ROOM + _ROOM_PER_BYTE * self.size:
            return True
        self.fail(ErrorCode.TOO_MANY_LINKS, "its links are too many or too long to keep, so only the first were kept")
        return False

    def _bound_links(self) -> None:
        """Unlike `resolve`, this counts referrers, and links that repeat an earlier one."""
        lists, overhead = (self.links, self.requisites, self.preloads), len(self.document.url) + _RECORD
        if sum(map(len, lists)) * (2 * MAX_URL + overhead) <= _LINK_ROOM:
            return
        self._link_bytes = 0
        for links in lists:
            for index, link in enumerate(links):
                if not self._fits():
                    del links[index:]
                    break
                self._link_bytes += 2 * len(link.url) + overhead

    def add_refresh(self, value: str) -> None:
        if href := refresh_target(value):
            before = len(self.links)
            self.add_link(href)
            self._refreshes.update(range(before, len(self.links)))

    def _outlinks(self) -> dict[str, int]:
        obeying = self.obeys_nofollow
        followed = [link.url for link in self.links if not (link.nofollow and obeying)]
        outlinks: dict[str, int] = dict.fromkeys(followed, self.kind.value)
        if len(followed) < len(self.links):
            outlinks = dict.fromkeys([link.url for link in self.links], LinkKind.NOFOLLOW.value) | outlinks
            self.flags |= Flag.NOFOLLOW
        if self._refreshes:
            others = (link for n, link in enumerate(self.links) if n not in self._refreshes)
            linked = {link.url for link in others if not (link.nofollow and obeying)}
            outlinks |= {
                url: LinkKind.REFRESH.value for url in outlinks.keys() - linked if outlinks[url] == LinkKind.LINK
            }
        for url, mark in self.actions.items():
            if url in outlinks:
                outlinks[url] |= mark
        return outlinks

    def finish(self, checksum: int) -> Parsed:
        self._bound_links()
        if "nofollow" in self.rules:
            for link in self.links:
                link.nofollow = True
        outlinks = self._outlinks()
        self.requisites += [link for link in self.preloads if link.url not in outlinks]
        outlinks.update((link.url, LinkKind.REQUISITE.value) for link in self.requisites)
        content = pack_content(Content(self.title, self.text, self.links, self.requisites or UNSET, self.file or UNSET))
        return Parsed(
            content,
            pack_outlinks(outlinks),
            noindex="noindex" in self.rules,
            checksum=checksum,
            error=self.failure.message or None,
            kind=self.type,
            flags=self.flags,
            reason=self.reason,
            slots=tuple(sorted(self.slots.items())),
            annotations=pack_fields(self.annotations) if self.annotations else b"",
            code=self.failure.code,
            detail=self.failure.detail,
        )
