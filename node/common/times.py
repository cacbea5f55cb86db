"""Times as users see them."""

from datetime import datetime, timedelta

_EPOCH = datetime(1970, 1, 1)


def iso(milliseconds: int) -> str:
    return (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"
