"""Why a request gave no page, or only part of one. Programs go by the code; its message is for people alone."""

from enum import StrEnum
from typing import NamedTuple


class ErrorCode(StrEnum):
    """The values are stored. `Failure.detail` is 0 unless a comment here says what it holds."""

    NONE = ""
    # Nothing was sent
    ADDRESS = "address"  # refused by the address guard
    ROBOTS = "robots"  # forbidden by robots.txt
    CRAWL_DELAY = "crawl_delay"  # robots.txt asks for too long a wait
    REFUSED = "refused"  # by a plug-in, which may also refuse a page after its fetch
    LOGIN = "login"  # a script could not log in
    WITHDRAWN = "withdrawn"  # the node may no longer make the request; never stored
    # No answer
    NO_HOST = "no_host"  # DNS says that the name has no address
    DNS = "dns"  # it says nothing, for a reason that may pass
    PROXY = "proxy"  # it cannot be reached or used, so the site was not tried; the detail is any status that it gave
    UNREACHABLE = "unreachable"  # connecting, or a reset; the detail is any status that a proxy gave
    NOT_HTTP = "not_http"
    CERTIFICATE = "certificate"
    TIMEOUT = "timeout"
    DAMAGED = "damaged"  # there was one, but no good copy of it is left
    # An answer that is no page
    STATUS = "status"  # the detail is the HTTP status, which may be that of robots.txt
    REDIRECT = "redirect"  # to itself, or to what cannot be fetched
    # Part of a page
    CUT_OFF = "cut_off"  # the body ended early, or its compression is damaged
    TOO_LARGE = "too_large"  # the detail is the limit, in bytes
    SKIPPED = "skipped"  # the caller did not want the body; never stored
    TOO_MANY_LINKS = "too_many_links"
    UNREADABLE = "unreadable"  # a reader gave up, or the parser did
    MISSING_EXTRA = "missing_extra"
    SCRIPT = "script"  # the page is whole, but a script failed on it
    UNFINISHED = "unfinished"  # a plug-in could not finish its work on the page


class Failure(NamedTuple):
    """In the order of the same three fields of a `Result`."""

    message: str = ""
    code: ErrorCode = ErrorCode.NONE
    detail: int = 0

    def __bool__(self) -> bool:
        return bool(self.code)
