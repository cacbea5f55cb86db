"""A file's name from a URL alone, such that no two URLs share one on any common file system.

A part of the URL that is safe everywhere stands as it is. Any other is made safe, and followed by "~" and its hash.
"""

import re
import unicodedata
from base64 import b32encode
from hashlib import blake2b
from urllib.parse import quote, unquote

from ringcrawl.node.common.urls import hostname, origin, port, target

_PART = 80  # bytes, without a hash
_PATH = 200  # bytes, which leaves room for the corpus's own folder within the 260 characters of a Windows path
# No case and no second Unicode spelling; no dot or hyphen in front, and no dot at the end.
_PLAIN = re.compile(r"(?![.-])[a-z0-9._\u4e00-\u9fff-]+(?<!\.)")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_UNSAFE = re.compile(r"[^\w.=-]+")


def file_name(url: str, suffix: str) -> str:
    """Relative, with "/" between its parts."""
    path, question, query = target(url).partition("?")
    *folders, last = path.split("/")[1:]
    parts = [_origin_folder(url), *(_part(folder, not folder.endswith(suffix)) for folder in folders)]
    stem = (last or "index") + question + query
    name = _hashed(stem, last + question + query) if question or last == "index" else _part(stem)
    if len("/".join((*parts, name + suffix)).encode()) > _PATH:
        name, room = _hashed(stem, url), _PATH
        room -= len((name + suffix).encode())
        parts = [part for part in parts if (room := room - len(part.encode()) - 1) >= 0] or parts[:1]
    return "/".join((*parts, name + suffix))


def _origin_folder(url: str) -> str:
    host, secure = hostname(url), url.startswith("https:")
    name = host + ("" if port(url) == (443 if secure else 80) else f"_{port(url)}") + ("" if secure else "_http")
    return _hashed(name, origin(url)) if "_" in host else _part(name)


def _part(text: str, may_stand: bool = True) -> str:
    plain = unquote(text)
    safe = _PLAIN.fullmatch(plain) and not _DEVICE.match(plain) and len(plain.encode()) <= _PART
    return plain if may_stand and safe and quote(plain) == text else _hashed(text, text)


def _hashed(text: str, identity: str) -> str:
    readable = _UNSAFE.sub("_", unicodedata.normalize("NFKC", unquote(text))).lstrip(".-")
    readable = readable.encode()[: _PART - 16].decode(errors="ignore")
    guard = "_" if not readable or _DEVICE.match(readable) else ""
    return f"{guard}{readable}~{b32encode(blake2b(identity.encode(), digest_size=8).digest())[:12].decode().lower()}"
