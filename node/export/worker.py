"""A process that derives the details of pages. `ringcrawl.node.parse.worker` holds it to its limits."""

import os
from typing import Any

import msgspec
from w3lib.encoding import html_to_unicode

from ringcrawl.node.common.compression import GZIP_MAGIC, inflate
from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.node.export.fingerprint import fingerprint
from ringcrawl.node.export.job import Derived, DeriveJob
from ringcrawl.node.fetch.head import HeadReader
from ringcrawl.node.parse.derive.details import derive
from ringcrawl.node.parse.job import Content
from ringcrawl.node.parse.sniff import FEED, HEAD, SITEMAP, SITEMAP_INDEX, sniff
from ringcrawl.node.parse.worker import main
from ringcrawl.protocol.records import Body


def work(job: DeriveJob) -> Derived:
    try:
        return _derive(job)
    except MemoryError:
        raise
    except Exception as error:
        return Derived.failed(f"{error!a:.200}")


def _derive(job: DeriveJob) -> Derived:
    content = msgspec.json.decode(unpack(job.content), type=Content)
    html = _html(job) if job.kind == "html" else None
    listing = job.kind == "xml" and _is_listing(_inflated(job.body, job.limit))
    compare = job.compare and not listing
    wanted = {*job.wanted, *(("main_text", "canonical") if compare else ())}
    details: dict[str, Any] = derive(job.url, html, content.text, wanted, job.selectors, _headers(job.body))
    asked = {name: value for name, value in details.items() if name in job.wanted or name == "fields"}
    derived = Derived(pack(msgspec.json.encode(asked)), listing=listing)
    if compare:
        shown = content.text or ""
        derived.canonical = details.get("canonical")
        derived.fingerprint = fingerprint(details.get("main_text") or shown, content.title or "", shown, html or "")
    return derived


def _inflated(body: Body, limit: int) -> bytes:
    return inflate(unpack(body.data) if body.packed else body.data, body.encoding, limit)[0]


def _html(job: DeriveJob) -> str:
    if job.body.rendered:
        return unpack(job.body.rendered).decode()
    return html_to_unicode(job.content_type, _inflated(job.body, job.limit), url=job.url)[1].replace("\0", "")


def _is_listing(body: bytes) -> bool:
    start = inflate(body, "gzip", HEAD)[0] if body.startswith(GZIP_MAGIC) else body
    return sniff("application/xml", start, sitemap=False) in (FEED, SITEMAP, SITEMAP_INDEX)


def _headers(body: Body) -> dict[str, str]:
    head, values = HeadReader().feed(body.head), dict[str, list[str]]()
    for name, value in head.headers if head else ():
        values.setdefault(name.decode("latin-1"), []).append(value.decode(errors="replace"))
    return {name: ", ".join(several) for name, several in values.items()}


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each of NumPy's threads would count against the memory limit
    main(DeriveJob, work)
