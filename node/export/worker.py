"""A process that derives the details of pages. `ringcrawl.node.parse.worker` holds it to its limits."""

import os
from typing import Any

import msgspec

from ringcrawl.node.common.compression import GZIP_MAGIC, inflate
from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.node.export.fingerprint import fingerprint
from ringcrawl.node.export.job import Derived, DeriveJob, Wording
from ringcrawl.node.parse.derive.details import PageDetails, needs_extra
from ringcrawl.node.parse.sniff import FEED, HEAD, SITEMAP, SITEMAP_INDEX, sniff
from ringcrawl.node.parse.worker import main
from ringcrawl.node.store.response import StoredResponse


def work(job: DeriveJob) -> Derived:
    try:
        return _derive(job)
    except MemoryError:
        raise
    except Exception as error:
        return Derived.failed(f"{error!a:.200}")


def _derive(job: DeriveJob) -> Derived:
    content = msgspec.json.decode(unpack(job.content), type=Wording)
    response = StoredResponse(job.body, job.content_type, job.url)
    html = response.text(job.limit) if job.kind == "html" else None
    listing = job.kind == "xml" and _is_listing(response.decoded(job.limit))
    compare = job.compare and not listing
    wanted = {*job.wanted, *(("main_words", "canonical") if compare else ())}
    page = PageDetails(job.url, html, content.text, response.headers, needs_extra(wanted))
    page.selector, page.with_anchors = job.selector, bool(job.chunk_size)
    details: dict[str, Any] = page.derive(wanted, job.selectors)
    asked = {name: value for name, value in details.items() if name in job.wanted or name == "fields"}
    derived = Derived(error=details.get("error"), listing=listing, unmatched=page.is_unmatched)
    if job.no_link_targets and (markdown := asked.get("markdown")):
        from ringcrawl.node.parse.derive.blocks import without_targets

        asked["markdown"] = without_targets(markdown)
        if compare:
            asked["linked markdown"] = markdown
    if job.chunk_size and not listing:
        derived.chunks = pack(msgspec.json.encode(page.chunks(asked["markdown"], content.title, job.chunk_size)))
    derived.details = pack(msgspec.json.encode(asked))
    if compare:
        shown = content.text or ""
        derived.canonical = details.get("canonical")
        derived.fingerprint = fingerprint(details.get("main_words") or shown, content.title or "", shown, html or "")
    return derived


def _is_listing(body: bytes) -> bool:
    start = inflate(body, "gzip", HEAD)[0] if body.startswith(GZIP_MAGIC) else body
    return sniff("application/xml", start, sitemap=False) in (FEED, SITEMAP, SITEMAP_INDEX)


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each of NumPy's threads would count against the memory limit
    main(DeriveJob, work)
