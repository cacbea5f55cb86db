"""The URLs that a browser loads for a piece of CSS. Each character is looked at a bounded number of times."""

import re
from collections.abc import Iterator

_ESCAPE = r"\\(?:[0-9a-fA-F]{1,6}[ \t\n]?|.)"
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)
    | "(?P<double>(?:[^"\\\n]++|{_ESCAPE})*+)"? | '(?P<single>(?:[^'\\\n]++|{_ESCAPE})*+)'?
    | (?P<name>@?(?:[\w\x80-\U0010ffff-]++|{_ESCAPE})++\(?)
    | (?P<mark>[();{{}}])""",
    re.DOTALL | re.VERBOSE | re.ASCII,
)
_UNQUOTED = re.compile(r"""[ \t\n]*+(?!["'])((?:[^)\\]++|\\.)*+)\)?""", re.DOTALL)
_WELL_FORMED = re.compile(rf"""((?:[^ \t\n"'(\\]++|{_ESCAPE})*+)[ \t\n]*+""", re.DOTALL)
_ESCAPES = re.compile(_ESCAPE, re.DOTALL)
_NEWLINE = re.compile(r"\r\n?|\f")
_TAKE_STRINGS = ("url(", "src(", "image-set(", "-webkit-image-set(")
_ONLY_NAME_URLS = ("@namespace", "@supports", "@document", "@-moz-document")


def css_urls(css: str) -> Iterator[str]:
    """As they are written, but unescaped."""
    css, position = _NEWLINE.sub("\n", css), 0
    functions: list[str] = []  # those that are open
    previous, loads = "", True
    while token := _TOKEN.search(css, position):
        position, kind = token.end(), token.lastgroup
        if kind is None:
            continue
        text = _unescaped(token[kind])
        if kind in ("double", "single"):
            wanted = previous == "@import" or (functions and functions[-1] in _TAKE_STRINGS)
            if loads and wanted and (position > token.end(kind) or position == len(css)):
                yield text
            previous = ""
            continue
        previous = text = text.lower()
        if text == "url(" and (unquoted := _UNQUOTED.match(css, position)):
            position = unquoted.end()
            if loads and (url := _WELL_FORMED.fullmatch(unquoted[1])):
                yield _unescaped(url[1])
        elif token[0] in (";", "{", "}"):
            functions, loads = [], True
        elif token[0] == ")":
            del functions[-1:]
        elif text.endswith("("):
            functions.append(text)
        if text.rstrip("(") in _ONLY_NAME_URLS:
            loads = False


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    text = escape[0][1:]
    if text[0] not in "0123456789abcdefABCDEF":
        return "" if text == "\n" else text
    code = int(text, 16)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"
