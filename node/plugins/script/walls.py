"""The answers by which a site says that nobody is logged in. Each may also have another cause."""

import re
from collections.abc import Container

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.results import encoding_of, redirect_of

_PASSWORD = re.compile(rb"""type\s{0,9}=\s{0,9}["']?password\b""", re.IGNORECASE)
_STATUSES = (401, 403, 419, 440)
_SEARCHED = 2**20  # bytes of a page


def has_password_field(html: bytes) -> bool:
    return b"password" in html.lower() and bool(_PASSWORD.search(html))


def wall(url: str, response: Response, forms: Container[str]) -> str:
    """The kind of login wall that this looks like, or "". `forms` are those that the login itself went through."""

    def is_form(url: str) -> bool:
        return url.partition("?")[0] in forms or bool(LOGIN_PAGE.search(url))

    if response.status in _STATUSES:
        return f"status {response.status}"
    if target := redirect_of(response, url):
        return "redirect" if is_form(target) and not is_form(url) else ""
    if response.status == 200 and "html" in (response.header("content-type") or "") and not LOGIN_PAGE.search(url):
        return "form" if has_password_field(inflate(response.body, encoding_of(response), _SEARCHED)[0]) else ""
    return ""
