"""WACZ 1.1.1: a ZIP file of a WARC, its index, a list of pages and a manifest."""

import hashlib
import struct
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.times import iso
from ringcrawl.node.export.cdxj import CdxjIndex
from ringcrawl.node.export.record import content
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.target import Target
from ringcrawl.node.export.warc import SOFTWARE, Archive, now

_WARC = "data.warc.gz"
_INDEX = "indexes/index.cdx"  # pywb overlooks one named .cdxj
_MANIFEST = "datapackage.json"


def check(_: Options, target: Target) -> None:
    target.check(seekable=True)


def write(export: Export, target: Target) -> int:
    resources: list[dict[str, object]] = []
    count = 0
    with (
        target.file() as draft,
        ZipFile(draft, "w", ZIP_DEFLATED) as package,
        closing(CdxjIndex()) as index,
        tempfile.TemporaryFile(dir=draft.parent) as pages,
    ):
        pages.write(_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}))
        # Readers seek into the WARC, so the ZIP file must not compress it.
        with _resource(package, f"archive/{_WARC}", ZIP_STORED, resources) as put:
            for found in Archive(put, _WARC, index).fill(export):
                count += 1
                pages.write(_page(found))
        pages.seek(0)
        for path, lines in ((_INDEX, index.lines()), ("pages/pages.jsonl", pages)):
            with _resource(package, path, ZIP_DEFLATED, resources) as put:
                for line in lines:
                    put(line)
        about = {"profile": "data-package", "wacz_version": "1.1.1", "created": now(), "software": SOFTWARE}
        manifest = _line(about | {"resources": resources})
        digest = _line({"path": _MANIFEST, "hash": f"sha256:{hashlib.sha256(manifest).hexdigest()}"})
        for path, data in ((_MANIFEST, manifest), ("datapackage-digest.json", digest)):
            with _resource(package, path, ZIP_DEFLATED, []) as put:
                put(data)
    return count


def _page(found: Found) -> bytes:
    """Its line among the places at which to start reading, which are the HTML pages and the seeds."""
    page, result = found.page, found.page.result
    if page.post or not (result and result.status // 100 == 2 and (result.kind == "html" or page.depth == 0)):
        return b""
    name = hashlib.sha256(f"{result.fetched_at} {page.key}".encode()).hexdigest()[:32]
    return _line({"id": name, "url": page.key, "ts": iso(result.fetched_at), "title": content(found).title or page.key})


def _line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def _entry(path: str, compression: int) -> ZipInfo:
    entry = ZipInfo(path, time.localtime()[:6])
    entry.compress_type, entry.external_attr = compression, 0o100644 << 16
    return entry


def _padding(entry: ZipInfo) -> bytes:
    """Makes its extra fields as long in the directory as in its header, since ReplayWeb.page goes by the former.

    The header is written before the size is known, so it always has a ZIP64 field. The directory gets one only if the
    size or the offset needs it. A large member far into the file needs a longer one, and the viewer copes with that.
    """
    if max(entry.file_size, entry.compress_size) > zipfile.ZIP64_LIMIT:
        return b""
    size = 4 if entry.header_offset > zipfile.ZIP64_LIMIT else 16
    return struct.pack(f"<HHHH{size - 4}x", 0xA220, size, 0xA028, 0)  # the "growth hint" of APPNOTE.TXT


@contextmanager
def _resource(
    package: ZipFile, path: str, compression: int, resources: list[dict[str, object]]
) -> Iterator[Callable[[bytes], None]]:
    """A function that writes to a new file in the package. The file is then listed in `resources`."""
    entry, digest = _entry(path, compression), hashlib.sha256()
    with package.open(entry, "w", force_zip64=True) as file:

        def put(data: bytes) -> None:
            digest.update(data)
            file.write(data)

        yield put
    entry.extra = _padding(entry)
    name = path.rpartition("/")[2]
    resources.append({"name": name, "path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": entry.file_size})
