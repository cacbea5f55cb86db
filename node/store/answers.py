"""What the figures need of a stored page, read without decoding all of it."""

import msgspec

from ringcrawl.node.common.states import FIRST_REASON, PAGES, State
from ringcrawl.node.common.urls import hostname
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Page, Result

ERRORS = (State.FAILED, State.RETRY, State.DEAD)
# The counters do not tell the status of these, so their records are read.
CODED = (*ERRORS, State.REDIRECT, State.PROBED, State.TYPE, State.PLUGIN)

_BEFORE = Page.__struct_fields__[2 : Page.__struct_fields__.index("result")]
_Stored = msgspec.defstruct("_Stored", [*_BEFORE, ("result", Result | None)], array_like=True, gc=False)
_decode = msgspec.msgpack.Decoder(_Stored).decode


def result_in(data: bytes) -> Result | None:
    try:
        result: Result | None = _decode(data).result  # type: ignore[attr-defined]
    except (msgspec.DecodeError, TypeError, UnicodeDecodeError):  # a damaged row must not end the node
        return None
    return result


def is_coded(state: int) -> bool:
    return state in CODED or state >= FIRST_REASON


def code_of(state: int, result: Result | None) -> str:
    """A URL's last answer: "2xx", another status, or "none" for a failure without one. Empty if it has had none."""
    if state in PAGES:
        return "2xx"
    if not (result and is_coded(state) and (result.status or state in ERRORS)):
        return ""
    return "2xx" if 200 <= result.status < 300 else str(result.status or "none")


def name_of_host(store: Store, host_id: int) -> str:
    return "".join(hostname(entry.record.key) for entry in store.between(host_id, "http:", "https;", 1))
