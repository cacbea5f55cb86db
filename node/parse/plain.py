"""Plain text, which may be a list of URLs."""

import re

from ringcrawl.node.common.outlinks import LinkKind
from ringcrawl.node.parse.prose import headline
from ringcrawl.node.parse.reading import Reading

_URL_LINE = re.compile(r"^[ \t]*+(https?://.++)", re.IGNORECASE | re.MULTILINE)
_ONLY_URLS = re.compile(r"(?:\s*+https?://\S++[ \t]*+(?:\n|\Z))++\s*+", re.IGNORECASE)


def read_plain(page: Reading, body: bytes) -> None:
    page.text = text = page.decode(body).replace("\r\n", "\n").replace("\r", "\n")
    if page.document.sitemap or _ONLY_URLS.fullmatch(text):
        page.kind = LinkKind.LINE
        for line in _URL_LINE.findall(text):
            page.add_link(line)
    elif not text.startswith(("{", "[")):  # the first line of JSON is no title
        page.title = headline(text)


def read_script(page: Reading, body: bytes) -> None:
    page.text = page.decode(body)
