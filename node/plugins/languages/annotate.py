"""Whether a page is in a wanted language, and which links of one that is not lead to such a language.

The slot "language" has the page's code. A foreign page's is followed by those of its unwanted translations.
"""

import re
from collections.abc import Sequence

from ringcrawl.node.common.languages import JUDGED, UNKNOWN, code_of, languages_named
from ringcrawl.node.common.outlinks import LinkKind
from ringcrawl.node.parse.derive.language import detect
from ringcrawl.node.parse.job import Link
from ringcrawl.node.parse.own_text import anchors, own_text
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.plugins.languages import OTHER_LANGUAGE

_FEWEST = 60  # letters
_LETTER, _SIGN = re.compile(r"[^\W\d_]"), re.compile("[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_NAMES = {
    "ar": "arabic العربية",
    "cs": "czech čeština česky",
    "da": "danish dansk",
    "de": "german deutsch",
    "el": "greek ελληνικά",
    "en": "english eng 英文 英文版 英语",
    "es": "spanish español castellano",
    "fa": "persian فارسی",
    "fi": "finnish suomi",
    "fr": "french français",
    "he": "hebrew עברית",
    "hi": "hindi हिन्दी",
    "hu": "hungarian magyar",
    "id": "indonesian",
    "it": "italian italiano",
    "ja": "japanese 日本語",
    "ko": "korean 한국어",
    "nl": "dutch nederlands",
    "no": "norwegian norsk",
    "pl": "polish polski",
    "pt": "portuguese português",
    "ro": "romanian română",
    "ru": "russian русский",
    "sv": "swedish svenska",
    "th": "thai ไทย",
    "tr": "turkish türkçe",
    "uk": "ukrainian українська",
    "vi": "vietnamese tiếng",
    "zh": "chinese 中文 中文版 简体中文 繁體中文 繁体中文 简体 繁體 汉语 cn",
}
_NAMED = {name: code for code, names in _NAMES.items() for name in names.split()}
# The first label of the host, a folder, index.fr.html, and ?lang=fr.
_IN_URL = re.compile(
    r"(?<=://)[\w-]+(?=\.[^/.]+\.)|(?<=/)[\w-]+(?=/)|(?<=\.)[\w-]+(?=\.html?\b)"
    r"|(?:(?<=lang=)|(?<=language=)|(?<=locale=)|(?<=\bhl=))[\w-]+"
)


def annotate(page: Reading, argument: tuple[Sequence[str], bool]) -> None:
    wanted, is_seed = languages_named(argument[0]), argument[1]
    if page.type not in JUDGED:
        return
    is_list = page.kind != LinkKind.LINK or page.document.sitemap
    page.slots["language"] = language = UNKNOWN if is_list else _language(page)
    if language == UNKNOWN or language in wanted:
        return
    page.reason = int(OTHER_LANGUAGE)
    declared = {
        url: code
        for element, url in anchors(page, "a", "link")
        if url and (code := code_of(element.get("hreflang") or element.get("lang") or ""))
    }
    linked, own = {link.url for link in page.links}, _in_url(page.document.url)
    kept, offered = [], set()
    for link in [*page.links, *(Link(url, "", False) for url in declared if url not in linked)]:
        codes = {declared[link.url]} if link.url in declared else _named(link.text) or _in_url(link.url) - own
        if codes & wanted or (is_seed and link.url in linked):
            kept.append(link)
        else:
            offered |= codes
    page.links = kept
    page.slots["language"] = " ".join([language, *sorted(offered - wanted - {language})])


def _language(page: Reading) -> str:
    """Menus are often in the site's language and not the page's, so they count only if there is little else."""
    declared = None if page.markup is None else page.root.get("lang") or page.root.get("xml:lang")
    for text in (own_text(page)[1], page.text or ""):
        start = text[:20_000]
        if len(_LETTER.findall(start)) + 2 * len(_SIGN.findall(start)) >= _FEWEST:
            return detect(text, declared) or UNKNOWN
    return UNKNOWN


def _named(text: str) -> set[str]:
    """The language that a switcher's label names: "Deutsch", "EN", "English (US)" or "English version"."""
    words = re.findall(r"[^\s()（）\[\]|/]+", text.casefold())
    if len(words) == 1 and (code := code_of(words[0])):
        return {code}
    return {_NAMED[word] for word in words if word in _NAMED} if len(words) <= 3 else set()


def _in_url(url: str) -> set[str]:
    return {code for part in _IN_URL.findall(url) if (code := code_of(part) or _NAMED.get(part.lower()))}
