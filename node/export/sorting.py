"""Tells the copies of a page that differ only in how a table or a list is sorted."""

import re
from hashlib import blake2b
from itertools import groupby

_SORTS = re.compile(r"(?:[CO]|(?i:\w*(?:sort|order)\w*|by|dir|direction|asc|desc))(?:=|$)")  # parameters
_QUERY = re.compile(r"\]\(([^\s()?]*+)\?[^\s()]*+")


def unsorted_digest(url: str, title: str, markdown: str) -> bytes:
    """Equal for such copies. Their URLs differ only in the order, and a table's head may link to any order."""
    path, _, query = url.partition("?")
    rest = [pair for pair in re.split("[&;]", query) if pair and not _SORTS.match(pair)]
    listing = title.startswith("Index of /")  # a server's list of files, which may be preformatted text
    digest = blake2b(f"{path}\n{rest}\n{title}".encode(errors="replace"), digest_size=16)
    for start, group in groupby(markdown.splitlines(), lambda line: "| " if listing else line[:2]):
        lines = list(group)
        if start == "| ":
            head = len(lines) if listing else 1
            lines[:head] = (_QUERY.sub(lambda link: "](" if link[1] == path else link[0], row) for row in lines[:head])
        digest.update("\n".join(["", *(sorted(lines) if start in ("| ", "- ") else lines)]).encode(errors="replace"))
    return digest.digest()
