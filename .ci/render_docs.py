"""Copies the repository into a folder, with its Markdown as GitHub shows it, for `ringcrawl check`."""

import re
import shutil
import sys
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]


def render(text: str) -> str:
    markdown = MarkdownIt().enable("table")
    tokens = markdown.parse(text)
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            token.attrs["id"] = re.sub(r"[^\w -]", "", tokens[at + 1].content.lower()).replace(" ", "-")
    return "<!doctype html><meta charset=utf-8>" + markdown.renderer.render(tokens, markdown.options, {})


site = Path(sys.argv[1])
shutil.copytree(ROOT, site, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.html"))
for page in [*site.glob("*.md"), *site.glob("docs/*.md"), *site.glob("benchmarks/*.md")]:
    page.with_suffix(".md.html").write_text(render(page.read_text()))  # which is served for `page.md`
    page.unlink()
for folder in filter(Path.is_dir, site.iterdir()):
    (folder / "index.html").write_text("<!doctype html><title>A listing</title>")
