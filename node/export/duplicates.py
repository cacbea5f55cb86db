"""Groups of canonical, exact and near-duplicate pages. They do not depend on the order in which pages are added.

Pages are taken best first, and each joins a kept page or is kept itself. So a chain of small differences never joins
two pages that are unlike, and a page is compared with a few others at most.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import blake2b

import msgspec

from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.urls import target
from ringcrawl.node.export.fingerprint import Fingerprint, alike

_HOPS = 10
_COMPARISONS = 6
# A canonical that is named by pages with more titles or paths than these comes from a template, and is ignored.
_TITLES, _PATHS = 3, 5  # enough for a page's real variants, such as its print and mobile forms
_FRONT = re.compile(r"(.*/)(?:(?:index|default|home)(?:\.\w+)?)?", re.IGNORECASE)

_SCHEMA = """
CREATE TABLE pages (
    url TEXT PRIMARY KEY, path TEXT, title TEXT, exact BLOB, depth INT, whole INT, home INT, canonical TEXT,
    archive INT, unsorted BLOB
) WITHOUT ROWID;
CREATE TABLE fingerprints (id INTEGER PRIMARY KEY, exact BLOB UNIQUE, fingerprint BLOB);
CREATE TABLE redirects (url TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID;
CREATE TABLE claims (url TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID;
CREATE TABLE named (url TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE followers (url TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID;
CREATE TABLE fates (fingerprint INTEGER PRIMARY KEY, kept TEXT);
CREATE TABLE bands (band INTEGER PRIMARY KEY, fingerprint INT);
CREATE TABLE duplicates (url TEXT PRIMARY KEY, kept TEXT) WITHOUT ROWID;
CREATE TABLE variants (url TEXT PRIMARY KEY, digest BLOB, kept TEXT) WITHOUT ROWID;
CREATE INDEX by_kept ON duplicates (kept, url);
"""
_DISTRUST = f"""
DELETE FROM claims WHERE url = target OR target IN (
    SELECT target FROM claims JOIN pages AS page USING (url) JOIN pages AS canonical ON canonical.url = target
    WHERE page.url != target GROUP BY target
    HAVING max(canonical.home) OR count(DISTINCT page.title) > {_TITLES}
        OR min(count(DISTINCT page.path), count(DISTINCT page.exact)) > {_PATHS}
)
"""
_PLAINEST = "url != path, length(url) - (url LIKE 'https:%'), url NOT LIKE 'https:%', depth, url"
_BEST = f"url NOT IN named, NOT whole, archive, {_PLAINEST}"
_BEST_FIRST = f"""
SELECT url, id FROM pages JOIN fingerprints USING (exact) WHERE url NOT IN (SELECT url FROM followers) ORDER BY {_BEST}
"""
_REGROUP = f"""
REPLACE INTO duplicates
SELECT url, first_value(url) OVER (PARTITION BY digest ORDER BY {_BEST}) FROM variants JOIN pages USING (url);
DELETE FROM duplicates WHERE url = kept;
"""
_MERGE_SORTED = f"""
CREATE TABLE sorted (url TEXT PRIMARY KEY, kept TEXT) WITHOUT ROWID;
INSERT INTO sorted SELECT url, first_value(url) OVER (PARTITION BY unsorted ORDER BY {_BEST}) FROM pages
WHERE unsorted IS NOT NULL AND url NOT IN (SELECT url FROM duplicates);
DELETE FROM sorted WHERE url = kept;
UPDATE duplicates SET kept = sorted.kept FROM sorted WHERE sorted.url = duplicates.kept;
UPDATE variants SET kept = nullif(sorted.kept, variants.url) FROM sorted WHERE sorted.url = variants.kept;
INSERT INTO duplicates SELECT url, kept FROM sorted;
"""
_decode = msgspec.msgpack.Decoder(Fingerprint).decode


class Duplicates:
    """Add the pages that may be kept, and the redirects; call `group` once; then ask. All is held on disk."""

    def __init__(self) -> None:
        self._db = scratch(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(
        self, url: str, fingerprint: Fingerprint, depth: int = 0, canonical: str | None = None, whole: bool = True
    ) -> None:
        front = _FRONT.fullmatch(target(url))
        home = bool(front and (front[1] == "/" or depth == 0))
        row = url, url.partition("?")[0], " ".join(fingerprint.title), fingerprint.exact, depth, whole, home, canonical
        self._db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, NULL)", row)
        # Exact duplicates may differ in what they show around their text. The lesser fingerprint stands for all.
        self._db.execute(
            "INSERT INTO fingerprints (exact, fingerprint) VALUES (?, ?)"
            " ON CONFLICT DO UPDATE SET fingerprint = excluded.fingerprint WHERE excluded.fingerprint < fingerprint",
            (fingerprint.exact, msgspec.msgpack.encode(fingerprint)),
        )

    def describe(self, url: str, archive: bool, unsorted: bytes | None) -> None:
        """Before `group`. An archive is never kept in place of a post; pages with one `unsorted` are sorted copies."""
        self._db.execute("UPDATE pages SET archive = ?, unsorted = ? WHERE url = ?", (archive, unsorted, url))

    def remove(self, url: str) -> None:
        self._db.execute("DELETE FROM pages WHERE url = ?", (url,))

    def add_redirect(self, url: str, to: str) -> None:
        self._db.execute("INSERT INTO redirects VALUES (?, ?)", (url, to))

    def original(self, url: str) -> str | None:
        """The page that is kept in place of this one, if it is a duplicate."""
        return self._one("SELECT kept FROM duplicates WHERE url = ?", url)

    def varies(self, url: str) -> str | None:
        """The page that this one nearly duplicates, if `keep_variants` kept both."""
        return self._one("SELECT kept FROM variants WHERE url = ?", url)

    def copies(self, url: str) -> Iterator[str]:
        return (copy for (copy,) in self._db.execute("SELECT url FROM duplicates WHERE kept = ? ORDER BY url", (url,)))

    def group(self) -> None:
        db = self._db
        self._follow_canonicals()
        for url, number in db.execute(_BEST_FIRST):
            if not (kept := self._one("SELECT kept FROM fates WHERE fingerprint = ?", number)):
                kept = self._place(number) or url
                db.execute("INSERT INTO fates VALUES (?, ?)", (number, kept))
            if kept != url:
                db.execute("INSERT INTO duplicates VALUES (?, ?)", (url, kept))
        for url, canonical in db.execute("SELECT url, target FROM followers"):
            db.execute("INSERT INTO duplicates VALUES (?, ?)", (url, self.original(canonical) or canonical))

    def keep_variants(self, lines_of: Callable[[str], list[str]]) -> None:
        """After `group`: a page with a line that the kept one lacks is kept too, in place of its own copies."""
        db, known = self._db, lru_cache(1)(lambda url: set(lines_of(url)))
        for url, kept in db.execute("SELECT url, kept FROM duplicates ORDER BY kept"):
            if not known(kept).issuperset(lines := lines_of(url)):
                digest = blake2b(msgspec.msgpack.encode([kept, lines]), digest_size=16).digest()
                db.execute("INSERT INTO variants VALUES (?, ?, ?)", (url, digest, kept))
        db.executescript(_REGROUP + _MERGE_SORTED)

    def _follow_canonicals(self) -> None:
        """A page whose canonical is not believed is left to be judged by its text."""
        db = self._db
        for url, canonical in db.execute("SELECT url, canonical FROM pages WHERE canonical IS NOT NULL"):
            db.execute(
                "INSERT INTO claims SELECT ?, url FROM pages WHERE url = ?", (url, self._end("redirects", canonical))
            )
        db.execute("INSERT INTO named SELECT DISTINCT target FROM claims")
        db.execute(_DISTRUST)
        for (url,) in db.execute("SELECT url FROM claims"):
            if end := self._end("claims", url):
                db.execute("INSERT INTO followers VALUES (?, ?)", (url, end))

    def _end(self, table: str, url: str) -> str | None:
        """Where a chain ends; None for a loop."""
        for _ in range(_HOPS + 1):
            if not (following := self._one(f"SELECT target FROM {table} WHERE url = ?", url)):
                return url
            url = following
        return None

    def _place(self, number: int) -> str | None:
        """The kept page that this text is like. If there is none, later texts can find this one."""
        own = self._fingerprint(number)
        placeholders = ",".join("?" * len(own.bands))
        likely = self._db.execute(
            f"SELECT fingerprint, kept FROM bands JOIN fates USING (fingerprint) WHERE band IN ({placeholders})"
            f" GROUP BY fingerprint ORDER BY count(*) DESC, kept LIMIT {_COMPARISONS}",
            own.bands,
        )
        for other, kept in likely.fetchall():
            if alike(own, self._fingerprint(other)):
                return str(kept)
        self._db.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", ((band, number) for band in own.bands))
        return None

    def _fingerprint(self, number: int) -> Fingerprint:
        return _decode(self._db.execute("SELECT fingerprint FROM fingerprints WHERE id = ?", (number,)).fetchone()[0])

    def _one(self, query: str, key: str | int) -> str | None:
        row = self._db.execute(query, (key,)).fetchone()
        return str(row[0]) if row else None
