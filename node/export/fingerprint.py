"""Whether two texts are nearly the same.

MinHash only proposes pairs. Jaccard similarity cannot judge them: it rates 5% of scattered edits as it does two pages
that differ in a seventh of their text. So `alike` counts the words that are in no shared run of three.
"""

import re
import unicodedata
from array import array
from hashlib import blake2b
from zlib import crc32

from msgspec import Struct

SHORTEST = 50  # words; a shorter text has only exact duplicates
MOST_CHANGED = 0.08
_RUN = 3  # words that are compared as one; unrelated texts share many single words and pairs, but few triples
_BANDS, _ROWS = 24, 4

# In scripts without spaces (Thai to Myanmar, Khmer, kana, Han), each character counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+")
_PARTED = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256))).lower()  # ASCII's signs become spaces
_TITLE_PARTS = re.compile(r"\s[-\u2013\u2014\u00b7]\s|[|\uff5c_]")


class Fingerprint(Struct, array_like=True, gc=False):
    exact: bytes  # equal for exact duplicates
    title: list[str]  # its words
    shown: list[str]  # those of them that the page shows
    headline: str  # the title's first part, if that is long enough to name the page alone
    runs: bytes = b""  # a 32-bit hash of each run of words, in order; empty for a short or repetitive text
    bands: list[int] = []  # near-duplicates almost surely share one


def _words(text: str) -> list[bytes]:
    """Splitting finds those in ASCII, several times faster than the pattern would."""
    words = []
    for piece in text.encode(errors="replace").translate(_PARTED).split():
        if piece.isascii():
            words.append(piece)
        else:
            words += map(str.encode, _WORD.findall(unicodedata.normalize("NFKC", piece.decode()).casefold()))
    return words


def _digest(data: bytes, size: int) -> bytes:
    return blake2b(data, digest_size=size).digest()


def fingerprint(text: str, title: str = "", shown: str = "", source: str = "") -> Fingerprint | None:
    """Of a page's main text; None if that has no words. `shown` is all its visible text, and `source` its markup."""
    if not (words := _words(text)):
        return None
    named, first = _words(title), _words(_TITLE_PARTS.split(title, maxsplit=1)[0])
    headline = b" ".join(first).decode() if len(first) > 3 else ""
    if absent := set(named).difference(words):
        absent.difference_update(_words(shown))
    on_page = sorted(set(named) - absent)
    short = len(words) < SHORTEST
    # A few words say too little about a page: a picture or a form may be what it is for.
    exact = "\0".join((title, " ".join(text.split()), *((shown, source) if short else ())))
    digest = _digest(exact.encode(errors="replace"), 16)
    found = Fingerprint(digest, [word.decode() for word in named], [word.decode() for word in on_page], headline)
    if not short:
        runs = list(map(b" ".join, zip(*(words[n:] for n in range(_RUN)), strict=False)))
        # Tables of a few values, such as two surveys, share all their runs whatever they say.
        if len(set(hashes := list(map(crc32, runs)))) * 3 >= len(runs):
            found.runs, found.bands = array("I", hashes).tobytes(), _bands(runs)
    return found


def _bands(runs: list[bytes]) -> list[int]:
    from rensa import RMinHash

    minhash = RMinHash(_BANDS * _ROWS, 1)
    minhash.update(runs)
    values = minhash.digest()
    bands = (array("Q", [band, *values[band::_BANDS]]).tobytes() for band in range(_BANDS))
    return [int.from_bytes(_digest(band, 8), signed=True) for band in bands]


def alike(a: Fingerprint, b: Fingerprint) -> bool:
    if a.exact == b.exact:
        return True
    if not (a.runs and b.runs) or _named_apart(a, b):
        return False
    ours, theirs = array("I", a.runs), array("I", b.runs)
    return _covered(ours, set(theirs)) and _covered(theirs, set(ours))


def _named_apart(a: Fingerprint, b: Fingerprint) -> bool:
    """Pages from one template, such as two products, differ in little but a name that is also in their titles."""
    ours, theirs = set(a.title) - set(b.title), set(b.title) - set(a.title)
    if not (ours and theirs) or (a.headline and a.headline == b.headline):
        return False
    return bool(ours.intersection(a.shown) or theirs.intersection(b.shown))


def _covered(runs: "array[int]", others: set[int]) -> bool:
    # A gap of n runs leaves n - 2 words in no shared run.
    gaps = bytes(map(others.__contains__, runs)).split(b"\1")
    changed = sum(len(gap) - _RUN + 1 for gap in gaps if len(gap) >= _RUN)
    return changed <= MOST_CHANGED * len(runs)
