"""Work of the crawler's own that travels as a page, and so survives what pages survive.

Its key is a URL with a fragment, which no real page's key has.
"""

from urllib.parse import quote, unquote

from ringcrawl.node.common.templates import Template

DECOY = "#bait"  # a made-up URL, which is fetched to see how a site answers nonsense


def is_task(key: str) -> bool:
    return "#" in key


def is_template(key: str) -> bool:
    """The rest of a URL template. In its turn it gets a result without a request, and expands to more seeds."""
    return "#" in key and not key.endswith(DECOY)


def template_key(url: str, template: Template, start: int) -> str:
    """`url` is a member, whose host's queue the task joins."""
    return f"{url}#{start}:{quote(template.text, safe='{}/:?&=,', errors='replace')}"


def template_of(key: str) -> tuple[Template, int]:
    """The template, and how many of its members are done; or of its origins, if it has several."""
    start, _, text = key.partition("#")[2].partition(":")
    return Template.read(unquote(text)), int(start)


def seeds_in(key: str) -> int:
    """How many seeds a seed's key stands for."""
    return template_of(key)[0].size if is_template(key) else 1
