"""The headers that say something about a page, as against those that say how and when it was delivered."""

import re

_TELLING = re.compile(
    rb"^(content-(?:type|language|disposition|location)|link|refresh|x-robots-tag)[ \t]*+:(.*+(?:\n[ \t].*+)*+)",
    re.IGNORECASE | re.MULTILINE,
)


def telling(head: bytes) -> list[tuple[bytes, list[bytes]]]:
    """Equal for two heads that differ only in other headers, in order or in spacing."""
    return sorted((name.lower(), value.split()) for name, value in _TELLING.findall(head))
