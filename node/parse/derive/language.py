"""A text's language. The text outweighs the page's own claim, which is often a template's."""

import re
from functools import cache
from itertools import chain, islice
from typing import Any

from turbohtml import Element

from ringcrawl.node.common import extras
from ringcrawl.node.parse.settle import assemble, settle

_WINDOWS, _WINDOW = 6, 500
_LINE, _SAMPLE = 160, 480
_FEWEST_LETTERS = 20
_ENOUGH_TO_OVERRULE = 50
_LETTERS_IN_A_SIGN = 6  # above the true ratio, since technical Chinese is full of English names and code
_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_][\w-]*)?\s*")
_CODES = {"iw": "he", "in": "id", "ji": "yi", "nb": "no", "nn": "no", "fil": "tl", "cmn": "zh", "yue": "zh"}
_CODES |= {"cn": "zh", "jp": "ja", "eng": "en", "deu": "de", "fra": "fr", "spa": "es", "zho": "zh"}
_ALIKE = ({"bs", "hr", "sr"}, {"id", "ms"}, {"da", "no"}, {"gl", "pt"}, {"gl", "es"}, {"xh", "zu"})
_SIGNS = re.compile("[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_KANA, _HANGUL = re.compile("[\u3041-\u30fa]+"), re.compile("[\uac00-\ud7a3]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"[=_{}<>\[\]()/\\|$#@*]")
_ENGLISH = frozenset({"the", "and", "that", "with", "this", "from", "which", "are", "you", "not", "be", "of", "for"})
_ENOUGH_BYTES, _WORD = 60, re.compile(r"[^\W\d_]{2,}")
_AROUND = """nav, aside, footer, pre, select, [role=navigation], [role=banner], [role=contentinfo], #footer, .footer,
    .copyright"""


def without_menus(markup: str) -> str | None:
    """The text of a page's content, found more cheaply than its main text is. None if too little is left to judge."""
    settle(root := assemble(markup))
    return text_without_menus(root)


def text_without_menus(root: Element) -> str | None:
    """Of a settled tree, which it uses up."""
    root.remove("head, script, style").remove(_AROUND)
    # A menu is made of links, however it is marked up. But so is the content of an index.
    scopes = [*root.select("main, [role=main]")[:1], root]
    linked = scopes[0].text
    root.remove("a[href]")
    texts = chain((scope.to_text() for scope in scopes), [linked])
    return next(filter(_is_enough, texts), None)


def _is_enough(text: str) -> bool:
    """Counted in bytes, since a Chinese character says as much as several letters."""
    words = islice(_WORD.finditer(_spread(text)), _ENOUGH_BYTES)
    return sum(len(word[0].encode()) for word in words) >= _ENOUGH_BYTES


def detect(text: str, declared: str | None) -> str | None:
    """An ISO 639-1 code. `declared` is a language tag, which decides only where the text does not."""
    claim = _code(declared or "")
    text = _spread(text)
    if not text.isascii() and (language := _by_script(text)):
        return "ja" if (language, claim) == ("zh", "ja") and len(text) < _ENOUGH_TO_OVERRULE else language
    sample = _prose(text)
    letters = _count(_LETTERS, sample)
    if letters < (_ENOUGH_TO_OVERRULE if claim and sample.isascii() else _FEWEST_LETTERS):
        return claim
    guess = _identifier().FindLanguage(text=sample.encode(errors="replace"))
    found = None if guess.language.endswith("-Latn") else _code(guess.language)
    if found in ("zh", "ja", "ko") or {found, claim} in _ALIKE or {found, claim} < _ALIKE[0]:
        return claim
    if found in ("id", "ms") and guess.probability > 0.45:  # the model divides its belief between the two
        return found
    english = len(_ENGLISH.intersection(sample.lower().split()))
    is_credible = claim and (claim != "en" or sample.isascii() or english)
    if found and guess.probability >= (0.95 if is_credible else 0.7):
        return found
    # The model is unsure of English that is full of names from code.
    if sample.isascii() and english >= 3:
        return "en"
    return claim


def _code(tag: str) -> str | None:
    match = _TAG.fullmatch(tag.lower())
    code = _CODES.get(match[1], match[1]) if match else ""
    return code if len(code) == 2 else None


def _spread(text: str) -> str:
    """A bounded part, taken from all over the text."""
    if len(text) <= _WINDOWS * _WINDOW:
        return text
    step = len(text) // _WINDOWS
    starts = (number * step + (step - _WINDOW) // 2 for number in range(_WINDOWS))
    return "\n".join(text[start : start + _WINDOW] for start in starts)


def _by_script(text: str) -> str | None:
    signs = "".join(_SIGNS.findall(text))
    if len(signs) < 2 or len(signs) * _LETTERS_IN_A_SIGN < _count(_LETTERS, text) - len(signs):
        return None
    if _count(_HANGUL, signs) * 3 > len(signs):
        return "ko"
    return "ja" if _count(_KANA, signs) * 10 > len(signs) else "zh"


def _prose(text: str) -> str:
    """The lines most like sentences, as menus and code mislead the model."""
    lines = sorted((line.strip() for line in text.split("\n")), key=len, reverse=True)[:24]
    lines.sort(key=lambda line: 12 * len(_CODE.findall(line, 0, _LINE)) - min(len(line), _LINE))
    share = max(_LINE, _SAMPLE // max(1, sum(len(line) > 60 for line in lines)))
    words = " ".join(line[:share] for line in lines)[: _SAMPLE * 2].split()
    return " ".join(word for word in words if not _CODE.search(word))[:_SAMPLE]


def _count(pattern: re.Pattern[str], text: str) -> int:
    return sum(map(len, pattern.findall(text)))


@cache
def _identifier() -> Any:
    extras.require("languages", "telling a language")
    import gcld3

    return gcld3.NNetLanguageIdentifier(min_num_bytes=0, max_num_bytes=_SAMPLE)
