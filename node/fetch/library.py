"""httpx, imported without its command line, and the error that this package raises through it."""

import os
import ssl
import sys

from ringcrawl.protocol.codes import ErrorCode

# httpx loads its command line (rich, click and pygments: 60 ms) unless that import fails, and None makes it fail.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402

__all__ = ["FetchError", "code_of", "httpx", "reason"]


class FetchError(httpx.TransportError):
    """Ends a fetch. The message is for users."""

    def __init__(self, code: ErrorCode, message: str, detail: int = 0) -> None:
        super().__init__(message)
        self.code, self.detail = code, detail


def code_of(error: OSError) -> ErrorCode:
    return ErrorCode.TIMEOUT if isinstance(error, TimeoutError) else ErrorCode.UNREACHABLE


def reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return f"TLS error ({(getattr(error, 'reason', None) or str(error)).replace('_', ' ').lower()})"
    if error.errno:
        return os.strerror(error.errno).lower()
    return "no answer" if isinstance(error, TimeoutError) else "the connection closed"
