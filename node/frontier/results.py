"""From a response to the result and body that are stored."""

import re
from http import HTTPStatus
from typing import NamedTuple

import can_ada

from node.fetch.response import Response, Trouble
from node.packing import pack
from node.parse.job import Parsed
from node.urls import normalise, origin
from protocol.records import MAX_URL, Body, Outcome, Page, Result

REDIRECTS = (301, 302, 303, 307, 308)
_PASSING = (408, 425, 429, 500, *range(502, 505), *range(506, 600))
_CUT = re.compile(r"larger than max_size \(([\d,]+) bytes\)")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Answer(NamedTuple):
    response: Response
    parsed: Parsed | None  # of a page
    at: float  # when the response ended, on the monotonic clock
    wall: float  # and in seconds since 1970
    rendered: bytes = b""  # the page as a browser built it
    before: bytes = b""  # the marks of the stored page, read anew because it was fetched without its gist


def is_page(response: Response) -> bool:
    return response.status is not None and 200 <= response.status <= 300


def redirect_of(response: Response, url: str) -> str:
    """The normalised target of a redirect; or, if that is no HTTP URL, what was written."""
    if response.status in REDIRECTS and (location := response.location):
        target = normalise(location, url) or location.removeprefix("http:").removeprefix("https:") or "?"
        return target[: MAX_URL + 1]
    return ""


def respelling(response: Response, url: str) -> str:
    """The target as the server spells it, if it redirects a normalised URL to another spelling of itself."""
    if redirect_of(response, url) != url:
        return ""
    href = (can_ada.parse(url) + (response.location or "")).href.partition("#")[0]
    spelling = origin(url) + href[href.index("/", 8) :]
    return spelling if spelling != url and len(spelling) <= MAX_URL else ""


def cut_at(result: Result | None) -> int:
    """The max_size that cut the page short, or 0."""
    match = _CUT.search(result.error) if result and result.error else None
    return int(match[1].replace(",", "")) if match else 0


def complaint(response: Response) -> str:
    if response.status is None or is_page(response):
        return response.error or ""
    return f"HTTP {response.status} {_PHRASES.get(response.status, '')}".rstrip()


def serial_after(page: Page) -> int:
    return page.result.serial + 1 if page.result else 0


def judge(page: Page, answer: Answer, node: str) -> Result:
    response, parsed = answer.response, answer.parsed
    status, error, redirect = response.status, complaint(response), redirect_of(response, page.key)
    if status is None:
        outcome = Outcome.ADDRESS if response.trouble is Trouble.REFUSED else Outcome.FAILED
        return Result(outcome, False, serial_after(page), node=node, error=error)
    if redirect:
        outcome, final = Outcome.FETCHED, True
        error = "" if redirect.startswith(("http://", "https://")) else "the redirect's target is no HTTP URL"
        error = error if len(redirect) <= MAX_URL else f"the redirect's target has more than {MAX_URL} characters"
        error = "it redirects to itself" if redirect == page.key else error
    elif is_page(response):
        outcome, final = Outcome.FETCHED, response.trouble in (None, Trouble.TOO_LARGE, Trouble.SKIPPED)
        error = error or (parsed and parsed.error) or ""
    else:
        outcome, final = Outcome.DEAD if status in (404, 410) else Outcome.FAILED, status not in _PASSING
    return Result(
        outcome,
        final,
        serial_after(page),
        max(0, int(answer.wall * 1000)),
        node,
        status,
        (response.header("content-type") or "")[:500],
        redirect,
        error,
        bool(parsed and parsed.noindex),
        *(
            (parsed.checksum, parsed.kind, parsed.notes, parsed.sketch, 0.0, parsed.score, parsed.language)
            if parsed
            else ()
        ),
    )


def encoding_of(response: Response) -> str:
    return ", ".join(response.all("content-encoding"))


def body_of(response: Response, parsed: Parsed | None, rendered: bytes = b"") -> Body | None:
    if response.status is None:
        return None
    encoding = encoding_of(response)
    data = response.body if encoding else pack(response.body)
    content, leads, marks = (parsed.content, parsed.leads, parsed.marks) if parsed else (b"", b"", b"")
    return Body(
        response.head,
        data,
        not encoding,
        encoding,
        content,
        leads,
        response.request,
        rendered and pack(rendered),
        marks,
    )
