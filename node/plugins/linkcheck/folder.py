"""A built site in a folder: which file answers which URL, as on a static host, and what to call each in a report."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from ringcrawl.node.common import urls
from ringcrawl.node.common.errors import RingcrawlError

_PAGES = (".html", ".htm", ".xhtml")
_INDEXES = ("index.html", "index.htm")
# What comes before a URL in HTML, CSS or a script, but not before one in another URL's query.
_OPENING = rb"""(["'(,\s]|\s(?:href|src|srcset|data|poster)=|\d\s*;\s*url=)"""


class Folder:
    def __init__(self, path: Path, base_url: str) -> None:
        """`base_url` is where it will be published: a URL, or only a path."""
        self._given, self._root = path, Path(os.path.realpath(path))
        is_path = base_url.startswith("/") and not base_url.startswith("//")
        url = urls.normalise(base_url.rstrip("/") + "/", "http://host/" if is_path else None)
        if not url or "?" in base_url or "#" in base_url:
            raise RingcrawlError(f"--base-url must be like /docs/ or https://example.com/docs/, not {base_url!r}")
        self.site, self.base = "" if is_path else urls.origin(url), urls.target(url)
        self.origin = ""  # of the server, once that runs
        own = re.escape(url.partition(":")[2].removesuffix("/").encode())
        self._own_url = re.compile(_OPENING + rb"(?:https?:)?%s(?![\w.:@%%~-])" % own, re.IGNORECASE)

    def pages(self) -> Iterator[str]:
        """The URL of each HTML file, also of those that nothing links to. Hidden folders are left out."""
        for parent, folders, files in os.walk(self._root, onerror=_raise):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(files):
                if name.lower().endswith(_PAGES) and self._is_file(file := Path(parent, name)):
                    path = quote(os.fsencode(file.relative_to(self._root)), safe="/!$&'()*+,;=:@")
                    yield self.origin + self.base + (path.removesuffix(name) if name == _INDEXES[0] else path)

    def holds(self, path: str) -> bool:
        return (path + "/").startswith(self.base)

    def file(self, path: str) -> Path | None:
        """The file for a URL's path. `/a/` is `a/index.html`, and `/a` may be `a.html`."""
        if not path.startswith(self.base):
            return None
        *parents, name = parts = [os.fsdecode(unquote_to_bytes(part)) for part in path[len(self.base) :].split("/")]
        if any(part in (".", "..") or "/" in part or "\0" in part for part in parts):
            return None
        files = (self._root.joinpath(*parents, each) for each in ((name, f"{name}.html") if name else _INDEXES))
        return next(filter(self._is_file, files), None)

    def _is_file(self, path: Path) -> bool:
        """A symbolic link may not lead out of the folder."""
        return os.path.isfile(path) and Path(os.path.realpath(path)).is_relative_to(self._root)

    def localised(self, text: bytes) -> bytes:
        """With the site's absolute links to itself leading to the server."""
        local = (self.origin + self.base).removesuffix("/").encode()
        return self._own_url.sub(lambda match: match[1] + local, text) if self.site else text

    def published(self, text: str) -> str:
        """With the server's URLs as they will be, or as paths if that is not known."""
        return text.replace(self.origin + "/", self.site + "/")

    def page_name(self, url: str) -> str:
        """The path of its file."""
        file = url.startswith(self.origin + "/") and self.file(urls.target(url).partition("?")[0])
        name = str(self._given / file.relative_to(self._root)) if file else self.published(url)
        return os.fsencode(name).decode(errors="replace")


def _raise(error: OSError) -> None:
    raise error
