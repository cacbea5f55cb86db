"""A search form, as the parser notes it and a fact keeps it."""

import re
from collections import Counter
from contextlib import suppress
from hashlib import blake2b
from urllib.parse import quote_plus

import msgspec

from ringcrawl.node.common.urls import normalise

_WORDS = re.compile(r"([\u3040-\u30ff\u3400-\u9fff]+)|[^\W\d_\u3040-\u30ff\u3400-\u9fff]{3,30}")
# Hidden fields that say what is searched. Others, such as tokens, differ from page to page.
_ROUTING = re.compile(
    r"[acmr]|act|action|app|controller|collection|db|do|index|mod|module|option|route|table|task|view|\w*type",
    re.IGNORECASE,
)


class Field(msgspec.Struct, frozen=True, array_like=True):
    name: str
    values: list[str]  # the default comes first; a menu has more
    narrows: bool = False  # a menu whose default means "any"
    typed: bool = False  # the text box that gets the words


class Query(msgspec.Struct, frozen=True, array_like=True):
    word: str = ""
    choices: tuple[tuple[int, str], ...] = ()  # the fields that leave their defaults, in order


class Form(msgspec.Struct, frozen=True, array_like=True):
    action: str  # without a query
    encoding: str
    fields: list[Field]
    words: list[str]  # from its page, for the first queries
    unaddressed: bool = False  # it names no action, so it goes to whichever page it stands on

    @property
    def name(self) -> str:
        """The same on every page that the form stands on: a hash of its fields, then one of its action."""
        fields = {(field.name, field.values[0] if self._routes(field) else "") for field in self.fields}
        return f"{_hash(ascii(sorted(fields)))} {_hash(self.action.partition('://')[2].partition(';')[0])}"

    @staticmethod
    def _routes(field: Field) -> bool:
        return len(field.values) == 1 and not field.typed and bool(_ROUTING.fullmatch(field.name))

    def url(self, query: Query) -> str:
        chosen = dict(query.choices)
        pairs = (
            (field.name, query.word if field.typed else chosen.get(number, field.values[0]))
            for number, field in enumerate(self.fields)
        )
        text = "&".join(f"{self.escape(name)}={self.escape(value)}" for name, value in pairs if value != UNSENT)
        return normalise(f"{self.action}?{text}") or self.action

    def escape(self, text: str) -> str:
        with suppress(LookupError):
            return quote_plus(text, "*", self.encoding, "xmlcharrefreplace")
        return quote_plus(text, "*")


UNSENT = "\0"  # the value of radio buttons of which none is checked


def words_in(text: str) -> list[str]:
    """Chinese and Japanese have no spaces, so each pair of characters stands for a word."""
    words = []
    for match in _WORDS.finditer(text.lower()):
        if run := match[1]:
            words += [run[at : at + 2] for at in range(len(run) - 1)]
        else:
            words.append(match[0])
    return words


def commonest(text: str, most: int) -> list[str]:
    return [word for word, _ in Counter(words_in(text)).most_common(most)]


def _hash(text: str) -> str:
    return blake2b(text.encode(), digest_size=6).hexdigest()
