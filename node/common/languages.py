"""The codes that the `languages` setting takes."""

import re
from collections.abc import Iterable

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import OFFICE

_DETECTED = """af am ar az be bg bn bs ca co cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr ht hu hy
    id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn mr ms mt my ne nl no ny pa pl ps pt ro ru sd si
    sk sl sm sn so sq sr st su sv sw ta te tg th tl tr uk ur uz vi xh yi yo zh zu"""
KNOWN = frozenset(_DETECTED.split())
JUDGED = ("html", "text", "pdf", *OFFICE)  # the kinds of page that have a language
UNKNOWN = "und"  # of a page that is too short to judge
_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "fil": "tl"}
_TAG = re.compile(r"([a-z]{2,3})(?:[-_](?:[a-z]{2}|[a-z]{4}|\d{3})){0,2}")


def code_of(tag: str) -> str | None:
    """The language of a tag such as zh-CN, if it is one that can be detected."""
    match = _TAG.fullmatch(tag.strip().lower())
    code = _ALIASES.get(match[1], match[1]) if match else None
    return code if code in KNOWN else None


def languages_named(texts: Iterable[str]) -> frozenset[str]:
    codes = set()
    for tag in re.findall(r"[^\s,;，、；]+", " ".join(texts)):
        if (code := code_of(tag)) is None:
            raise RingcrawlError(
                f"languages: {tag!r} is no language that can be detected; write an ISO 639-1 code such as en, zh or ja"
            )
        codes.add(code)
    return frozenset(codes)
