"""The answers by which a site says that nobody is logged in. Each may also have another cause."""

import re
from collections.abc import Container

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.results import encoding_of, redirect_of

_PASSWORD = re.compile(rb"""type\s{0,9}=\s{0,9}["']?password\b""", re.IGNORECASE)
_LOG_IN = re.compile(rb"""href=["']?[^"'\s<>]{0,300}?(?:log|sign)[-_]?[io]n\b""")
_LOG_OUT = re.compile(rb"""(?:href|action)=["']?[^"'\s<>]{0,300}?(?:log|sign)[-_]?o(?:ut|ff)""")
_STATUSES = (401, 403, 419, 440)
_SEARCHED = 2**20  # bytes of a page


def has_password_field(html: bytes) -> bool:
    return b"password" in html.lower() and bool(_PASSWORD.search(html))


class Walls:
    """Those of one site."""

    def __init__(self) -> None:
        self._offers_logout = False

    def kind(self, url: str, response: Response, forms: Container[str]) -> str:
        """The kind of login wall that this looks like, or "". `forms` are those that the login itself went through."""
        if response.status in _STATUSES:
            return f"status {response.status}"
        if LOGIN_PAGE.search(url):
            return ""
        if target := redirect_of(response, url):
            path, onward = url.partition("?")[0], target.partition("?")[0]  # a wiki's form has the path of its pages
            return "redirect" if LOGIN_PAGE.search(target) or (onward in forms and path not in forms) else ""
        if response.status != 200 or "html" not in (response.header("content-type") or ""):
            return ""
        html = inflate(response.body, encoding_of(response), _SEARCHED)[0].lower()
        is_inside = bool(_LOG_OUT.search(html))
        self._offers_logout |= is_inside
        if has_password_field(html):
            return "form"
        return "guest's page" if self._offers_logout and not is_inside and _LOG_IN.search(html) else ""
