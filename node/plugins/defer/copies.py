"""Whether a page with a query only shows again what a stored page shows."""

from ringcrawl.node.parse.job import unpack_content
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Page, Result


def is_copy(store: Store, page: Page, result: Result, content: bytes) -> bool:
    """Of the page that links to it, or of its own URL without the query. The order of its words does not count."""
    path = page.url.partition("?")[0]
    for url in {page.referrer, path} - {page.url}:
        entry = store.get(page.host_id, url)
        if not (entry and isinstance(entry.record, Page) and (original := entry.record.result)):
            continue
        if result.kind != "html":
            if result.checksum and result.checksum == original.checksum:
                return True
        elif original.kind == "html" and (stored := store.content(entry)):
            shown = _shown(content, path)
            if shown and shown <= _shown(stored, path):
                return True
    return False


def _shown(packed: bytes, path: str) -> set[str]:
    """Its words and links. Links to more queries on the same path, as for another order, are left out."""
    content = unpack_content(packed)
    links = (link.url for link in content.links if link.url.partition("?")[0] != path)
    return {*(content.title or "").split(), *(content.text or "").split(), *links}
