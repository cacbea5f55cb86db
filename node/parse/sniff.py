"""What a body really is. As in browsers, the bytes decide when the header says nothing useful."""

import re

from node.parse.xml import root_name

HEAD = 8192  # bytes that are looked at
BINARY = "application/octet-stream"
SITEMAP = "application/sitemap+xml"
SITEMAP_INDEX = "application/sitemap-index+xml"
FEED = "application/rss+xml"

_LISTS = {"urlset": SITEMAP, "sitemapindex": SITEMAP_INDEX, "rss": FEED, "feed": FEED}
_UNKNOWN = {"unknown/unknown", "application/unknown", "*/*", BINARY, "binary/octet-stream"}
_TEXT = {"application/json", "application/javascript", "application/x-ndjson"}
_DECLARED = re.compile(r"\s*([\w.+*-]+/[\w.+*-]+)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(r"<(?:!doctype html|!--|[a-z][a-z0-9]*[\s/>])", re.IGNORECASE)


def sniff(content_type: str, body: bytes, sitemap: bool) -> str:
    """The media type to read `body` as. Sitemaps and feeds are known by their root, under any declared type."""
    match = _DECLARED.match(content_type)
    declared = match[1].lower() if match else BINARY
    is_xml = declared.endswith(("/xml", "+xml")) and not declared.startswith("image/")
    head = _head(body).lstrip()
    root = root_name(head) if head.startswith("<") or is_xml or sitemap else ""
    if root in _LISTS:
        return _LISTS[root]
    if root == "rdf" and ("purl.org/rss/" in head or "<channel" in head):
        return FEED
    if declared in _UNKNOWN or (sitemap and not root):
        return "text/html" if root == "html" else _guess(head)
    if declared in ("text/html", "application/xhtml+xml"):
        return "text/html"
    if is_xml:
        return "text/html" if root == "html" else "application/xml"
    if declared == "text/css":
        return declared
    if declared.startswith("text/") or declared.endswith("+json") or declared in _TEXT:
        # Some servers call every file of a type that they do not know text/plain.
        mislabelled = declared == "text/plain" and "utf-16" not in content_type.lower() and _is_binary(head)
        return BINARY if mislabelled else "text/plain"
    return declared


def kind_of(media_type: str) -> str:
    """Which of `KINDS` a sniffed type belongs to."""
    if media_type.endswith("xml") and not media_type.startswith("image/"):
        return "xml"
    if media_type == "text/css":
        return "style"
    major = media_type.partition("/")[0]
    return "html" if media_type == "text/html" else major if major in ("text", "image", "audio", "video") else "other"


def possible_kinds(url: str, content_type: str, start: bytes) -> set[str]:
    """What a body that starts with these bytes may turn out to be."""
    return {kind_of(sniff(content_type, start, sitemap=False))}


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
