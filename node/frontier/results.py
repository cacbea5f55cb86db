"""From a response to the result and body that are stored."""

from http import HTTPStatus

import can_ada

from ringcrawl.node.common.packing import pack
from ringcrawl.node.common.urls import normalise, origin
from ringcrawl.node.fetch.response import GATEWAY, Response
from ringcrawl.node.frontier.domain_cookies import is_bounce
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.job import Parsed
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import MAX_URL, Body, Outcome, Page, Result

REDIRECTS = (301, 302, 303, 307, 308)
_TRANSIENT = (408, 425, 429, 500, *range(502, 505), *range(506, 600))
_NOT_READ = Parsed(b"", b"", noindex=False, checksum=0, error=None)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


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
    return result.detail if result and result.code == ErrorCode.TOO_LARGE else 0


def failure_of(response: Response) -> Failure:
    if response.status is not None and not is_page(response):
        message = f"HTTP {response.status} {_PHRASES.get(response.status, '')}".rstrip()
        message += f", through {response.proxy}" if response.proxy and response.status in GATEWAY else ""
        return Failure(message, ErrorCode.STATUS, response.status)
    return Failure(response.error, response.code, response.detail) if response.error and response.code else Failure()


def serial_after(page: Page) -> int:
    return page.result.serial + 1 if page.result else 0


def unanswered(page: Page, outcome: Outcome, failure: Failure, node: str, reason: int = 0) -> Result:
    error, code, detail = failure
    return Result(outcome, False, serial_after(page), node=node, error=error, code=code, detail=detail, reason=reason)


def _redirect_failure(url: str, target: str) -> Failure:
    if target == url:
        return Failure("it redirects to itself", ErrorCode.REDIRECT)
    if len(target) > MAX_URL:
        return Failure(f"the redirect's target has more than {MAX_URL} characters", ErrorCode.REDIRECT)
    if not target.startswith(("http://", "https://")):
        return Failure("the redirect's target is no HTTP URL", ErrorCode.REDIRECT)
    return Failure()


def judge(page: Page, answer: Answer, node: str) -> Result:
    response, parsed = answer.response, answer.parsed
    status, failure, redirect = response.status, failure_of(response), redirect_of(response, page.url)
    if status is None:
        outcome = Outcome.ADDRESS if response.code is ErrorCode.ADDRESS else Outcome.FAILED
        return unanswered(page, outcome, failure, node)
    if redirect:
        outcome, final, failure = (
            Outcome.FETCHED,
            True,
            _redirect_failure(page.url if status in (307, 308) else page.key, redirect),
        )
    elif is_page(response):
        outcome, final = Outcome.FETCHED, response.code in (None, ErrorCode.TOO_LARGE, ErrorCode.SKIPPED)
        failure = failure or (parsed.failure if parsed else Failure())
    else:
        outcome, final = Outcome.DEAD if status in (404, 410) else Outcome.FAILED, status not in _TRANSIENT
    read = parsed or _NOT_READ
    return Result(
        outcome,
        final,
        serial_after(page),
        fetched_at=max(0, int(answer.wall * 1000)),
        node=node,
        status=status,
        content_type=(response.header("content-type") or "")[:500],
        redirect=redirect,
        error=failure.message,
        code=failure.code,
        detail=failure.detail,
        noindex=read.noindex,
        checksum=read.checksum,
        kind=read.kind,
        flags=read.flags,
        reason=read.reason,
        slots=read.slots,
        bounced=answer.sibling_cookies + 1 if redirect and is_bounce(page.url, status, redirect) else 0,
    )


def encoding_of(response: Response) -> str:
    return ", ".join(response.all("content-encoding"))


def body_of(response: Response, parsed: Parsed | None, dom: bytes = b"") -> Body | None:
    if response.status is None:
        return None
    encoding, read = encoding_of(response), parsed or _NOT_READ
    return Body(
        head=response.head,
        data=response.body if encoding else pack(response.body),
        packed=not encoding,
        encoding=encoding,
        content=read.content,
        outlinks=read.outlinks,
        request=response.request,
        dom=dom and pack(dom),
        annotations=read.annotations,
        loaded=read.loaded,
    )
