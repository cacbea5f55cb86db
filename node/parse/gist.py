"""What a revisit compares."""

from hashlib import blake2b

from node.packing import pack
from node.parse.page import Page
from node.parse.sniff import FEED, SITEMAP, SITEMAP_INDEX


def annotate(page: Page, _: object) -> None:
    text = (page.text or "\n".join(link.url for link in page.links)).encode(errors="replace")
    gist = int.from_bytes(blake2b(text or page.document.body, digest_size=7).digest())
    page.marks |= {"gist": gist, "main": pack(text), "hub": page.media_type in (FEED, SITEMAP, SITEMAP_INDEX)}
