"""A link's target without what a server writes anew for each visit: sessions, tokens, signatures and the time."""

import re

_IN_PATH = re.compile(r";\w*sess\w*=[^/;]*|/\((?:[a-z]\([\w-]+\))+\)", re.IGNORECASE)
_PASSING = re.compile(
    r"""(?: sid | sess(?:ion|key)? | [\w.-]*sess(?:ion)?[_-]?id | cfid | sectok | [\w.-]*(?:token|nonce) | _?[cx]srf\w*
        | sig(?:nature)? | hmac | expires | key-pair-id | x-(?:amz|goog)-[\w-]+ | rnd | rand(?:om)? | nocache ) =.*
    | (?: (?: _ | t | ts | cb | time(?:stamp)? ) = )? 1\d{9}(?:\d{3})?""",
    re.IGNORECASE | re.VERBOSE,
)


def steady_target(url: str) -> str:
    path, _, query = url.partition("?")
    query = "&".join(pair for pair in query.split("&") if not _PASSING.fullmatch(pair))
    return _IN_PATH.sub("", path) + (query and f"?{query}")
