"""Measure ringcrawl, and print the figures. Use an idle machine."""

import argparse
import compileall
import json
import os
import platform
import sys
import time
from pathlib import Path

import psutil

from benchmarks import namespace
from benchmarks.parts import bloom, changes, hosts, idle, peers, queue, scaling, search, stream
from benchmarks.plot import draw, lacking
from benchmarks.tables import Figures, say
from ringcrawl.node.client.local import cores

PARTS = {
    "peers": peers,
    "scaling": scaling,
    "hosts": hosts,
    "idle": idle,
    "bloom": bloom,
    "queue": queue,
    "changes": changes,
    "search": search,
    "stream": stream,
}
HERE = Path(__file__).parent


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, metavar="X", help="multiplies the sizes (default: 1)")
    parser.add_argument(
        "--repeat", type=int, default=1, metavar="N", help="the median of N runs, but for queue and changes"
    )
    parser.add_argument("--saved", action="store_true", help="measure nothing: print and draw the saved figures")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    if not (0 < options.scale <= 10 and options.repeat >= 1):
        parser.error("--scale must be above 0 and at most 10, and --repeat at least 1")
    return options


def load(path: Path) -> Figures:
    return json.loads(path.read_text()) if path.exists() else {}


def measure(name: str, scale: float, repeat: int) -> Figures:
    say(f"Measuring {name}")
    # Installing compiles a package's modules, but nothing has done so for a checkout.
    for package in ("benchmarks", "node", "protocol", "ring"):
        compileall.compile_dir(package, quiet=1)
    began, memory = time.monotonic(), psutil.virtual_memory().total / 2**30
    return {
        "figures": PARTS[name].measure(scale, repeat),
        "seconds": time.monotonic() - began,
        "setting": f"{time.strftime('%Y-%m-%d')}, {cores()} {platform.machine()} cores, {memory:.0f} GiB, "
        f"Python {platform.python_version()}, scale {scale:g}",
    }


def main() -> None:
    options = arguments()
    if not options.saved:
        namespace.enter([sys.executable, "-m", "benchmarks", *sys.argv[1:]])
    os.chdir(HERE.parent)
    path = HERE / "results" / f"scale-{options.scale:g}.json"
    path.parent.mkdir(exist_ok=True)
    for name in (name for name in PARTS if name in (options.parts or PARTS)):
        if not options.saved:
            result = measure(name, options.scale, options.repeat)
            path.write_text(json.dumps(load(path) | {name: result}, indent=1))
        if result := load(path).get(name):
            heading = f"## {name}\n\n{result['setting']}; took {result['seconds']:,.0f} s."
            text = "\n\n".join([heading, *PARTS[name].report(result["figures"])])
            print(text, end="\n\n", flush=True)
    say(f"Raw figures: {path}")
    plot(path, published=options.scale == 1)


def plot(path: Path, *, published: bool) -> None:
    results = {name: result["figures"] for name, result in load(path).items()}
    picture = HERE / "speed.png" if published else path.with_suffix(".png")
    if published and (parts := lacking(results)):
        say(f"{picture} is left as it is, for want of figures from: {', '.join(parts)}")
    elif draw(results, picture):
        say(f"Plot: {picture}")


if __name__ == "__main__":
    main()
