"""How well main text and Markdown tell content from boilerplate: python -m benchmarks.content FOLDER

FOLDER is `tests` in the source distribution of trafilatura 0.5.0. Its tests name, for each of about a hundred news and
blog pages, passages that belong to the content and passages that do not. They are read here, and never run.
A few of the wanted passages are readers' comments, which ringcrawl leaves out on purpose.
"""

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import lxml.html
from markdown_it import MarkdownIt
from w3lib.encoding import html_to_unicode

from ringcrawl.node.parse.derive.details import derive


def annotated(folder: Path) -> Iterator[tuple[str, str, dict[str, bool]]]:
    """Each page's URL and HTML, and whether each passage is content."""
    nodes = ast.parse((folder / "unit_tests.py").read_text()).body
    files = next(ast.literal_eval(n.value) for n in nodes if ast.unparse(n).startswith("MOCK_PAGES ="))
    pages: dict[str, dict[str, bool]] = {}
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        url = None
        for statement in function.body:
            for node in ast.walk(statement):
                match node:
                    case ast.Constant(str(text)) if text in files:
                        url = text
                    case ast.Compare(ast.Constant(str(text)), [ast.In() | ast.NotIn() as test], [ast.Name("result")]):
                        if url and "<" not in text:
                            pages.setdefault(url, {})[text] = isinstance(test, ast.In)
    for url, passages in pages.items():
        body = (folder / "cache" / files[url]).read_bytes()
        yield url, html_to_unicode(None, body)[1], passages


def shown(markdown: str) -> str:
    return lxml.html.fromstring(f"<div>{MarkdownIt().enable('table').render(markdown)}</div>").text_content()


def main(folder: Path) -> None:
    counts = {"main_text": Counter[tuple[bool, bool]](), "markdown": Counter[tuple[bool, bool]]()}
    pages = list(annotated(folder))
    for url, html, passages in pages:
        for field, text in derive(url, html, None, counts, {}, {}).items():
            text = " ".join((shown(text or "") if field == "markdown" else text or "").split())
            for passage, is_content in passages.items():
                is_kept = " ".join(passage.split()) in text
                counts[field][is_content, is_kept] += 1
                if is_kept != is_content:
                    print(field, "kept" if is_kept else "lost", url[:60], repr(passage[:50]), file=sys.stderr)
    for field, count in counts.items():
        right, kept, lost = count[True, True], count[False, True], count[True, False]
        score = 2 * right / (2 * right + kept + lost)
        print(f"{field}: F1 {score:.3f} on {len(pages)} pages; {right} passages found, {lost} lost, {kept} in excess")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
