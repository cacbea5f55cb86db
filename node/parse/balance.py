"""Mends the tags of broken XML.

When libxml2 recovers, any end tag closes the innermost element. Surplus ones therefore end the document
early, and missing ones nest it until the parser gives up.
"""

import re

_DEEPEST = 200
_ENTRIES = {"item", "entry", "url", "sitemap"}  # each ends the one before it, and gets room for its children
_NAME = r"[^\W\d][\w.-]*+(?::[^\W\d][\w.-]*+)?"
_MARKUP = re.compile(
    rf"""(?P<data><!\[CDATA\[.*?(?:\]\]>|\Z)) | <!--.*?(?:-->|\Z) | <[?!][^<>]*+>
    | <(?P<end>/?)(?P<name>{_NAME})(?P<rest>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+'|["'])*+)>
    | (?P<bare><|\]\]>)""",
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf"""\s({_NAME})\s*+=\s*+(?:("[^"]*+"|'[^']*+')|([^\s"']++))""")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def balanced(markup: str) -> str:
    """The markup, which starts at its root, with every end tag in its place and the root open to the end."""
    stack: list[str] = []

    def close(depth: int) -> str:
        tags = "".join(f"</{name}>" for name in reversed(stack[depth:]))
        del stack[depth:]
        return tags

    def mend(match: re.Match[str]) -> str:
        name = match["name"]
        if not name:
            return "".join(f"&#{ord(c)};" for c in match["bare"]) if match["bare"] else match["data"] or ""
        depth = len(stack) - 1 - stack[::-1].index(name) if name in stack else 0
        if match["end"]:
            return close(depth) if depth else ""
        tags = close((depth or _DEEPEST // 2) if name.rpartition(":")[2] in _ENTRIES else _DEEPEST)
        attributes = {key: quoted or f'"{bare}"' for key, quoted, bare in _ATTRIBUTE.findall(match["rest"])}
        tags += f"<{name}" + "".join(f" {key}={value}" for key, value in attributes.items())
        if stack and match["rest"].endswith("/"):
            return tags + "/>"
        stack.append(name)
        return tags + ">"

    return _MARKUP.sub(mend, _CONTROLS.sub("", markup)) + close(0)
