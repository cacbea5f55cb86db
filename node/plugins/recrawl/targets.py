"""A link's target without what a server writes anew for each visit: sessions, tokens, signatures and the time."""

import re
import time

_IN_PATH = re.compile(r";\w*sess\w*=[^/;]*|/\((?:[a-z]\([\w-]+\))+\)", re.IGNORECASE)
_STAMP = re.compile(r"(?<!\d)(?:\d{10}|\d{13,14})(?!\d)")
_TRANSIENT = re.compile(
    r"""(?: sid(?!=\d{0,9}$) | sess(?:ion|key)? | [\w.-]*sess(?:ion)?[_-]?id | cfid | sectok
        | [\w.-]*(?:token|nonce) | _?[cx]srf\w*
        | sig(?:nature)? | hmac | expires | key-pair-id | x-(?:amz|goog)-[\w-]+ | rnd | rand(?:om)? | nocache ) =.*
    | (?: (?: _ | t | ts | cb | time(?:stamp)? ) = )? 1\d{9}(?:\d{3})?""",
    re.IGNORECASE | re.VERBOSE,
)


def steady_target(url: str) -> str:
    path, _, query = url.partition("?")
    query = "&".join(pair for pair in query.split("&") if not _TRANSIENT.fullmatch(pair))
    return _IN_PATH.sub("", path) + (query and f"?{query}")


def timeless_target(url: str, now: float) -> str:
    """Without a number that tells the present time: since 1970, or as year to second in any zone."""
    if not _STAMP.search(url):
        return url
    days = {time.strftime("%Y%m%d", time.gmtime(now + 3600 * hours)) for hours in (-12, 0, 14)}

    def mask(match: re.Match[str]) -> str:
        digits = match[0]
        if len(digits) == 14:
            # Zones differ by half hours.
            is_now = digits[:8] in days and (now // 60 - int(digits[10:12]) + 1) % 30 <= 3
        else:
            is_now = abs(int(digits[:10]) - now) < 180
        return "" if is_now else digits

    return _STAMP.sub(mask, url)
