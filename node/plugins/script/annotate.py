"""In a parser's process: calls the script's `parse`, and notes what it yields."""

import os
import signal
import sys
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from contextlib import redirect_stdout
from dataclasses import is_dataclass
from functools import cache, cached_property
from typing import Any

import msgspec

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import PROSE
from ringcrawl.node.common.packing import pack
from ringcrawl.node.common.request import Request, stored
from ringcrawl.node.common.times import iso
from ringcrawl.node.parse.job import Content
from ringcrawl.node.parse.page import Page
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.plugins.script.loading import describe, load
from ringcrawl.node.plugins.script.output import FAILED, ITEMS, META, SCRIPT, Call, Output
from ringcrawl.node.store.response import joined_headers
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import Flag

_SECONDS = 60  # for one page, waiting included; the worker's own limit counts only CPU time
_MOST_BYTES = 32 * 2**20  # of one page's items and requests
_DEEPEST = 200  # so that whoever reads an item stays within Python's limit on recursion
_decode_meta = msgspec.json.Decoder(dict[str, Any]).decode
_RECORD = 200  # bytes that a request takes besides its own


class _LivePage(Page):
    def __init__(self, reading: Reading, call: Call) -> None:
        self._reading, self._call, document = reading, call, reading.document
        self.url, self.state, self.depth, self.referrer = document.url, "fetched", call.depth, call.referrer or None
        self.status, self.content_type, self.type = document.status, document.content_type, reading.type or None
        self.redirect, self.post = None, call.post
        self.noindex, self.error = "noindex" in reading.rules, reading.failure.message or None

    @cached_property
    def fetched_at(self) -> str:  # type: ignore[override]
        return iso(self._reading.document.fetched_at)

    @cached_property
    def headers(self) -> dict[str, str]:
        return joined_headers(self._reading.document.head)

    @property
    def body(self) -> bytes:
        return self._reading.body

    @property
    def html(self) -> str | None:
        return self._reading.markup

    @cached_property
    def meta(self) -> dict[str, Any]:
        return _decode_meta(self._call.meta or b"{}")

    @cached_property
    def _content(self) -> Content:
        """With copies of what the script could otherwise change in the record."""
        reading = self._reading
        links, requisites = ([*map(msgspec.structs.replace, each)] for each in (reading.links, reading.requisites))
        return Content(reading.title, reading.text, links, requisites, dict(reading.file))

    @property
    def _is_prose(self) -> bool:
        return self.type in PROSE


class _Overdue(BaseException):
    """Not an Exception, which the script might catch."""


def annotate(reading: Reading, argument: object) -> None:
    call = msgspec.convert(argument, Call)
    page, output = _LivePage(reading, call), Output(error=call.failure)
    items: list[bytes] = []
    if not (call.failure or reading.reason or reading.flags & Flag.LOGIN_FORM):
        _prepare()
        process = os.getpid()
        signal.alarm(_SECONDS)
        try:
            with redirect_stdout(sys.stderr):
                if parse := _parse_of(call, output):
                    _gather(parse(page), items, output)
        except BaseException as error:
            items, output.error = [], describe(error, call.source)
        finally:
            signal.alarm(0)
            if os.getpid() != process:  # the script has forked, and a second answer would pass for the next page's
                os._exit(0)
    if output.error:
        earlier, reading.slots[FAILED] = reading.failure, 1
        message = "; ".join(filter(None, (earlier.message, output.error)))
        reading.failure = Failure(message, earlier.code or ErrorCode.SCRIPT, earlier.detail)
    if "meta" in vars(page):
        output.meta, reading.slots[META] = call.meta, call.generation
    output.items = pack(b"[%b]" % b",".join(items)) if items else b""
    reading.annotations[SCRIPT] = msgspec.msgpack.encode(output)
    reading.slots |= {SCRIPT: call.source.digest, ITEMS: len(items)}


def _parse_of(call: Call, output: Output) -> Callable[[Page], object] | None:
    try:
        if parse := load(call.source).parse:
            return parse
        output.error = f"{call.source.path} defines no parse(page)"
    except RingcrawlError as error:
        output.error = str(error)
    output.unfit = True
    return None


@cache
def _prepare() -> None:
    def overdue(*_: object) -> None:
        raise _Overdue(f"parse took more than {_SECONDS} s")

    signal.signal(signal.SIGALRM, overdue)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each of NumPy's threads would count against the memory limit


def _gather(results: object, items: list[bytes], output: Output) -> None:
    size = 0
    if not isinstance(results, Iterable) or isinstance(results, Mapping | str | bytes):
        results = [results]
    iterator = iter(results)
    for result in iterator:
        try:
            if isinstance(result, Request):
                output.requests.append(request := stored(result))
                size += _RECORD + sum(map(len, request))
            elif result is not None:
                items.append(item := _encoded(result))
                size += len(item)
            if size > _MOST_BYTES:
                raise RingcrawlError(f"one page's items and requests may take at most {_MOST_BYTES // 2**20} MiB")
        except RingcrawlError as error:
            if throw := getattr(iterator, "throw", None):
                throw(error)  # at the `yield`, so that the message has its line
            raise


def _encoded(item: object) -> bytes:
    if not (isinstance(item, Mapping | msgspec.Struct) or is_dataclass(item) or hasattr(item, "model_dump")):
        raise RingcrawlError(f"parse gives dicts and Requests, not a {type(item).__name__}")
    try:
        data = _encoder.encode(item)
    except (TypeError, ValueError) as error:
        raise RingcrawlError(f"an item cannot be kept: {error}") from None
    if data.count(b"[") + data.count(b"{") > _DEEPEST and _depth(msgspec.json.decode(data)) > _DEEPEST:
        raise RingcrawlError(f"an item may nest at most {_DEEPEST} deep")
    return data


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while nested := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [part for each in nested for part in (each.values() if isinstance(each, dict) else each)]
    return depth


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if dump := getattr(value, "model_dump", None):  # pydantic's
        return dump(mode="json")
    for kind in (str, int, float):  # subclasses, such as lxml's strings and NumPy's floats
        if isinstance(value, kind):
            return kind(value)
    if plain := getattr(value, "tolist", None):  # NumPy's arrays and other numbers
        return plain()
    if isinstance(value, Iterator | KeysView | ItemsView | ValuesView):
        return list(value)
    hint = "; call .get() or .getall() on it" if hasattr(value, "getall") else ", which is no JSON value"
    raise TypeError(f"it holds a {type(value).__name__}{hint}")


_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")
