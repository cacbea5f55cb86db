"""One JSON object a line."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import BinaryIO

import msgspec

from node.export.pages import Found
from node.frontier.traps import trap
from node.packing import unpack
from node.states import OUTSIDE, REFUSED, State, word
from protocol.records import LISTED, UNFOLLOWED

_RULES: dict[int, str] = {int(state): why for state, why in (REFUSED | OUTSIDE).items()}
_EPOCH = datetime(1970, 1, 1)
_NO_CONTENT = b'{"title":null,"text":null,"links":[]}'


def reason(found: Found) -> str | None:
    """Why there is no page, or only part of one."""
    if found.page.result and found.state not in (State.EXCLUDED, State.TRAP):
        return found.page.result.error or None
    if found.state == State.TRAP:
        return trap(found.page)
    return _RULES.get(found.state)


def _iso(milliseconds: int) -> str:
    return (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def fields(found: Found) -> dict[str, object]:
    page, result = found.page, found.page.result
    answered = result if result and result.status else None
    return {
        "url": page.key,
        "state": word(found.state),
        "depth": page.depth % LISTED if page.depth < UNFOLLOWED else None,
        "referrer": page.referrer or None,
        "status": answered and answered.status,
        "content_type": answered and (answered.content_type or None),
        "fetched_at": answered and _iso(answered.fetched_at),
        "redirect": answered and (answered.redirect or None),
        "noindex": bool(result and result.noindex),
        "error": reason(found),
    }


def write(pages: Iterable[Found], file: BinaryIO) -> int:
    count = 0
    for count, found in enumerate(pages, 1):  # noqa: B007
        # The content is stored as JSON, so it is spliced in without being decoded.
        content = unpack(found.content) if found.content else _NO_CONTENT
        file.writelines((msgspec.json.encode(fields(found))[:-1], b",", memoryview(content)[1:], b"\n"))
    return count
