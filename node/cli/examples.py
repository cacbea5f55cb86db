"""What the summary says of example pages."""

from collections.abc import Sequence

from ringcrawl.node.cli.common import count, say
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.export.record import content
from ringcrawl.node.plugins.linkcheck.verdicts import follow


def check_examples(pages: Pages, examples: Sequence[str], keywords: Sequence[str]) -> None:
    """Name the examples that gave no text, and raise if that leaves the crawl without a topic."""

    def look(url: str) -> Found | None:
        return pages.look([url], content=True).get(url)

    urls, causes = dict.fromkeys(parse_seed(text).url for text in examples), []
    for url in urls:
        finding = follow(url, look)
        found = look(finding.end)
        if not (found and found.page.result and found.page.result.kind and (content(found).text or "").strip()):
            causes.append(f"\n  {url}: {finding.reason or 'it has no text to learn from'}")
    if causes and len(causes) == len(urls) and not keywords:
        raise RingcrawlError(f"no example gave a page to learn from, so no link was followed:{''.join(causes)}")
    if causes:
        say(f"Nothing was learnt from {count(len(causes), 'example')}:{''.join(causes)}")
