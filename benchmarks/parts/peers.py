"""Pages per CPU-second from seeds to JSONL, beside other crawlers, and the bytes that a page costs."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks import meter, nginx, workloads
from benchmarks.rings import scratch, size
from benchmarks.sites import DOCS, FORBIDDEN
from benchmarks.tables import Figures, measures, median, say, table
from ringcrawl.node.parse.process import MALLOC

ONE, THREE, SCRAPY, FASTEST, CRAWLEE, CRAWLEE_100, WGET = CRAWLERS = (
    "ringcrawl",
    "ringcrawl, 3 nodes",
    "Scrapy",
    "Scrapy, fastest",
    "Crawlee",
    "Crawlee, 100 at a time",
    "wget (no text)",
)
DEEP, BROAD, HEAVY = "deep sites, HTTP", "many hosts, HTTPS", "heavy pages, HTTPS"
_MODULES = {SCRAPY: "scrapy_broad", FASTEST: "scrapy_fastest", CRAWLEE: "crawlee_http"}
# The peers get ringcrawl's settings for the allocator, and its imports without the garbage collector.
_LAUNCH = """import gc, sys
gc.disable()
from benchmarks.crawlers.{} import main
gc.freeze()
gc.enable()
main(*sys.argv[1:])"""
_WGET_SAW_404 = 8


def measure(scale: float, repeat: int) -> Figures:
    with scratch() as folder:
        plan = {
            DEEP: (workloads.deep(folder, scale, *DOCS), CRAWLERS),
            BROAD: (workloads.broad(folder, scale), CRAWLERS),
            HEAVY: (workloads.heavy(folder, scale), CRAWLERS),
            **{f"{docs} docs alone, HTTP": (workloads.deep(folder, scale, docs), (ONE,)) for docs in DOCS},
        }
        runs = {name: _compare(name, workload, crawlers, repeat) for name, (workload, crawlers) in plan.items()}
    return {"runs": runs, "versions": {name: version(name) for name in ("ringcrawl", "scrapy", "crawlee")}}


def _compare(name: str, workload: workloads.Workload, crawlers: tuple[str, ...], repeat: int) -> Figures:
    runs: dict[str, list[Figures]] = {crawler: [] for crawler in crawlers}
    expected: set[str] = set()
    with scratch() as folder, nginx.serve(folder / "nginx", workload.roots, workload.scheme) as server:
        for crawler in crawlers * repeat:
            run, pages = _crawl(crawler, server, workload.per_host)
            expected = expected or pages
            if differing := sorted(pages ^ expected):
                say(f"{crawler} and {ONE} differ in {len(differing)} pages, such as {differing[:3]}")
            runs[crawler].append(run | {"differing": len(differing), "hosts": len(workload.roots)})
            say(f"{name}: {crawler} fetched {run['pages']:,} pages, {run['per_cpu']:,.0f} per CPU-second")
    return runs


def peer_command(module: str, seeds: str, output: str, per_host: int) -> list[str]:
    python = ["env", f"GLIBC_TUNABLES={MALLOC}", sys.executable]
    return [*python, "-c", _LAUNCH.format(module), seeds, output, str(per_host)]


def _command(crawler: str, folder: Path, per_host: int, authority: Path) -> list[str]:
    seeds, output, data = (str(folder / name) for name in ("seeds", "pages.jsonl", "data"))
    if crawler == CRAWLEE_100:
        return [*_command(CRAWLEE, folder, per_host, authority), "100"]
    if crawler in _MODULES:
        return peer_command(_MODULES[crawler], seeds, output, per_host)
    if crawler == WGET:
        flags = ["--no-config", "--no-hsts", "-q", "-r", "-l", "inf", "--follow-tags=a", "--compression=gzip"]
        return ["wget", *flags, f"--ca-certificate={authority}", "-i", seeds, "-P", data]
    flags = ["--nodes", "3" if crawler == THREE else "1", "--delay", "0", "--host-concurrency", str(per_host)]
    return [*meter.RINGCRAWL, "crawl", *flags, "-i", seeds, "--data", data, "-o", output]


def _crawl(crawler: str, server: nginx.Server, per_host: int) -> tuple[Figures, set[str]]:
    with scratch() as folder:
        (folder / "seeds").write_text("\n".join(server.seeds))
        command, sent = _command(crawler, folder, per_host, server.authority), _loopback_bytes()
        exits = (0, _WGET_SAW_404) if crawler == WGET else (0,)
        run = meter.run(command, folder, exits=exits, SSL_CERT_FILE=str(server.authority))
        sent, requests = _loopback_bytes() - sent, server.take_requests()
        served = [request for request in requests if request.status == "200" and request.path != "/robots.txt"]
        if not (pages := {request.origin + request.path for request in served}):
            raise RuntimeError(f"{crawler} fetched nothing:\n{(folder / 'stderr').read_text()[-3000:]}")
        totals = {"disk": size(folder / "data"), "loopback": sent, "body": sum(int(r.size) for r in served)}
        output = Counter[str]() if crawler == WGET else _read_output(folder / "pages.jsonl", pages)
    totals |= {key: output[key] for key in ("text", "links", "jsonl")}
    return {
        **run,
        **{key: total / len(pages) for key, total in totals.items()},
        "pages": len(pages),
        "per_cpu": len(pages) / run["cpu"],
        "requests": len(requests),
        "connections": len({request.connection for request in requests}),
        "forbidden": sum(request.path.startswith(FORBIDDEN) for request in requests),
        "incomplete": 0 if crawler == WGET else len(pages) - output["complete"],
    }, pages


def _loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def _read_output(path: Path, pages: set[str]) -> Counter[str]:
    totals, complete = Counter(jsonl=path.stat().st_size), set()
    with path.open("rb") as file:
        for record in map(json.loads, file):
            if record["url"] in pages and record["title"] and record["text"]:
                complete.add(record["url"])
                totals.update(text=len(record["text"]), links=len(record["links"]))
    totals["complete"] = len(complete)
    return totals


def medians(figures: Figures) -> dict[str, dict[str, Figures]]:
    return {name: {crawler: median(runs) for crawler, runs in each.items()} for name, each in figures["runs"].items()}


def report(figures: Figures) -> Iterator[str]:
    yield ", ".join(f"{name} {number}" for name, number in figures["versions"].items())
    results = medians(figures)
    columns = {"pages": "Pages", "requests": "Requests", "connections": "Connections", "cpu": "CPU s", "wall": "Wall s"}
    columns |= {"mb": "Peak MB", "text": "Characters a page", "links": "Links a page"}
    for name, crawlers in figures["runs"].items():
        yield f"### {name} ({results[name][ONE]['hosts']:.0f} hosts)"
        rows = [(crawler, _spread(runs), *map(median(runs).get, columns)) for crawler, runs in crawlers.items()]
        yield table(["Crawler", "Pages per CPU-second", *columns.values()], rows)
    yield "### Bytes a page"
    yield table(
        ["Workload", "Body, gzipped", "JSONL", "Disk, 1 copy", "Disk, 2 copies", "Between peers"],
        [(name, *_sizes(results[name][ONE], results[name][THREE])) for name in (DEEP, BROAD, HEAVY)],
    )
    yield measures(
        row for name in (DEEP, BROAD, HEAVY) for row in _comparisons(name, results[name], figures["runs"][name])
    )


def _spread(runs: list[Figures]) -> str:
    rates = [run["per_cpu"] for run in runs]
    return f"{median(runs)['per_cpu']:,.0f}" + (f" ({min(rates):,.0f} to {max(rates):,.0f})" if runs[1:] else "")


def _sizes(one: Figures, three: Figures) -> tuple[float, ...]:
    return one["body"], one["jsonl"], one["disk"], three["disk"], three["loopback"] - one["loopback"]


def _comparisons(name: str, results: Figures, runs: Figures) -> Iterator[tuple[str, object]]:
    ours = results[ONE]["per_cpu"]
    for peer in (SCRAPY, FASTEST, CRAWLEE, CRAWLEE_100):
        ratio = ours / results[peer]["per_cpu"]
        yield f"{name}: against {peer}", f"{ratio:.2f}×"
    share = results[THREE]["per_cpu"] / ours
    yield f"{name}: three nodes against one", f"{share:.0%}"
    for key in ("text", "links"):
        gap = max(abs(run[key] / results[ONE][key] - 1) for crawler, run in results.items() if crawler != WGET)
        yield f"{name}: widest gap in the amount of {key} written", f"{gap:.1%}"
    for key, label in {
        "differing": "pages that not all fetched",
        "incomplete": "pages without title or text",
        "forbidden": "requests against robots.txt",
    }.items():
        worst = max(run[key] for each in runs.values() for run in each)
        yield f"{name}: {label}", worst
