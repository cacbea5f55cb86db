"""A file that is Markdown already. It stays as it is, but that its HTML is escaped."""

import re

from markdown_it import MarkdownIt

from ringcrawl.node.parse.trees import fit

# What is harmless comes first: an escape, a span of code, and an autolink.
_TAG = re.compile(
    r"(\\.|(?<!`)(`++)(?:[^`\n]++|(?!\2(?!`))`++){1,50}?\2(?!`)|<(?:https?://|[\w.+-]++@)[^\s<>]*+>)|<(?=[A-Za-z/!?])"
)
_ANY_TAG = re.compile(r"(\\.)|<(?=[A-Za-z/!?])")


def from_markdown(text: str) -> str:
    lines = fit(text).strip("\n").split("\n")
    code = {
        number
        for token in MarkdownIt("commonmark", {"html": False}).disable("inline").parse("\n".join(lines))
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }

    def escaped(tag: re.Pattern[str]) -> str:
        return "".join(
            (line if number in code else tag.sub(lambda match: match[1] or "&lt;", line)) + "\n"
            for number, line in enumerate(lines)
        )

    # Stray backticks can make a tag look like code.
    return escaped(_ANY_TAG) if _has_html(markdown := escaped(_TAG)) else markdown


def _has_html(markdown: str) -> bool:
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown) if "<" in markdown else []
    return any(token.type.startswith("html") for block in blocks for token in (block, *(block.children or ())))
