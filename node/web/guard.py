"""Who may ask, and what a browser may do with the answer."""

import hmac
import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ringcrawl.node.web.plan import ServerPlan

VIEWS = ("/", "/browse", "/search", "/why", "/page")  # all are the same shell, which holds nothing of the crawl
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="ringcrawl"'}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::\d{1,5})?")
_HEADERS = {
    # With Trusted Types and no policy, no script can turn a string into markup, even by mistake.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}


def error(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status, CHALLENGE if status == 401 else None)


def has_token(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return not token or (scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode()))


class Guard:
    def __init__(self, app: ASGIApp, plan: ServerPlan) -> None:
        self._app, self._plan = app, plan

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope["path"], Headers(scope=scope)) or self._app)(scope, receive, send_guarded)

    def _is_ours(self, header: str) -> bool:
        """Another site can point its own name at this machine, but not an address."""
        if not (match := _HOST.fullmatch(header)):
            return False
        host = match[1] or match[2]
        try:
            return ipaddress.ip_address(host).is_loopback or bool(self._plan.token)
        except ValueError:
            return host == "localhost" or host in self._plan.names

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return error("the page is not served under this name; allow it with --hostname or --web-hostname", 400)
        if path in VIEWS or path.startswith("/static/"):
            return None
        origin = headers.get("origin", f"//{host}").lower().partition("//")[2]
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") or origin != host:
            return error("other sites may not use this API", 403)
        if not has_token(headers, self._plan.token):
            return error("this needs the page's token, as in the header Authorization: Bearer TOKEN", 401)
        return None
