"""The little that is noted of every HTML page, to tell which ones to examine for traps."""

from typing import TYPE_CHECKING

from ringcrawl.protocol.records import Result

if TYPE_CHECKING:
    from ringcrawl.node.parse.reading import Reading  # imports lxml

NOT_FOUND = 1  # it says that something is missing
YIELDED = 2  # it showed something new; the trap detector sets this
SCRIPTED = 4  # it has a script and little text
SIZE_SHIFT = 3  # the text's length takes the bits above

_SHORT, _WITH_MENUS = 400, 3000  # characters of text
_PLAIN = (
    *("not found", "t be found", "t exist", "t find", "no such ", "nothing found", "error 404", "404 error"),
    *("nicht gefunden", "introuvable", "no encontrad", "non trovat", "niet gevonden"),
)
_ALL = (*_PLAIN, "non trouvé", "não encontrad", "не найден", "不存在", "找不到", "未找到", "見つかりません")


def says_not_found(text: str) -> bool:
    return any(map(text.lower().__contains__, _PLAIN if text.isascii() else _ALL))


def annotate(page: "Reading", _: None) -> None:
    if page.markup is None:
        return
    said = text = page.text or ""
    if len(text) > _SHORT:
        said = page.heading if len(text) <= _WITH_MENUS else ""
    not_found = says_not_found(f"{(page.title or '')[:200]} {said[:_SHORT]}")
    page.slots["signature"] = len(text) << SIZE_SHIFT | NOT_FOUND * not_found | SCRIPTED * page.scripted


def signature_of(result: Result) -> int:
    return int(result.slot("signature") or 0)
