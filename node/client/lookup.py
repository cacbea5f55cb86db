"""The record of a URL as a person types it."""

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.tasks import is_template, template_of
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.config.seeds import Seed
from ringcrawl.protocol.records import Page

UNKNOWN = "it is no seed, and no page that was fetched links to it"


def look_up(pages: Pages, text: str, seed: Seed, content: bool = False) -> Found | None:
    """`seed` is the text, parsed."""
    spellings = [seed.url, *([seed.url.replace("https:", "http:", 1)] if seed.guessed else [])]
    if "{" in text and (literal := normalise(text)):  # a link may hold braces
        spellings.append(literal)
    known = pages.look(spellings, content=content).values()
    found = max(known, key=lambda found: bool(found.page.result and found.page.result.status), default=None)
    return found or _member(pages, spellings) or next((post for url in spellings for post in pages.posts(url)), None)


def _member(pages: Pages, urls: list[str]) -> Found | None:
    """The record that a seed will get when its template has come that far."""
    for key, task in pages.look(urls, templates=True).items():
        for url in urls:
            if is_template(key) and template_of(key)[0].has(url):
                return Found(Page(url, task.page.host_id, 0, task.page.via), task.state, None)
    return None
