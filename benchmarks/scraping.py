"""The same items from a generated shop, by a script and by a Scrapy spider, in pages per CPU-second."""

import argparse
import gzip
import json
import random
import statistics
import sys
from pathlib import Path

from benchmarks import meter, namespace, nginx
from benchmarks.crawlers import shop_script
from benchmarks.parts.peers import peer_command
from benchmarks.rings import scratch

_HOSTS, _LISTINGS, _CARDS, _PER_HOST = 8, 50, 24, 4
_WORDS = "steel kettle lid spout handle litre boil filter cord base copper glass quiet rapid warm light".split()  # noqa: SIM905


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(_WORDS, k=count))


def _write(path: Path, title: str, content: str) -> None:
    """With a menu and a footer of 40 links in all."""
    menu = "".join(f'<li class="entry"><a href="/section-{n}.html">Section {n}</a></li>' for n in range(30))
    footer = "".join(f'<a href="/about-{n}.html">About {n}</a> ' for n in range(10))
    head = f'<meta charset="utf-8"><title>{title}</title><link rel="stylesheet" href="/shop.css">'
    body = f"<nav><ul>{menu}</ul></nav><main><h1>{title}</h1>{content}</main><footer>{footer}</footer>"
    page = f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"
    path.with_suffix(".html.gz").write_bytes(gzip.compress(page.encode()))


def generate(root: Path) -> None:
    root.mkdir()
    rng = random.Random(1)
    for listing in range(_LISTINGS):
        cards = ""
        for number in range(listing * _CARDS, (listing + 1) * _CARDS):
            name, price = f"{_words(rng, 3)} {number}", f"{rng.uniform(5, 200):.2f}"
            cards += f'<div class="card"><a href="product-{number}.html">{name}</a><p class="cost">{price}</p></div>'
            features = "".join(f"<li>{_words(rng, 5)}</li>" for _ in range(6))
            about = "".join(f"<p>{_words(rng, 80)}</p>" for _ in range(6))
            content = f'<p class="price">{price}</p><ul class="features">{features}</ul>{about}'
            _write(root / f"product-{number}", name, content)
        onward = f'<a rel="next" href="page-{listing + 1}.html">Next</a>' * (listing + 1 < _LISTINGS)
        _write(root / (f"page-{listing}" if listing else "index"), "Kettles", cards + onward)


def _scrape(crawler: str, server: nginx.Server) -> tuple[float, list[str]]:
    with scratch() as folder:
        seeds, output = folder / "seeds", folder / "items.jsonl"
        seeds.write_text("\n".join(server.seeds))
        flags = ["--delay", "0", "--host-concurrency", str(_PER_HOST), "--scope", "page", "--data", folder / "data"]
        command = [
            *meter.RINGCRAWL,
            "crawl",
            "-i",
            seeds,
            *flags,
            "--script",
            shop_script.__file__,
            "--items",
            "-o",
            output,
        ]
        if crawler == "Scrapy":
            command = peer_command("scrapy_shop", str(seeds), str(output), _PER_HOST)
        cpu = meter.run([*map(str, command)], folder)["cpu"]
        pages = sum(request.status == "200" for request in server.take_requests())
        return pages / cpu, sorted(json.dumps(json.loads(line)) for line in output.read_bytes().splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=3)
    repeat = parser.parse_args().repeat
    namespace.enter([sys.executable, "-m", "benchmarks.scraping", *sys.argv[1:]])
    with scratch() as folder:
        generate(folder / "shop")
        with nginx.serve(folder / "nginx", {namespace.address(n): folder / "shop" for n in range(_HOSTS)}) as server:
            runs = [(crawler, *_scrape(crawler, server)) for crawler in ("ringcrawl", "Scrapy") * repeat]
    if any(items != runs[0][2] or len(items) != _HOSTS * _LISTINGS * _CARDS for _, _, items in runs):
        sys.exit("the crawlers did not give the same items")
    ours, theirs = (statistics.median(rate for _, rate, _ in runs[start::2]) for start in (0, 1))
    print(f"{len(runs[0][2]):,} items. ringcrawl {ours:,.0f}, Scrapy {theirs:,.0f}: {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()
