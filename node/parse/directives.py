"""Instructions that come as a header or as a meta element alike."""

import re
from collections.abc import Iterator

_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.IGNORECASE | re.DOTALL)
_RULES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_NAME = re.compile(r"\s*+([a-z][\w-]*+)\s*+:")
_LINK = re.compile(r'<([^<>]*+)>((?:[^<,"]++|"(?:[^"\\]|\\.)*+"?)*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s;]*+))')


def linked_as(relation: str, value: str) -> Iterator[str]:
    """The targets that a Link header (RFC 8288) gives this relation to its own response."""
    for href, text in _LINK.findall(value):
        # Of a repeated parameter, the first counts.
        parameters = {name: quoted or bare for name, quoted, bare in reversed(_PARAMETER.findall(text.lower()))}
        if relation in parameters.get("rel", "").split() and not parameters.get("anchor", "").partition("#")[0]:
            yield href


def robots_rules(value: str, agent: str) -> set[str]:
    """The rules in an X-Robots-Tag or meta robots value. Those after `name:` are for that agent alone."""
    rules: set[str] = set()
    ours = True
    for part in value.lower().split(","):
        if (name := _NAME.match(part)) and name[1] not in _RULES_WITH_VALUES:
            ours = name[1] in (agent.lower(), "robots")
            part = part[name.end() :]
        if ours:
            rules.update(re.sub(r":\s*", ":", part).replace(";", " ").split())
    return rules | {"noindex", "nofollow"} if "none" in rules else rules


def refresh_target(value: str) -> str:
    """The URL in a value such as `5; url='/next'`, or "" if it names none."""
    match = _REFRESH.match(value)
    if not match:
        return ""
    href = match[1]
    return href[1:].partition(href[0])[0] if href.startswith(("'", '"')) else href
