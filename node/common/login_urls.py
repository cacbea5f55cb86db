"""The URLs at which a session begins."""

import re

from ringcrawl.protocol.records import Flag, Page

_NAME = r"(?:wp-|user|service|special(?::|%3A)user)?(?:log[-_]?[io]n|sign[-_]?[io]n)(?:[-_]?(?:page|form|required))?"
LOGIN_PAGE = re.compile(
    rf"^[^?]*[/_](?:{_NAME}|sso|saml2?|oauth2?|authorize|authenticate|openid-connect)(?:[/.;?]|$)"
    r"|^[^/]*//(?:[^/]*/)?auth(?:[/.;?]|$)"  # further down, it is mostly a chapter of a manual
    rf"|[?&](?:SAMLRequest=|(?:do|action|title|page|view)={_NAME}(?:&|$))",
    re.IGNORECASE,
)


def is_login_form(page: Page) -> bool:
    """A seed has redirected to this page, and that is no more than a login form."""
    return bool(page.result and page.result.flags & Flag.LOGIN_FORM and page.depth == 0 and page.hops)
