"""A snapshot in Prometheus's text format."""

from collections.abc import Iterable, Iterator

from ringcrawl.node.client.totals import rate, totals
from ringcrawl.node.web import figures
from ringcrawl.node.web.monitor import Snapshot

TYPE = "text/plain; version=0.0.4; charset=utf-8"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_NODES = {
    "fetched_total": ("fetched", "Fetches that the node has made."),
    "queued": ("queued", "Queued URLs that the node owns."),
    "errors": ("errors", "Dead and failed URLs that the node owns."),
    "requests": ("active", "Requests that the node has open."),
    "pages_per_second": ("rate", "The node's recent rate."),
    "backlog": ("backlog", "Records and bodies that the node has yet to copy."),
    "share_ratio": ("share", "The part of the ring that the node owns."),
    "dropped_messages_total": ("dropped", "Malformed messages that the node has dropped."),
}


def _family(name: str, meaning: str, samples: Iterable[tuple[dict[str, str], float]]) -> Iterator[str]:
    yield f"# HELP ringcrawl_{name} {meaning}\n"
    yield f"# TYPE ringcrawl_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    for labels, value in samples:
        pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
        yield f"ringcrawl_{name}{f'{{{pairs}}}' if pairs else ''} {value + 0}\n"


def lines(snapshot: Snapshot) -> Iterator[str]:
    status, info = snapshot.status, snapshot.info
    yield from _family("up", "Whether the crawl can be read.", [({}, not snapshot.problem)])
    if snapshot.problem or not status or not info:
        return
    for name, meaning, value in (
        ("running", "Whether nodes are running.", snapshot.live),
        ("ended", "Whether the crawl has ended.", status.ended),
        ("paused", "Whether the crawl is paused.", status.paused),
        ("replicated", "Whether all copies are in place.", status.replicated),
        ("incomplete", "Whether more stores are lost than the copies cover.", bool(status.incomplete)),
        ("pages_per_second", "The ring's recent rate.", rate(status)),
    ):
        yield from _family(name, meaning, [({}, value)])
    yield from _family("urls", "URLs by state.", (({"state": k}, n) for k, n in totals(status).items()))
    nodes = status.nodes
    yield from _family("node_state", "Each member's state.", (({"node": n.name, "state": n.state}, 1) for n in nodes))
    for name, (field, meaning) in _NODES.items():
        yield from _family(f"node_{name}", meaning, (({"node": n.name}, getattr(n, field)) for n in nodes))
    hosts = figures.hosts(snapshot, info)
    if not hosts["uncounted"]:
        yield from _family("hosts", "Hosts with URLs that were tried or are queued.", [({}, hosts["hosts"])])
        yield from _family(
            "answers", "URLs by their last status.", (({"code": c}, n) for c, n in hosts["codes"].items())
        )
        for name, top in (("fetched", "busiest"), ("errors", "failing")):
            counts = {host["host"]: host[name] for host in hosts[top]}
            yield from _family(
                f"host_{name}", f"URLs of the {top} hosts.", (({"host": h}, n) for h, n in counts.items())
            )
