"""WARC 1.1, with a CDXJ index beside it."""

import hashlib
import re
import time
import uuid
from base64 import b32encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import msgspec
from zlib_ng import zlib_ng as zlib

from ringcrawl.node import __version__
from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.times import iso
from ringcrawl.node.export.capture import capture
from ringcrawl.node.export.cdxj import CdxjIndex
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.target import Target
from ringcrawl.protocol.records import Body, Flag, Loaded, Result

SOFTWARE = f"ringcrawl/{__version__}"
_SPECIFICATION = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"
_MEDIA_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)", re.ASCII)
_decode_loaded = msgspec.msgpack.Decoder(list[Loaded]).decode


class Archive:
    """Passes records to `put`, each as a gzip member of its own if the name ends in .gz, and notes them in `index`."""

    def __init__(self, put: Callable[[bytes], object], name: str, index: CdxjIndex | None) -> None:
        self._put, self._name, self._index = put, name, index
        self._offset = 0
        self._info = _new_id()

    def fill(self, export: Export) -> Iterator[Found]:
        """Write the chosen responses, each with those that its scripts got, and yield each."""
        facts = {
            "software": SOFTWARE,
            "format": "WARC File Format 1.1",
            "conformsTo": _SPECIFICATION,
            "robots": "obey",
            "http-header-user-agent": export.pages.info.settings["user_agent"],
        }
        fields = {"WARC-Record-ID": self._info, "WARC-Date": now(), "Content-Type": "application/warc-fields"}
        if self._name and self._name.isprintable():
            fields["WARC-Filename"] = self._name
        self._record("warcinfo", fields, _lines(facts))
        for found in export.captures():
            if (result := found.page.result) and found.body and not result.flags & Flag.SKIPPED:
                self._exchange(found.page.url, found.page.post, result, found.body)
                for each in _decode_loaded(found.body.loaded) if found.body.loaded else ():
                    self._exchange(each.url, b"", each.result, each.body, loaded=True)
                yield found

    def _exchange(self, url: str, post: bytes, result: Result, body: Body, loaded: bool = False) -> None:
        head, payload, truncated = capture(result, body)
        date, response, digest, start = iso(result.fetched_at), _new_id(), _digest(payload), self._offset
        shared = {"WARC-Target-URI": url, "WARC-Date": date, "WARC-Warcinfo-ID": self._info}
        fields = {"WARC-Record-ID": response, **shared, "WARC-Payload-Digest": digest}
        fields |= {"WARC-Truncated": truncated} if truncated else {}
        self._record("response", fields | {"Content-Type": "application/http; msgtype=response"}, head + payload)
        if self._index:
            mime = match[1].lower() if (match := _MEDIA_TYPE.match(result.content_type)) else "unk"
            facts = {"mime": mime, "status": str(result.status), "digest": digest}
            place = {"length": str(self._offset - start), "offset": str(start), "filename": self._name}
            self._index.add(url, post, date, facts | place, loaded)
        if body.request:
            fields = {"WARC-Record-ID": _new_id(), **shared, "WARC-Concurrent-To": response}
            sent = body.request.partition(b"\r\n\r\n")[2]
            fields |= {"WARC-Payload-Digest": _digest(sent), "Content-Type": "application/http; msgtype=request"}
            self._record("request", fields, body.request)

    def _record(self, kind: str, fields: dict[str, str], block: bytes) -> None:
        fields = {"WARC-Type": kind, **fields, "WARC-Block-Digest": _digest(block), "Content-Length": str(len(block))}
        record = b"".join((b"WARC/1.1\r\n", _lines(fields), b"\r\n", block, b"\r\n\r\n"))
        if self._name.lower().endswith(".gz"):
            record = zlib.compress(record, wbits=16 + zlib.MAX_WBITS)
        self._put(record)
        self._offset += len(record)


def now() -> str:
    return iso(time.time_ns() // 10**6)


def _new_id() -> str:
    return f"<{uuid.uuid4().urn}>"


def _digest(data: bytes) -> str:
    return "sha1:" + b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()


def _lines(fields: dict[str, str]) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()


def _index_target(target: Target) -> Target | None:
    """A pipe or a device gets no index."""
    path = target.path
    if path is None or str(path.parent) in ("/dev", "/dev/fd"):
        return None
    return Target(f"{path}.cdxj") if path.is_file() or not path.exists() else None


def check(_: Options, target: Target) -> None:
    target.check()
    if beside := _index_target(target):
        beside.check()


def write(export: Export, target: Target) -> int:
    beside = _index_target(target)
    with ExitStack() as stack:
        index = stack.enter_context(closing(CdxjIndex())) if beside else None
        # Both are whole before either takes its name.
        listing = stack.enter_context(beside.stream()) if beside else None
        file = stack.enter_context(target.stream())
        count = sum(1 for _ in Archive(file.write, target.path.name if target.path else "", index).fill(export))
        if index and listing:
            listing.writelines(index.lines())
            listing.flush()
    return count
