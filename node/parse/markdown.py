"""The links of a Markdown file, found in linear time. Those in code and comments are only shown, and are left out."""

import html
import re
from collections.abc import Iterator

from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.text import squeeze

_NAMED = re.compile(r"\.(?:md|mdx|markdown)\Z|/llms(?:-[\w-]+)?\.txt\Z", re.IGNORECASE)
_LINE = re.compile(r"(?P<quotes>(?: {0,3}+> ?+)*+)(?P<indent> *+)(?P<bullet>(?:[-+*]|\d{1,9}[.)]) ++)?(?P<rest>.*)")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
_DEFINITION = re.compile(r"""\[(?!\^)([^\[\]]++)\]: *+(<[^<>]*+>|\S++)(?: ++["'(].*| *+)""")
_TOKEN = re.compile(
    r"""\\.|`++|!?\[|\]|<!--|<(?P<auto>https?://[^\s<>]++)>|<a\s(?:[^<>]*?\s)?href=["']?(?P<href>[^\s"'<>]++)"""
    r"|(?<![^\s(*_~|])(?P<bare>https?://[^\s<>`|\[\]\"]++)",
    re.IGNORECASE,
)
_TARGET = re.compile(
    r"\(\s*+(<[^<>\n]*+>|(?:[^\s()\\]|\\.|\((?:[^\s()]|\([^\s()]*+\))*+\))*+)"
    r"""(?:\s++(?:"[^"]*+"|'[^']*+'|\([^()]*+\)))?\s*+\)"""
)
_LABEL = re.compile(r"\[([^\[\]]*+)\]")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#?\w{1,32};")
_LONGEST_TEXT = 1000


def is_markdown(url: str, content_type: str) -> bool:
    return "markdown" in content_type.lower() or bool(_NAMED.search(url.partition("?")[0]))


def read_links(page: Reading, text: str) -> None:
    targets: dict[str, str] = {}
    for paragraph in [*_paragraphs(text, targets)]:  # a label may be defined after its use
        for href, label, is_image in _links(paragraph, targets):
            if not is_image:
                page.add_link(href, label)
            elif page.document.requisites:
                page.add_requisite(href, label)


def _paragraphs(text: str, targets: dict[str, str]) -> Iterator[str]:
    """The runs of lines outside code blocks. The definitions of labels go into `targets`."""
    lines: list[str] = []
    fence, margin, commented = "", 0, False  # the margin is where the text of the last list item starts
    for line in map(_LINE.match, text.expandtabs(4).split("\n")):
        assert line
        indent, bullet, rest = len(line["indent"]), line["bullet"] or "", line["rest"]
        if fence:
            fence = "" if rest.startswith(fence) and not (bullet or rest.strip(fence[0] + " ")) else fence
            continue
        if commented or (rest.startswith("<!--") and "-->" not in rest):
            commented = "-->" not in rest
            continue
        if not lines and indent >= margin + 4:
            continue
        if bullet or (rest and not lines and indent < margin):
            margin = indent + len(bullet)
        opening, definition = _FENCE.match(rest), _DEFINITION.fullmatch(rest)
        if opening or definition or bullet or not rest or rest.startswith("#"):
            yield "\n".join(lines)
            lines = []
        if opening:
            fence = opening[0]
        elif definition:
            targets.setdefault(squeeze(definition[1]).casefold(), definition[2])
        elif rest.startswith("#"):
            yield rest
        elif rest:
            lines.append(rest)
    yield "\n".join(lines)


def _links(text: str, targets: dict[str, str]) -> Iterator[tuple[str, str, bool]]:
    """Each link's target, its text, and whether it is an image."""
    last_run = {run[0]: run.start() for run in re.finditer("`+", text)}
    last_comment_end, place = text.rfind("-->"), 0
    opened: list[re.Match[str]] = []
    while token := _TOKEN.search(text, place):
        place, mark = token.end(), token[0]
        if token.lastgroup == "bare":
            if not (opened and text.startswith("](", place)):
                yield _trimmed(mark), "", False
        elif token.lastgroup:
            yield _plain(token[token.lastgroup]), "", False
        elif last_run.get(mark, 0) >= place:
            runs = re.compile("`+").finditer(text, place)
            place = next(run.end() for run in runs if run[0] == mark)
        elif mark == "<!--" and last_comment_end >= place:
            place = text.index("-->", place)
        elif mark in ("[", "!["):
            opened.append(token)
        elif mark == "]" and opened:
            start = opened.pop()
            label = squeeze(text[start.end() : min(token.start(), start.end() + _LONGEST_TEXT)])
            href: str | None
            if after := _TARGET.match(text, place):
                href = after[1]
            else:
                after = _LABEL.match(text, place)
                href = targets.get((squeeze(after and after[1]) or label).casefold())
            if href is not None:
                place = after.end() if after else place
                yield _plain(href.removeprefix("<").removesuffix(">")), _plain(label), start[0] == "!["


def _plain(text: str) -> str:
    return _ESCAPE.sub(lambda match: match[1] or html.unescape(match[0]), text)


def _trimmed(url: str) -> str:
    """A URL in prose, without the punctuation that follows it."""
    end, unopened = len(url), url.count(")") - url.count("(")
    while url[end - 1] in "?!.,:;*_~'" or (url[end - 1] == ")" and (unopened := unopened - 1) >= 0):
        end -= 1
    return url[:end]
