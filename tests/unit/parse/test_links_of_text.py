import json

import pytest

from ringcrawl.node.common.packing import unpack
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document

SITE = "http://site.test"


def links(body, type="text/markdown", at="/a", header=""):
    head = f"HTTP/1.1 200 OK\r\nLink: {header}\r\n\r\n".encode()
    parsed = parse(Document(SITE + at, type, "", [], None, body.encode(), 10**7, "RingCrawl", False, head=head))
    return [link["url"].removeprefix(SITE + "/") for link in json.loads(unpack(parsed.content))["links"]]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("<?page=2>; rel=next", ["a?page=2"]),
        ('</1>; rel="prev", </3?a=1,2;b>;REL = "last Next"', ["3?a=1,2;b"]),
        (r'</1>; title="\", </2>; rel=next"; rel=prev', []),
        ("</1>; rel=prev; rel=next, </2>; rel=nextish", []),
        ('</1>; rel=next; anchor="/other"', []),
        ("</1>; rel=prev\r\nlink: </2>; rel=next", ["2"]),
    ],
)
@pytest.mark.parametrize("type", ["application/json", "text/html", "application/octet-stream"])
def test_a_header_names_the_next_page(header, expected, type):
    assert links("[]", type, header=header) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [A](a.md): about\r\n- [B [1]](<b c.md> 'title')", ["a.md", "b%20c.md"]),
        (r"[x](a_(b)) [y](c\_d?e=1&amp;f=2&copy=3) \[no](no)", ["a_(b)", "c_d?e=1&f=2&copy=3"]),
        ("[![badge](img.png)](target)", ["target"]),
        ('[x][One] [two][] [three] [none]\n\n[one]: 1 "t"\n[two]: <2>\n[Three]: 3\n[unused]: 4', ["1", "2", "3"]),
        (f"<{SITE}/1> (see {SITE}/2). [{SITE}/3](3) <a class=x href='4'>", ["1", "2", "3", "4"]),
        ("`[a](no)` `` ` [b](no) `` [`c`](1) ` [d](2)", ["1", "2"]),
        ("````md\n```\n[a](no)\n```\n````\n[b](1)\n> ~~~\n> [c](no)\n> ~~~\n```\n[d](no)", ["1"]),
        ("text\n\n    [a](no)\n\n- item\n\n    - [b](1)\n\n          [c](no)\n\n[d](2)", ["1", "2"]),
        ("<!-- [a](no) --> [b](1)\n<!--\n\n[c](no)\n-->\n[d\ne](2)", ["1", "2"]),
    ],
)
def test_the_links_of_markdown(text, expected):
    assert links(text) == expected


@pytest.mark.parametrize(("at", "found"), [("/llms.txt", True), ("/README.md?raw=1", True), ("/notes.txt", False)])
def test_plain_text_is_markdown_by_its_name(at, found):
    assert bool(links("# Docs\n[A](a)", "text/plain", at)) == found
