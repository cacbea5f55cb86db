"""How well and how fast duplicates are found: python -m benchmarks.duplicates FOLDER_OF_HTML..."""

import random
import resource
import sys
import time
from contextlib import closing
from pathlib import Path

import lxml.html

from ringcrawl.node.export.duplicates import Duplicates
from ringcrawl.node.export.fingerprint import fingerprint
from ringcrawl.node.parse.derive.details import derive
from ringcrawl.node.parse.html import text_of


def edited(text: str, share: float, rng: random.Random) -> str:
    """Scattered words are replaced, which breaks the most runs."""
    words = text.split()
    for n in rng.sample(range(len(words)), round(share * len(words))):
        words[n] = f"edit{n}"
    return " ".join(words)


def quality(folders: list[str]) -> None:
    rng, urls, comparable = random.Random(1), [], []
    with closing(Duplicates()) as duplicates:
        for path in sorted(path for folder in folders for path in Path(folder).absolute().rglob("*.html")):
            url, html = f"https://docs.test{path}", path.read_text()
            shown, title = text_of(html), lxml.html.fromstring(path.read_bytes()).findtext(".//title") or ""
            text = derive(url, html, shown, ["main_words"], {}, {})["main_words"] or shown
            urls.append(url)
            if found := fingerprint(text, title, shown, html):
                duplicates.add(url, found)
            if found and found.runs:
                comparable.append(url)
                for percent in (1, 5):
                    copy = fingerprint(edited(text, percent / 100, rng), title, shown)
                    assert copy
                    duplicates.add(f"{url}?{percent}", copy, depth=1)
        duplicates.group()
        joined = [(url, kept) for url in urls if (kept := duplicates.original(url))]
        print(f"{len(joined)} of {len(urls)} pages collapsed", *joined, sep="\n")
        for percent in (1, 5):
            caught = sum(duplicates.original(f"{url}?{percent}") == url for url in comparable)
            print(f"{percent}% edits: {caught} of {len(comparable)} caught")


def copies(count: int) -> None:
    found, began = fingerprint(" ".join(map(str, range(500)))), time.process_time()
    assert found
    with closing(Duplicates()) as duplicates:
        for n in range(count):
            duplicates.add(f"https://copies.test/{n}", found)
        duplicates.group()
        joined = sum(1 for _ in duplicates.copies("https://copies.test/0"))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{joined:,} of {count:,} copies joined in {time.process_time() - began:.1f} CPU-s; peak {memory} MiB")


if __name__ == "__main__":
    copies(100_000)
    copies(1_000_000)
    quality(sys.argv[1:])
