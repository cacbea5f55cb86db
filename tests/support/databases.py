"""Made-up databases behind search forms. No link leads to a record or to a search."""

import itertools
import random
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

PER_PAGE = 10
_MENUS = {"kind": 12, "region": 9, "decade": 6}


@dataclass(frozen=True)
class Design:
    name: str
    box: bool = True
    menus: bool = False
    cap: int | None = None  # on the results of a query
    empty: bool = False  # a query without a word is answered
    inline: bool = False  # records have no pages of their own
    chinese: bool = False  # in GBK, matched as substrings
    ranked: bool = False  # each word has an order of its own; otherwise the oldest records come first


DESIGNS = (
    Design("Text box, 50 results at most", cap=50),
    Design("Text box, 100 results at most", cap=100),
    Design("Text box, 50 at most, ranked by relevance", cap=50, ranked=True),
    Design("Text box, no cap", inline=True),
    Design("Text box, 50 at most, records inline", cap=50, inline=True, empty=True),
    Design("Menus and text box, 50 at most", menus=True, cap=50, empty=True),
    Design("Menus and text box, 50 at most, a word required", menus=True, cap=50),
    Design("Menus only, 50 at most", box=False, menus=True, cap=50, empty=True),
    Design("Menus only, 100 at most, records inline", box=False, menus=True, cap=100, empty=True, inline=True),
    Design("Chinese in GBK, 50 at most", cap=50, chinese=True),
)


class Database:
    """Each record has 20 words from a Zipf vocabulary, of which a list of results shows 12."""

    def __init__(self, design: Design, size: int = 2000, seed: int = 0) -> None:
        rng, self.design = random.Random(seed), design
        self.encoding, self._space = ("gbk", "") if design.chinese else ("utf-8", " ")
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
        if design.chinese:
            syllables = [bytes([a, b]).decode("gbk") for a in range(0xB0, 0xC8) for b in range(0xA1, 0xFF)]
        words = ["".join(rng.choices(syllables, k=2 if design.chinese else 3)) for _ in range(4 * size)]
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self._words = [rng.choices(words, cum_weights=weights, k=20) for _ in range(size)]
        self._texts = [self._space.join(["", *own, ""]) for own in self._words]
        self._facets = [
            {name: str(rng.choices(range(n), [1 / (k + 3) for k in range(n)])[0]) for name, n in _MENUS.items()}
            for _ in range(size)
        ]
        self._welcome = self._space.join(rng.choices(words, cum_weights=weights, k=15))
        self.found: set[int] = set()  # records that were served whole
        self.listed: set[int] = set()
        self.queries: list[str] = []
        self.result_pages = 0

    def answer(self, url: str) -> bytes | None:
        parts = urlsplit(url)
        if parts.path == "/search":
            body = self._results(dict(parse_qsl(parts.query, encoding=self.encoding)), url)
        elif parts.path.startswith("/record/"):
            self.found.add(number := int(parts.path[8:]))
            body = f"<h1>{number}</h1><p>{self._texts[number]}</p>"
        elif parts.path in ("/", "/about"):
            body = f"<p>Welcome to our collection. {self._welcome}</p>"
        else:
            return None
        head = f'<meta charset="{self.encoding}"><title>Archive</title><a href="/">Home</a> <a href="/about">About</a>'
        return f"<!doctype html>{head}{self._form()}{body}<footer>All rights reserved</footer>".encode(self.encoding)

    def _form(self) -> str:
        fields = ['<input type="hidden" name="v" value="2">', '<input name="q">' * self.design.box]
        if self.design.menus:
            for name, size in _MENUS.items():
                options = "".join(f'<option value="{n}">{name} {n}' for n in range(size))
                fields.append(f'<select name="{name}"><option value="">Any{options}</select>')
            fields.append('<select name="o"><option value="1">Oldest<option value="2">Newest</select>')
            fields.append('<select name="n"><option>10<option>20<option>50</select>')
        return f'<form action="/search">{"".join(fields)}<button>Go</button></form>'

    def _results(self, asked: dict[str, str], url: str) -> str:
        design, word, page = self.design, asked.get("q", ""), int(asked.get("page", 1))
        self.result_pages += 1
        if "page" not in asked:
            self.queries.append(url)
        if not (word or design.empty):
            return "<p>Please enter a word.</p>"
        needle, wanted = f"{self._space}{word}{self._space}", {k: v for k, v in asked.items() if k in _MENUS}.items()
        hits = [
            n
            for n, text in enumerate(self._texts)
            if (not word or needle in text) and wanted <= self._facets[n].items()
        ]
        total = len(hits)
        if design.ranked:
            hits.sort(key=lambda n: (-self._texts[n].count(needle), self._texts[n].find(needle)))
        hits = hits[: design.cap]
        rows = []
        for place, n in list(enumerate(hits, 1))[(page - 1) * PER_PAGE : page * PER_PAGE]:
            self.listed.add(n)
            title, rest = self._space.join(self._words[n][:4]), self._space.join(self._words[n][4:12])
            if design.inline:
                self.found.add(n)
                rows.append(f"<tr><td>{place}<td>{self._texts[n]}")
            else:
                rows.append(f'<tr><td><a href="/record/{n}">{title}</a><p>{rest}</p>')
        more = f'<a href="/search?{urlencode(asked | {"page": str(page + 1)}, encoding=self.encoding)}">Next</a>'
        return f"<p>{total} hits for {word}</p><table>{''.join(rows)}</table>{more * (page * PER_PAGE < len(hits))}"
