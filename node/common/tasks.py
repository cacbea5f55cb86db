"""The task that stands for the rest of a URL template. It gets a result without a request, and expands to seeds.

It is passed to the ring as a seed, written as its record's key: a URL of the template, "#", and the task.
"""

from urllib.parse import quote, unquote

from ringcrawl.node.common.templates import Template


def is_template(key: str) -> bool:
    return key.partition("#")[2][:1].isdigit()


def template_key(url: str, template: Template, start: int) -> str:
    """`url` is one of the template's URLs. The task joins its host's queue."""
    return f"{url}#{start}:{quote(template.text, safe='{}/:?&=,', errors='replace')}"


def template_of(key: str) -> tuple[Template, int]:
    """The template, and how many of its members are done; or of its origins, if it has several."""
    start, _, text = key.partition("#")[2].partition(":")
    return Template.read(unquote(text)), int(start)


def seeds_in(key: str) -> int:
    """How many seeds a seed's key stands for."""
    return template_of(key)[0].size if is_template(key) else 1
