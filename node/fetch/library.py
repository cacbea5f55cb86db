"""httpx, imported without its command line, and the error that this package raises through it."""

import sys

from protocol.codes import ErrorCode

# httpx loads its command line (rich, click and pygments: 60 ms) unless that import fails, and None makes it fail.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402

__all__ = ["FetchError", "httpx"]


class FetchError(httpx.TransportError):
    """Ends a fetch. The message is for users."""

    def __init__(self, code: ErrorCode, message: str, detail: int = 0) -> None:
        super().__init__(message)
        self.code, self.detail = code, detail
