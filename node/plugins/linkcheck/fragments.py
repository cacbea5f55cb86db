"""Whether a fragment names a part of its page, by the HTML standard's "indicated part of the document"."""

import sqlite3
from collections.abc import Callable
from urllib.parse import quote, unquote

from ringcrawl.node.plugins.linkcheck.markup import Markup

SCHEMA = """
CREATE TABLE documents (url TEXT PRIMARY KEY, whole, refresh TEXT) WITHOUT ROWID;
CREATE TABLE anchors (url TEXT, name TEXT, PRIMARY KEY (url, name)) WITHOUT ROWID;
"""
_UNESCAPED = "!#$%&'()*+,/:;=?@[\\]^{|}"  # in a fragment, by the URL standard
_REFRESHES = 5


class Anchors:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, url: str, markup: Markup, *, whole: bool) -> None:
        """A page is `whole` if a browser would find no other anchors in it."""
        self._db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", (url, whole, markup.refresh()))
        self._db.executemany("INSERT OR IGNORE INTO anchors VALUES (?, ?)", ((url, name) for name in markup.anchors()))

    def has(self, url: str, fragment: str, end_of: Callable[[str], str]) -> bool | None:
        """None if that cannot be told. `end_of` gives the URL at the end of a URL's redirects."""
        fragment = fragment.partition(":~:")[0]  # what follows is text to search for
        name = unquote(fragment)
        if name.lower() in ("", "top"):
            return True
        for _ in range(_REFRESHES):
            if not (row := self._db.execute("SELECT whole, refresh FROM documents WHERE url = ?", (url,)).fetchone()):
                return None
            if self._holds(url, name) or self._holds(url, quote(fragment, _UNESCAPED)):
                return True
            whole, refresh = row
            # The routes of applications, and the prefix that code hosts' scripts take off.
            if name.startswith(("/", "!")) or self._holds(url, f"user-content-{name}"):
                return None
            if refresh in ("", url):
                return False if whole else None
            url = end_of(refresh)
        return None

    def _holds(self, url: str, name: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM anchors WHERE url = ? AND name = ?", (url, name)).fetchone())
