"""What a body really is. A binary format's signature beats the header; among kinds of text, the header decides."""

import re

from ringcrawl.node.common.compression import GZIP_MAGIC, inflate
from ringcrawl.node.common.kinds import KINDS, OFFICE, UNDECIDED
from ringcrawl.node.parse.signatures import (
    DOC,
    DOCX,
    FLASH,
    OLE,
    PDF,
    PPT,
    PPTX,
    XLS,
    XLSX,
    ZIP,
    office_type,
    signature,
)
from ringcrawl.node.parse.xml import root_name

HEAD = 8192  # bytes that are looked at
BINARY = "application/octet-stream"
SITEMAP = "application/sitemap+xml"
SITEMAP_INDEX = "application/sitemap-index+xml"
FEED = "application/rss+xml"
SCRIPT = "text/javascript"
SVG = "image/svg+xml"

_LISTS = {"urlset": SITEMAP, "sitemapindex": SITEMAP_INDEX, "rss": FEED, "feed": FEED}
_UNKNOWN = {"unknown/unknown", "application/unknown", "*/*", BINARY, "binary/octet-stream"}
_TEXT = {"application/json", "application/x-ndjson"}
_KINDS = {"text/html": "html", "text/css": "style", SCRIPT: "script", PDF: "pdf", FLASH: "flash"}
_WORDS = {
    **dict.fromkeys(("msword", "ms-word", "wordprocessingml", "opendocument.text", "/rtf"), "word"),
    **dict.fromkeys(("excel", "spreadsheet"), "excel"),
    **dict.fromkeys(("powerpoint", "presentation"), "powerpoint"),
    "font": "font",
    "x-pdf": "pdf",
}
_PLAYLISTS = ("mpegurl", "x-scpls", "x-ms-asx")
_OFFICE_ENDINGS = {"doc": DOC, "docx": DOCX, "xls": XLS, "xlsx": XLSX, "ppt": PPT, "pps": PPT, "pptx": PPTX}
_TEXT_ENDINGS = {"js": SCRIPT, "mjs": SCRIPT, "css": "text/css"}
_SEPARATOR = re.compile(r"[,;\t]")
_DECLARED = re.compile(r"\s*([\w.+*-]+/[\w.+*-]+)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(r"<(?:!doctype html|!--|[a-z][a-z0-9]*[\s/>])", re.IGNORECASE)


def sniff(content_type: str, body: bytes, sitemap: bool, url: str = "") -> str:
    """The media type to read `body` as. Sitemaps and feeds are known by their root, under any declared type."""
    declared = declared_type(content_type)
    if not body.startswith(b"<") and (signed := signature(body)):
        return _refined(signed, declared, body, url)
    is_xml = declared.endswith(("/xml", "+xml")) and not declared.startswith("image/")
    head = _head(body).lstrip()
    root = root_name(head) if head.startswith("<") or is_xml or sitemap else ""
    if root in _LISTS:
        return _LISTS[root]
    if root == "rdf" and ("purl.org/rss/" in head or "<channel" in head):
        return FEED
    if declared in ("text/html", "application/xhtml+xml") and (root or not sitemap):
        return "text/html"
    if root == "svg" and head.startswith("<") and kind_of(declared) not in ("text", "script", "style"):
        return SVG
    if (declared in _UNKNOWN or declared == PDF) and b"%PDF-1." in body[:1024] and b" obj" in body[:2048]:
        return PDF  # behind a script's stray output
    if declared in _UNKNOWN or (sitemap and not root):
        guess = "text/html" if root == "html" else _guess(head)
        return _TEXT_ENDINGS.get(_ending(url), guess) if guess == "text/plain" and not sitemap else guess
    if is_xml:
        return "text/html" if root == "html" else "application/xml"
    if declared == "text/css":
        return declared
    if declared.endswith(("javascript", "ecmascript")):
        return SCRIPT
    if declared.startswith("text/") or declared.endswith("+json") or declared in _TEXT:
        # Some servers call every file of a type that they do not know text/plain.
        mislabelled = declared == "text/plain" and "utf-16" not in content_type.lower() and _is_binary(head)
        return BINARY if mislabelled else "text/plain"
    # An error page keeps the header of the file that was asked for, and Windows calls CSV files Excel's.
    guess = "text/html" if root == "html" else _guess(head)
    if guess in ("text/html", "application/xml") and not _is_binary(head) and declared != SVG:
        return guess
    return guess if declared == XLS and guess == "text/plain" and _SEPARATOR.search(head) else declared


def kind_of(media_type: str) -> str:
    """Which of `KINDS` a sniffed type belongs to."""
    if kind := _KINDS.get(media_type):
        return kind
    major = media_type.partition("/")[0]
    if media_type.endswith(("/xml", "+xml")) and major != "image":
        return "xml"
    if major in ("text", "image", "audio", "video", "font"):
        return "other" if media_type.endswith(_PLAYLISTS) else major
    return next((kind for word, kind in _WORDS.items() if word in media_type), "other")


def possible_kinds(url: str, content_type: str, start: bytes) -> set[str]:
    """What a body that starts with these bytes may turn out to be."""
    if not start:  # some compression gives nothing until a large block is complete
        return set(KINDS)
    if holds_a_list(start):
        return {"xml"}
    found = sniff(content_type, start, False, url)
    return {UNDECIDED if found in (ZIP, OLE) and not office_type(found, start) else kind_of(found)}


def holds_a_list(body: bytes) -> bool:
    """Whether it is a gzipped sitemap or feed."""
    return body.startswith(GZIP_MAGIC) and sniff("", inflate(body, "gzip", HEAD)[0], False) in _LISTS.values()


def declared_type(content_type: str) -> str:
    match = _DECLARED.match(content_type)
    return match[1].lower() if match else BINARY


def _ending(url: str) -> str:
    return url.partition("?")[0].rpartition(".")[2].lower()


def _refined(signed: str, declared: str, body: bytes, url: str) -> str:
    """Where a container does not tell what it holds, the header and the name may."""
    if signed in (ZIP, OLE):
        if found := office_type(signed, body):
            return found
        hints = (declared, _OFFICE_ENDINGS.get(_ending(url), BINARY))
        named = {kind_of(hint): hint for hint in hints if kind_of(hint) in OFFICE}
        return named.popitem()[1] if len(named) == 1 else signed
    if signed in ("video/mp4", "video/x-ms-asf", "video/x-realmedia") and declared.startswith("audio/"):
        return declared
    return signed


def _guess(head: str) -> str:
    if _HTML_START.match(head):
        return "text/html"
    if head.startswith("<?xml"):
        return "application/xml"
    return BINARY if not head or _is_binary(head) else "text/plain"


def _is_binary(head: str) -> bool:
    return head.startswith(("%PDF-", "%!PS", "GIF87a", "GIF89a")) or bool(_CONTROLS.search(head, 0, 1445))


def _head(body: bytes) -> str:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body[:HEAD].decode("utf-16", "replace")
    return body[:HEAD].removeprefix(b"\xef\xbb\xbf").decode("latin-1")
