"""The heartbeat: all that nodes tell each other about the ring. Any one of them may be lost, late or repeated."""

from enum import IntEnum

from msgspec import Struct

from ringcrawl.ring.ledger import Account
from ringcrawl.ring.view import Count, Member, Name


class Stage(IntEnum):
    """How far a node has come in its current view."""

    NEW = 0
    SYNCED = 1  # the owners have its records, and it has no request open to a host of another node
    COPIED = 2  # all holders have its records and bodies
    SETTLED = 3  # it knows that every member has copied


class Voters(Struct, frozen=True, array_like=True):
    epoch: Count
    names: tuple[Name, ...]


class Claim(Struct, frozen=True, array_like=True):
    """A node's part in the page budget."""

    epoch: str
    initial: Count  # pages tried or in flight when the epoch began
    used: Count  # pages tried
    asked: Count  # permits asked for in this epoch,
    returned: Count  # and given back


class Report(Struct, frozen=True, array_like=True):
    """What a node says of its own work."""

    quiet: bool = False  # it has nothing to fetch, expand or send
    changes: Count = 0  # rises with each change to its records or settings
    claim: Claim | None = None
    grants: dict[Name, Count] = {}
    figures: dict[Name, Count] = {}
    waiting: tuple[Name, ...] = ()
    sick: Name = ""  # why it cannot do its work, or has stepped out
    unheard: tuple[Name, ...] = ()  # the members whose own heartbeats do not reach it
    resolved: Name = ""  # a host whose name it has lately resolved
    uncopied: Name = ""  # what it knows to have gone without a copy, which others may have missed


class Heartbeat(Struct, frozen=True, array_like=True, tag="beat"):
    sender: Name
    address: Name
    terms: dict[Name, Name]  # the settings that must agree
    speaking: bool  # False until the sender is sure that its name is free
    view: str
    table: tuple[Member, ...]
    counters: tuple[Count, ...]  # the latest heartbeat counter known of each member, in the table's order
    base: Voters
    ledger: dict[Name, Account]
    stage: Stage
    urgent: bool  # asks for a heartbeat in return
    report: Report
