"""The one test of its URL that every page meets. A regular expression for all of it is too slow."""

import re
from string import ascii_letters, digits

_SEPARATORS = "&;,|+~%("
_FORM = bytes.maketrans(
    (ascii_letters + digits + _SEPARATORS).encode(),
    b"a" * len(ascii_letters) + b"0" * len(digits) + b"&" * len(_SEPARATORS),
)
_YEAR = re.compile(r"[12](?:[06-9]\d\d(?:[-/._]|[01]\d)|[09]\d\d(?<=[-/._]....)\b)")
_WORDS = ("cal", "kal", "agenda", "schedule", "month", "week", "day", "date", "year", "y=", "s=", "sid=", "sess")


def is_unusual(target: str) -> bool:
    """Whether a path and query could hold a date, a session id or several filters."""
    form = target.encode().translate(_FORM).decode()
    if "&" in form or "=aaaaaa" in form or "a" * 20 in form:
        return True
    if "0" not in form:
        return False
    if "0a" in form or "a0" in form or "00000000" in form or "=000000" in form:
        return True
    return bool("0000" in form and _YEAR.search(target)) or any(map(target.lower().__contains__, _WORDS))
