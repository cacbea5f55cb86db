"""Text to words, alike for pages and queries.

In scripts without spaces each character is a token, and each pair of neighbours a further term. So a word is found
wherever it stands, even where a segmenter would cut wrongly. Segmenting splits queries and decides the ranking.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cache
from operator import add

_HAN = "\u3005\u3007\u3400-\u9fff\U00020000-\U0003ffff"
_SCRIPTS = (_HAN, "\u3041-\u309f", "\u30a1-\u30ff", "\uac00-\ud7a3", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff")
_UNSPACED = "".join(_SCRIPTS)
# These apply to folded text, where all that is not ASCII belongs to a word.
LETTER = rf"[^\x00-/:-`{{-\x7f{_UNSPACED}]"
_LONGEST_WORD = 80
_TOKEN = re.compile(rf"[a-z](?:\+\+|#)(?![a-z])|{LETTER}{{1,{_LONGEST_WORD}}}|[{_UNSPACED}]")
_SIGNED = re.compile(r"[+#](?<=[a-z].)")
_SPACES = {code: code if _TOKEN.match(chr(code)) else 32 for code in range(128)}
_IDENTIFIER = re.compile(r"(?<![a-z0-9_])[a-z0-9]*+_[a-z0-9_]*")
_RUN = re.compile(f"[{_UNSPACED}]+")
_UNCUT = re.compile(f"[{_SCRIPTS[3]}{_SCRIPTS[4]}]")
_LONG_VOWEL = re.compile("ー(?<=[\u30a1-\u30ff]{4})(?![\u30a1-\u30ff])")  # サーバー is also spelt サーバ
_OPTION = re.compile(r"-(?<![^\s(\[|,/]-)-?[a-zA-Z][a-zA-Z0-9]{0,40}")
_KEYWORD = re.compile(r"(?:NOT|OR) \w{1,40}")
_HAN_RUN = re.compile(f"[{_HAN}]+")
_ONE_SCRIPT = re.compile("(" + "|".join(f"[{script}]+" for script in _SCRIPTS) + ")")
_ASCII = bytes(range(128))
_FEW_CHANGES = 80  # characters that are quicker to replace one by one than by a table
_SILENT = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u200c\u200d\u2060\ufe00-\ufe0f]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff]")
_HALF_WIDTH = re.compile("[\uff66-\uff9f]+")
_TITLE_PARTS = re.compile(r"\s[-\u2013\u2014\u00b7\u00bb]\s|[|\uff5c]")
_NUMBERING = re.compile(r"^(?:(?:[A-Z][a-z]+ )?(?:(?:\d+|[A-Z]|[IVX]+)\.)+\d*|第 ?\d+ ?章) ")
_VARIANTS = str.maketrans("ς著妳", "σ着你")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


class _Folds(dict[int, str]):
    def __init__(self, accents: bool) -> None:
        self._accents = accents

    def __missing__(self, code: int) -> str:
        plain = " "
        if _SILENT.match(char := chr(code)):
            plain = ""
        elif unicodedata.category(char)[0] in "LMN" or "\uff01" <= char <= "\uff5e":
            plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", char).casefold())
            if not self._accents:
                plain = unicodedata.normalize("NFKD", plain).translate(_PLAIN)
            plain = unicodedata.normalize("NFC", _SILENT.sub("", plain)).translate(_VARIANTS)
            if _HAN_RUN.match(plain):
                plain = _simplifier()(_simplifier()(plain))
        self[code] = plain
        return plain


_FOLDS, _BARE = _Folds(accents=True), _Folds(accents=False)


def clean(text: str) -> str:
    """As it is shown: on one line, without control characters."""
    text = " ".join(_UNPRINTABLE.sub(" ", text).split())
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _HALF_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text))


def _foreign(text: str) -> set[str]:
    return set(text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass"))


def _folded(text: str, folds: _Folds) -> str:
    if not text.isascii():
        changed = [char for char in _foreign(text) if folds[ord(char)] != char]
        if len(changed) > _FEW_CHANGES:
            return text.translate({ord(char): folds[ord(char)] for char in changed}).lower()
        for char in sorted(changed):
            text = text.replace(char, folds[ord(char)])
    return text.lower()


def fold(text: str) -> str:
    """Without case, width or traditional script. Each character is folded alone."""
    return _folded(text, _FOLDS)


def bare(text: str) -> str:
    """Folded, and without accents."""
    return _folded(text, _BARE)


class Offsets:
    """From a text's bare form back to the text."""

    def __init__(self, text: str) -> None:
        self._bare, self._original = [0], [0]  # where the two are in step again, after each change of length
        if odd := "".join(char for char in _foreign(text) if len(_BARE[ord(char)]) != 1):
            for match in re.finditer(f"[{odd}]", text):
                self._bare.append(self._bare[-1] + match.start() - self._original[-1] + len(_BARE[ord(match[0])]))
                self._original.append(match.end())
        self._original.append(len(text))

    def __getitem__(self, offset: int) -> int:
        n = bisect_right(self._bare, offset) - 1
        return min(self._original[n] + offset - self._bare[n], self._original[n + 1])


def words(folded: str) -> list[str]:
    if folded.isascii() and not (("++" in folded or "#" in folded) and _SIGNED.search(folded)):
        found = folded.translate(_SPACES).split()  # the same as the pattern finds, and faster
        if max(map(len, found), default=0) <= _LONGEST_WORD:
            return found
    return _TOKEN.findall(_LONG_VOWEL.sub("", folded))


def name(spelt: Iterable[str]) -> str:
    return " ".join(sorted(set(map(bare, spelt))))


def names(title: str) -> list[str]:
    """What a page may be called: its title or a part of that, with or without a section's number. Not stemmed."""
    parts = {title, *_TITLE_PARTS.split(title)}
    return sorted({name(words(fold(part))) for part in parts | {_NUMBERING.sub("", part) for part in parts}} - {""})


def compounds(folded: str) -> list[str]:
    """The terms that span tokens: names with underscores, and pairs of unspaced characters."""
    found = [name for name in _IDENTIFIER.findall(folded) if name.strip("_")] if "_" in folded else []
    if not folded.isascii():
        for run in _RUN.findall(_LONG_VOWEL.sub("", folded)):
            found += map(add, run, run[1:])
    return found


def operators(text: str) -> list[str]:
    """Terms for what a query would take for operators: options such as -Fc, and keywords such as NOT NULL."""
    keywords = (keyword.replace(" ", ">") for keyword in _KEYWORD.findall(text))
    return [*map(str.lower, _OPTION.findall(text)), *keywords]


def uncut(term: str) -> bool:
    return bool(_UNCUT.match(term))


def unspaced(term: str) -> bool:
    return bool(_RUN.match(term))


def chinese(term: str) -> bool:
    return bool(_HAN_RUN.fullmatch(term))


def chinese_words(folded: str) -> list[str]:
    """With the shorter words inside long ones."""
    if folded.isascii() or not (runs := _HAN_RUN.findall(folded)):
        return []
    import rjieba

    return [word for word in rjieba.cut_for_search(" ".join(runs)) if len(word) > 1]


def segments(folded: str) -> list[str]:
    """What was typed without a space, cut where the script changes and between Chinese words."""
    found: list[str] = []
    for part in filter(None, _ONE_SCRIPT.split(folded)):
        if chinese(part):
            import rjieba

            found += rjieba.cut(part, False)
        else:
            found += part.split()
    return found
