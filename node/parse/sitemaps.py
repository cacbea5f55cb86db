"""XML sitemaps and their indexes."""

from node.parse.leads import Lead
from node.parse.page import Page
from node.parse.xml import build_xml, child_text


def read_sitemap(page: Page, body: bytes) -> None:
    _read(page, body, "url", Lead.LISTED)


def read_sitemap_index(page: Page, body: bytes) -> None:
    _read(page, body, "sitemap", Lead.SITEMAP)


def _read(page: Page, body: bytes, entry_name: str, kind: Lead) -> None:
    page.kind = kind
    for entry in build_xml(page.decode(body)).iter("{*}" + entry_name):
        if location := child_text(entry, "loc"):
            page.add_link(location)
        elif (bare := (entry.text or "").strip()).startswith(("http://", "https://")):
            page.add_link(bare)
