"""The state of the whole ring, as one node sees it from the members' heartbeats."""

from collections import Counter

from ringcrawl.node.common.states import NAMED, State
from ringcrawl.node.engine.core import Core
from ringcrawl.node.engine.gaps import lone_loss
from ringcrawl.protocol.messages import NodeStatus, Status
from ringcrawl.ring.heartbeat import Stage
from ringcrawl.ring.ledger import incomplete
from ringcrawl.ring.quorum import Standing
from ringcrawl.ring.view import Member, MemberState


def ring_status(core: Core, now: float, fresh: bool) -> Status:
    """`fresh` says that every member has just been heard."""
    membership, view = core.membership, core.membership.view
    figures = {name: heartbeat.report.figures for name, heartbeat in membership.heartbeats.items()}
    figures[membership.name] = core.reporter.figures(now)
    counts: Counter[str] = Counter()
    for name in view.active:
        counts.update({key: count for key, count in figures.get(name, {}).items() if key in NAMED})
    silent, lost = membership.silent(now), membership.lost()
    members = [member for member in view.table if member.state != MemberState.REMOVED]
    reasons, active = waiting(core, now), [figures.get(name, {}) for name in view.active]
    reasons += filter(None, (status(active, core.ending.ended) for status in core.rules.hooks.status))
    reports = (heartbeat.report for heartbeat in membership.current().values())
    in_trouble = core.health.cause or any(report.sick for report in reports)
    flowing = not (in_trouble or any(each.get("stuck") or each.get("mending") for each in active))
    states = dict.fromkeys(silent, "unreachable") | dict.fromkeys(core.health.others_out(now), "sick")
    return Status(
        counts=dict(counts),
        nodes=[_node(core, member, states.get(member.name), Counter(figures.get(member.name))) for member in members],
        replicated=fresh
        and flowing
        and membership.lowest_stage() == Stage.SETTLED
        and not membership.ledger.missing(view),
        paused=core.rules.paused,
        ended=fresh and core.ending.ended and core.rules.scope.seeded(),
        waiting=reasons,
        incomplete=incomplete(lost, membership.ledger.copies(view))
        if lost
        else lone_loss(core.store, core.gaps.present),
    )


def _node(core: Core, member: Member, trouble: str | None, figures: Counter[str]) -> NodeStatus:
    view = core.membership.view
    state = "absent" if not member.incarnation else trouble or member.state.name.lower()
    fetched, share = figures["fetched"], view.placement.share(member.name) if member.name in view.up else 0.0
    if not member.active or trouble:
        figures = Counter()
    return NodeStatus(
        name=member.name,
        address=member.address,
        state=state,
        share=share,
        fetched=fetched,
        queued=figures[State.QUEUED.name] + figures[State.ASIDE.name],
        errors=figures[State.FAILED.name] + figures[State.DEAD.name],
        active=figures["active"],
        rate=figures["rate"] / 1000,
        backlog=figures["backlog"],
        dropped=figures["dropped"],
        zone=member.zone,
        holds=view.placement.held[member.name] if member.name in view.up else 0.0,
    )


def stepped_out(name: str, cause: str) -> str:
    return f"{name} has stepped out, and returns by itself when it is well: {cause}"


def waiting(core: Core, now: float) -> list[str]:
    """Why the ring, or a part of it, is not fetching."""
    membership, view, reasons = core.membership, core.membership.view, list[str]()
    heartbeats, out = membership.current(), core.health.others_out(now)
    if core.health.out:
        return [stepped_out(membership.name, core.health.cause)]
    reasons += [stepped_out(name, membership.heartbeats[name].report.sick) for name in out]
    if core.rules.paused:
        reasons.append("the crawl is paused; `ringcrawl resume` goes on")
    unheard = [name for name in view.active if membership.liveness.silence(name, now) > membership.timeout / 2]
    gone = sorted({*unheard, *membership.absent()})
    if not membership.quorum.standing(set(view.active) - set(gone), view):
        reasons.append(f"no majority without {', '.join(gone)}: start them, or forget the dead with `ringcrawl remove`")
    elif unheard:
        reasons.append(f"no word from {', '.join(unheard)}; after {membership.timeout:g} s, the others take over")
    elif not membership.agreed:
        late = [n for n in membership.peers if n not in heartbeats or heartbeats[n].stage == Stage.NEW] or [
            membership.name
        ]
        reasons.append(f"hosts that moved wait for {', '.join(late)} to sync")
    elif membership.quorum.standing(view.active, view) == Standing.ALONE:
        until = f"until {', '.join(gone)} returns or is removed"
        reasons.append(f"alone in a ring of two, at twice the delay {until}; whatever is new has only one copy")
    if membership.in_grace(now):
        reasons.append(
            f"a node {'is out' if out else 'was stopped'}; its bodies are copied unless it is back within five minutes"
        )
    if not core.rules.scope.seeded():
        reasons.append("there are no seeds yet; add some with `ringcrawl seed`")
    if core.budget.exhausted:
        reasons.append(f"max_pages ({core.budget.limit}) is reached")
    reports = {
        name: heartbeat.report.waiting for name, heartbeat in membership.heartbeats.items() if name in view.active
    }
    for name, own in sorted((reports | {membership.name: core.waiting(now)}).items()):
        reasons += [f"{name}: {reason}" for reason in own]
    return reasons
