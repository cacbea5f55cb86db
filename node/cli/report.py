"""A crawl's state in words and tables."""

from collections.abc import Sequence

from ringcrawl.node.cli.common import count
from ringcrawl.node.client.totals import totals
from ringcrawl.node.common.extras import install, installed
from ringcrawl.node.common.states import OUTSIDE, PAGES, REFUSED, State, name_of
from ringcrawl.protocol.messages import NodeStatus, Status


def headline(status: Status) -> str:
    figures = totals(status)
    parts = [
        f"{figures[name]:,} {name}"
        for name in ("fetched", "queued", "retrying", "dead", "failed")
        if figures[name] or name in ("fetched", "queued")
    ]
    if among := [
        text
        for state, text in (
            (State.REDIRECT, count(status.counts.get("REDIRECT", 0), "redirect")),
            (State.PARTIAL, f"{status.counts.get('PARTIAL', 0):,} partial"),
        )
        if state.name in status.counts
    ]:
        parts[0] += f" ({', '.join(among)})"
    return ", ".join(parts)


def left_out(status: Status) -> list[str]:
    """Why URLs were not fetched."""
    rows = [(status.counts.get(name_of(state), 0), why) for state, why in (REFUSED | OUTSIDE).items()]
    lines = [f"{number:>9,}  {why}" for number, why in rows if number]
    return ["Not fetched:", *lines] if lines else []


def is_much(left_out: int, pages: int) -> bool:
    """Enough was left out, beside the pages that were fetched, that the user may not have meant it."""
    return left_out > 0 and 4 * left_out >= pages


def advice(status: Status) -> list[str]:
    """What would get more pages, or more out of those that were fetched."""
    lines, pages = [], sum(status.counts.get(state.name, 0) for state in PAGES)
    if is_much(number := status.counts.get(State.NOFOLLOW.name, 0), pages):
        lines.append(
            f"The crawl stops short of {count(number, 'URL')} in its scope, since the site says nofollow. "
            "If the site is yours, add --ignore nofollow."
        )
    if is_much(number := status.counts.get(State.ROBOTS.name, 0), pages):
        lines.append(f"robots.txt forbids {count(number, 'URL')}. If the site is yours, add --ignore robots.")
    if number := status.counts.get(State.ACTION.name, 0):
        lines.append(
            f"Held back {count(number, 'link')} that may act on the site, such as by deleting or logging out. "
            "`ringcrawl why URL` gives the sign, and --allow-actions PATTERN lets through those that only read."
        )
    if number := status.counts.get(State.PATTERN.name, 0):
        lines.append(
            f"A pattern ran out of time on {count(number, 'URL')}; `ringcrawl why URL` names it. "
            "Write it without repeats within repeats, and run again."
        )
    if number := status.counts.get(State.SHELL.name, 0):
        shells = "an empty script shell" if number == 1 else "empty script shells"
        first = "" if installed("render") else f"install Chromium and the extra 'render' ({install('render')}), and "
        lines.append(
            f"{count(number, 'page')} looked like {shells}. To run the JavaScript, {first}"
            "add --render PATTERN; --render . takes every page."
        )
    if number := status.counts.get(State.UNREAD.name, 0):
        lines.append(_unread(count(number, "file")))
    return lines


def _unread(files: str) -> str:
    missing = [install(extra) for extra in ("documents", "media") if not installed(extra)]
    if not missing:
        return f"{files} went unread in the crawl, for lack of an extra that is installed now: exports read such files."
    if len(missing) == 1:
        return (
            f"{files} went unread in the crawl for lack of an extra. Exports read those whose extra is installed now; "
            f"any others need {missing[0]}"
        )
    return f"{files} went unread for lack of an extra; the records say which: {' or '.join(missing)}"


def members(status: Status, width: int | None = None) -> list[str]:
    """To fit a `width`, the table gives up its least telling columns."""
    rows = [
        (
            n.name,
            n.state,
            n.address,
            f"{n.share:.0%}",
            *(f"{x:,}" for x in (n.fetched, n.queued, n.errors, n.active, n.backlog)),
            f"{n.rate:,.1f}",
        )
        for n in status.nodes
    ]
    head = ("node", "state", "address", "share", "fetched", "queued", "errors", "active", "to copy", "pages/s")
    remarks = [f"{n.name} has dropped {count(n.dropped, 'malformed message')}" for n in status.nodes if n.dropped]
    if len({n.zone for n in status.nodes}) > 1:
        remarks += [
            f"{n.name}, in the zone {n.zone}, holds {n.holds:.0%} of the ring"
            for n in status.nodes
            if _is_heavy(n, status)
        ]
    columns = dict(zip(head, zip(head, *rows, strict=True), strict=True))
    spare = ["active", "share", "to copy", "address"]
    while True:
        lines = table(list(zip(*columns.values(), strict=True)), left=2 + ("address" in columns))
        if width is None or len(lines[0]) <= width:
            break
        if not spare:
            room = max(len("node"), max(map(len, columns["node"])) - len(lines[0]) + width)
            columns["node"] = tuple(name if len(name) <= room else "…" + name[1 - room :] for name in columns["node"])
            width = None
        else:
            del columns[spare.pop()]
    return [*lines, *remarks]


def _is_heavy(node: NodeStatus, status: Status) -> bool:
    """It keeps far more copies than its share calls for, because its zone is small."""
    return node.holds > 1.5 * node.share * sum(other.holds for other in status.nodes)


def table(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """The first `left` columns are text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row)).rstrip()
        for row in rows
    ]
