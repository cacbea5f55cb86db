"""Finding a login's secrets in what a site sends back, however it has escaped them, and blanking them."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote_to_bytes

_SHORTEST = 6  # bytes; a shorter value also occurs by chance, and blanking it there would damage the response
_LAYERS = 3  # as in a URL within JSON within an attribute
# Those of HTML and XML; of JSON, JavaScript and Python; and of URLs.
_ESCAPE = re.compile(
    rb"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[A-Za-z][A-Za-z0-9]{1,31};)"
    rb"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[ -/:-@\[-`{-~]"
    rb"|%[0-9a-fA-F]{2}"
)
# An ASCII letter or digit that is escaped, which few pages have.
_NEEDLESS = re.compile(
    rb"&(?:amp;)*#(?:0*(?:4[89]|5[0-7]|6[5-9]|[78]\d|9[07-9]|1[01]\d|12[0-2])(?!\d)|[xX]0*%(code)b(?![0-9a-fA-F]))"
    rb"|\\(?:u00|x)%(code)b|%%%(code)b" % {b"code": rb"(?:3\d|[46][1-9a-fA-F]|[57][\daA])"}
)
_RUN = re.compile(rb"[A-Za-z0-9]+")


def spellings(secrets: Iterable[str]) -> list[bytes]:
    """The secrets in each encoding, the longest first. Escaped forms are left out, since `blank` undoes escapes."""
    texts = {form for text in secrets for form in (text, text.strip('"'), text.replace(" ", "+"))}
    forms = {text.encode(name, "replace") for text in texts for name in ("utf-8", "cp1252", "utf-16-le")}
    forms |= {unquote_to_bytes(text) for text in texts}
    return sorted((form for form in forms if len(form.replace(b"\0", b"")) >= _SHORTEST), key=len, reverse=True)


def blank(data: bytes, secrets: list[bytes]) -> bytes:
    """The length stays, since headers and file formats count bytes."""
    for secret in secrets:
        data = data.replace(secret, b"*" * len(secret))
    if not (any(_longest_run(secret) in data for secret in secrets) or (secrets and _NEEDLESS.search(data))):
        return data
    blanked, layers = bytearray(data), list[_Layer]()
    while len(layers) < _LAYERS and (layer := _Layer(data)).text != data:
        layers.append(layer)
        # A secret may itself hold what looks like an escape.
        data, secrets = layer.text, list({*secrets, *(_Layer(secret).text for secret in secrets)})
        for match in (match for secret in secrets for match in re.finditer(re.escape(secret), data)):
            start, end = match.span()
            for each in reversed(layers):
                start, end = each.source(start), each.source(end)
            blanked[start:end] = b"*" * (end - start)
    return bytes(blanked)


@lru_cache(maxsize=1024)
def _longest_run(secret: bytes) -> bytes:
    """The longest run of letters and digits. Escaping seldom changes those, so it serves as a quick first test."""
    return secret if 0 in secret else max(_RUN.findall(_Layer(secret).text), key=len, default=b"")


class _Layer:
    """Some data with one round of escapes undone."""

    def __init__(self, data: bytes) -> None:
        self._ends, self._shifts = [0], [0]  # where each escape ends in `text`, and how much shorter that is by then
        self.text = _ESCAPE.sub(self._undo, data)

    def _undo(self, match: re.Match[bytes]) -> bytes:
        plain = _unescaped(match[0])
        self._shifts.append(self._shifts[-1] + len(match[0]) - len(plain))
        self._ends.append(match.end() - self._shifts[-1])
        return plain

    def source(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._ends, place) - 1]


@lru_cache(maxsize=4096)
def _unescaped(escape: bytes) -> bytes:
    if escape.startswith(b"%"):
        return unquote_to_bytes(escape)
    if escape.startswith(b"&"):
        return html.unescape(escape.decode()).encode()
    if len(escape) == 2:
        return escape[1:]
    units = escape.decode("unicode_escape").encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "replace").encode()
