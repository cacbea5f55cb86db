"""The ring with one of its rules switched off. The simulator must notice each."""

from unittest.mock import patch

from ringcrawl.node.engine.core import Core
from ringcrawl.node.engine.handover import Handover
from ringcrawl.node.frontier.expander import Expander
from ringcrawl.node.frontier.frontier import Frontier
from ringcrawl.node.store import checksums
from ringcrawl.node.store.forgotten import Forgotten
from ringcrawl.node.sync import stream
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.protocol.messages import Batch
from ringcrawl.protocol.records import Page
from ringcrawl.ring.heartbeat import Stage
from ringcrawl.ring.liveness import Liveness
from ringcrawl.ring.membership import Membership
from ringcrawl.ring.quorum import Standing


def acknowledgements_outlive_their_view():
    """Rule: an acknowledgement counts for one view only."""
    receive, enter = Core.receive, Outbox.enter

    def accept_any(self, message, now):
        if isinstance(message, Batch) and message.sender in self.membership.view.members:
            self._accept(message)
            self.poke()
        else:
            receive(self, message, now)

    def remember(self, view):
        before = getattr(self, "streams", {})
        enter(self, view)
        for peer in before.keys() & self.streams.keys():
            self.streams[peer].passes = before[peer].passes

    return [patch.object(Core, "receive", accept_any), patch.object(Outbox, "enter", remember)]


def acknowledgements_precede_the_commit():
    """Rule: an acknowledgement follows a durable commit."""
    commit = Core.commit

    def lazily(self, now):
        if now >= self._committed + 1 or not self.membership.agreed:
            commit(self, now)

    return [patch.object(Core, "commit", lazily)]


def links_go_to_the_owner_alone():
    """Rule: a link goes to all its holders."""
    add = Outbox.add

    def to_owner(self, record):
        if isinstance(record, Page) and record.result is None:
            with patch.object(self, "holders", lambda host_id: Outbox.holders(self, host_id)[:1]):
                return add(self, record)
        return add(self, record)

    return [patch.object(Outbox, "add", to_owner)]


def pages_count_as_expanded_at_once():
    """Rule: a page is recorded as expanded only when its links are acknowledged."""
    record = Expander.record

    def early(self):
        # The result itself still has to be copied first, so that only the links are at risk.
        for _, page in self._done:
            if (page.host_id, page.key) not in self._outbox._waiting:
                self._put(page)
        record(self)

    return [patch.object(Expander, "record", early)]


def done_travels_without_the_body():
    """Rule: a result first travels together with its body."""
    return [patch.object(stream, "needs_body", lambda record: False)]


def the_lease_never_ends():
    """Rule: a node fetches only while a majority has lately heard it."""
    return [patch.object(Liveness, "backers", lambda self, now: list(self.counters))]


def requests_leave_unchecked():
    """Rule: ownership is checked again just before a request leaves."""
    return [patch.object(Core, "cleared", lambda self, job, now: True)]


def gained_hosts_get_no_rest():
    """Rule: a host that has moved gets its full delay first."""
    return [patch.object(Membership, "gained_at", property(lambda self: float("-inf"), lambda *_: None), create=True)]


def hosts_move_before_the_sync():
    """Rule: a node takes up a host only when every member has synced for the view."""
    lowest = Membership.lowest_stage
    return [patch.object(Membership, "lowest_stage", lambda self: max(lowest(self), min(self.stage, Stage.SYNCED)))]


def open_requests_are_not_awaited():
    """Rule: a member has synced only once its requests to the hosts that moved away have ended."""
    return [patch.object(Handover, "_foreign_jobs", lambda self: [])]


def requests_outlive_the_lease():
    """Rule: a node that has lost its majority drops its open requests."""
    return [patch.object(Core, "called_off", lambda self, now: ())]


def a_lone_node_keeps_its_backoff():
    """Rule: a node that is alone in a ring of two goes on at twice the delay."""
    take = Frontier.take
    return [patch.object(Frontier, "take", lambda self, now, wall, _: take(self, now, wall, Standing.MAJORITY))]


def copies_go_unchecked():
    """Rule: a copy that fails its checksum counts as missing."""
    return [patch.object(checksums, "fit", lambda *_: True)]


def damage_waits_for_a_new_view():
    """Rule: a node that has lost a copy has the others repeat their repair."""
    return [patch.object(Outbox, "ask_again", lambda self: None)]


def old_records_outlive_an_order():
    """Rule: a record of an earlier era is void under an order to forget it, wherever it turns up."""
    return [patch.object(Forgotten, "covers", lambda self, record: False)]


def links_bring_forgotten_pages_back():
    """Rule: no new record is made for a forgotten URL."""
    return [patch.object(Forgotten, "bars", lambda self, url: False)]


def seeds_lift_nothing():
    """Rule: a seed lifts the orders that bar it."""
    return [patch.object(Forgotten, "lifts", lambda self, seed, guessed: ())]


def records_overtake_the_orders():
    """Rule: the orders to forget go ahead of every record that was made under them."""
    return [patch.object(stream.Stream, "_tell_orders", lambda self, batch: True)]


MUTANTS = {
    mutant.__name__: mutant
    for mutant in (
        acknowledgements_outlive_their_view,
        acknowledgements_precede_the_commit,
        links_go_to_the_owner_alone,
        pages_count_as_expanded_at_once,
        done_travels_without_the_body,
        the_lease_never_ends,
        requests_leave_unchecked,
        gained_hosts_get_no_rest,
        hosts_move_before_the_sync,
        open_requests_are_not_awaited,
        requests_outlive_the_lease,
        a_lone_node_keeps_its_backoff,
        copies_go_unchecked,
        damage_waits_for_a_new_view,
        old_records_outlive_an_order,
        links_bring_forgotten_pages_back,
        seeds_lift_nothing,
        records_overtake_the_orders,
    )
}
