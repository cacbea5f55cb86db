"""The crawl as a directory: hosts, then folders, then URLs."""

from msgspec import Struct, field

from ringcrawl.protocol.base import Message
from ringcrawl.protocol.records import HostId


class Browse(Message, frozen=True):
    """Asks for one step through the matching URLs of the hosts that the node owns."""

    states: list[str]  # by name
    status: str = ""  # as in `Census.codes`
    kinds: list[str] = field(default_factory=list)
    host_id: HostId | None = None  # None lists the hosts
    folder: str = ""  # the start of a URL; empty for the host's origins
    flat: bool = False  # every URL below the folder, and no folders
    after: tuple[HostId, str] = (0, "")  # where the last step ended


class Item(Struct, frozen=True, array_like=True, gc=False):
    """A host, a folder or a URL. One that the next step goes on with is listed there again, with the rest."""

    name: str
    urls: int
    # Of its first URL, unless it is a host:
    key: str = ""
    state: int = 0
    status: int = 0
    kind: str = ""
    error: str = ""


class Browsed(Message, frozen=True):
    items: list[Item]
    resume: tuple[HostId, str] | None = None
