"""The URLs at which a session begins and ends. Both patterns are for a whole URL."""

import re

_FILES = "m?js|css|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?"

# It also serves as a pattern of `exclude`. A script or an icon that is named after logging out does not do it.
LOGOUT = re.compile(
    rf"(?i)^[^/]*//[^/]*+(?![^?]*\.(?:{_FILES})(?:\?|$)).*?(?:[/?&=:_.]|%3A)(?:user|do)?"
    r"(?:log[-_]?o(?:ut|ff)|sign[-_]?out|signoff)(?:\.\w+)?(?:$|[/?&;=])"
)

_NAME = r"(?:wp-|user|service|special(?::|%3A)user)?(?:log[-_]?[io]n|sign[-_]?[io]n)(?:[-_]?(?:page|form|required))?"
LOGIN_PAGE = re.compile(
    rf"^[^?]*[/_](?:{_NAME}|sso|saml2?|oauth2?|authorize|authenticate|openid-connect)(?:[/.;?]|$)"
    r"|^[^/]*//(?:[^/]*/)?auth(?:[/.;?]|$)"  # further down, it is mostly a chapter of a manual
    rf"|[?&](?:SAMLRequest=|(?:do|action|title|page|view)={_NAME}(?:&|$))",
    re.IGNORECASE,
)
