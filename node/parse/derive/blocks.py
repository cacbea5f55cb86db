"""The blocks of a Markdown text, and the same text without its links' targets."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

CODE = ("fence", "code_block")
CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?:[^`\n]++|(?!(?P=ticks)(?!`))`++){1,50}?(?P=ticks)(?!`)"
TARGET = r"""\((?:<[^<>\n]*+>|(?:[^\s()]++|\([^\s()]*+\))*+)(?: ++(?:"[^"\n]*+"|'[^'\n]*+'))?\)"""

_INLINE = re.compile(rf"\\.|{CODE_SPAN}|(?P<opens>!?\[)|(?P<closes>\](?:{TARGET})?)")
_LEAD = re.compile(r"(?:[ >]|[-+*] |\d{1,9}[.)] )*+")
_MARKER = re.compile(r"\d{1,9}(?=[.)](?: |$))|(?=>|[-+*#=]++(?: |$))")


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable("table").disable("inline")


def blocks_of(markdown: str) -> list[Token]:
    """Their `map` counts lines that end in a line feed."""
    return _parser().parse(markdown.replace("\r", " "))


def without_targets(markdown: str) -> str:
    """A link leaves its text, and an image its description. Each line keeps its number."""
    if "](" not in markdown:
        return markdown
    code = {line for block in blocks_of(markdown) if block.type in CODE and block.map for line in range(*block.map)}
    lines = enumerate(markdown.split("\n"))
    return "\n".join(line if number in code or "](" not in line else _bare(line) for number, line in lines)


def _bare(line: str) -> str:
    pieces, opened, end = list[str](), list[int](), 0
    for match in _INLINE.finditer(line):
        pieces += line[end : match.start()], match[0]
        end = match.end()
        if match["opens"]:
            opened.append(len(pieces) - 1)
        elif match["closes"] and opened:
            opening = opened.pop()
            if match["closes"] != "]":
                pieces[opening] = pieces[-1] = ""
    bare, lead = "".join(pieces) + line[end:], _LEAD.match(line)
    # The text of a link that began the line must not become a heading or a list.
    if lead and line.startswith(("[", "!["), lead.end()) and (marker := _MARKER.match(bare, lead.end())):
        return f"{bare[: marker.end()]}\\{bare[marker.end() :]}"
    return bare


def plain_text(inline: str) -> str:
    """Of a heading."""
    tokens = _inline_parser().parseInline(inline)[0].children or ()
    return " ".join("".join(" " if token.type.endswith("break") else token.content for token in tokens).split())


@cache
def _inline_parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
