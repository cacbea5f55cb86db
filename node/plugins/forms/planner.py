"""Chooses a form's next query from what the earlier ones showed.

Queries that vary the same fields make up a line of search. The line that has lately shown the most new records goes
next, and one that has stopped paying is given up. No clock and no chance are involved.
"""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from ringcrawl.node.plugins.forms.form import Form, Query, words_in
from ringcrawl.node.plugins.forms.results import Shown

MAX_QUERIES = 1000
PATIENCE = 30  # queries in a row that show too few new records, over all lines, after which the form is done
_LINE_PATIENCE = 12  # the same for one line; well under PATIENCE, so that a spent line leaves the others their turn
_PAYS = 0.001  # new records a query, as a share of those known,
_PAYS_WELL = 0.04  # or of the most that one query brought
_TRIAL = 3  # queries that a line gets before it is judged
_RECENT = 5
_VOCABULARY = 100_000
_STARTERS = ("the", "a", "的", "and", "e", "中", "new", "1", "一", "de")

Varied = tuple[bool, tuple[int, ...]]  # whether there is a word, and which menus
_WORDS: Varied = (True, ())


@dataclass
class _Line:
    gains: list[int] = field(default_factory=list)
    answers: set[int] = field(default_factory=set)  # hashes
    same: int = 0  # answers that were those of the query without its last menu
    waiting: deque[Iterator[Query]] = field(default_factory=deque)

    @property
    def promise(self) -> float:
        recent = self.gains[-_RECENT:]
        return float("inf") if len(recent) < _TRIAL else sum(recent) / len(recent)


class Planner:
    def __init__(self, form: Form) -> None:
        self._form = form
        self._menus = [number for number, menu in enumerate(form.fields) if len(menu.values) > 1]
        self._lines: dict[Varied, _Line] = {_WORDS: _Line()} if any(box.typed for box in form.fields) else {}
        self._asked: dict[Query, tuple[int, int]] = {}  # how much each showed, and a hash of that
        self._gains: list[int] = []
        self._texts: set[int] = set()
        self._links: set[int] = set()
        self._shapes: dict[
            int, str
        ] = {}  # hashes of lines without the query's word and numbers, with the first line of each
        self._frame: set[int] | None = None  # what every answer has shown
        self._most = 0
        self._counts: Counter[str] = Counter()  # of the distinct lines of text that hold each word
        self._ceiling = float("inf")  # words with a higher count would overflow the site's cap on results
        self._begin()

    def _begin(self) -> None:
        self._new_texts, self._new_links = 0, 0
        self._shown: set[int] = set()
        self._learnt: Counter[str] = Counter()

    def see(self, shown: Shown) -> None:
        """Take in one page of the current query's answer."""
        for line in shown.lines:
            if (shape := shown.echoes.get(line)) is not None and self._shapes.setdefault(hash(shape), line) != line:
                continue
            self._shown.add(line_hash := hash(line))
            if line_hash not in self._texts:
                self._texts.add(line_hash)
                self._new_texts += 1
                self._learnt.update(dict.fromkeys(words_in(line), 1))
        links = set(map(hash, shown.links))
        self._new_links += len(links - self._links)
        self._links |= links
        self._shown |= links

    def close(self, query: Query) -> None:
        """Called when all pages of the query's answer have been seen."""
        self._frame = self._shown if self._frame is None else self._frame & self._shown
        self._most = max(self._most, len(self._shown))
        self._asked[query] = len(self._shown), (answer := hash(frozenset(self._shown)))
        self._gains.append(gain := self._new_links if self._linked else self._new_texts)
        line = self._lines.setdefault(_varied(query), _Line())
        line.gains.append(gain)
        line.answers.add(answer)
        if query.choices and len(self._shown) > len(self._frame):
            line.same += self._asked.get(Query(query.word, query.choices[:-1]), (0, 0))[1] == answer
        if _varied(query) == _WORDS:
            self._aim(query)
        if len(self._counts) < _VOCABULARY:
            self._counts.update(self._learnt)
        for menu in self._menus:
            if not query.choices or menu > query.choices[-1][0]:
                varied = bool(query.word), (*_varied(query)[1], menu)
                self._lines.setdefault(varied, _Line()).waiting.append(self._refinements(query, menu))
        self._begin()

    @property
    def _linked(self) -> bool:
        """Whether the records have pages of their own, whose URLs tell better than text what is new."""
        return len(self._links) > 50 and 5 * len(self._links) > len(self._texts)

    def _fullness(self, query: Query) -> float:
        """The size of its answer beside the largest. Near 1, the site may have cut it short."""
        frame = len(self._frame or ())
        return (self._asked[query][0] - frame) / (self._most - frame) if self._most > frame else 1.0

    def _aim(self, query: Query) -> None:
        """The best word has as many records as the site will show: a commoner one shows the same first ones again."""
        count, fullness = self._counts[query.word], self._fullness(query)
        if fullness < 0.9:
            self._ceiling = max(self._ceiling, min(count / max(fullness, 0.01), 1.5 * count + 1))
        elif count > 1 and self._new_texts + self._new_links < 0.7 * len(self._shown - (self._frame or set())):
            self._ceiling = max(2.0, 0.7 * count)

    def _refinements(self, query: Query, menu: int) -> Iterator[Query]:
        options = self._form.fields[menu]
        # Narrowing an answer that was whole shows nothing new. But a site may refuse a query that is too bare.
        refused = not query.choices and not query.word
        line = self._lines[_varied(query)]
        if not options.narrows or refused or self._fullness(query) > 0.85 or len(line.answers) == 1 < len(line.gains):
            for value in options.values[1:]:
                yield Query(query.word, (*query.choices, (menu, value)))

    def choose(self) -> Query | None:
        if not self._asked:
            return Query()
        if len(self._gains) >= MAX_QUERIES or self._is_spent(self._gains, PATIENCE):
            return None
        for varied, line in sorted(self._lines.items(), key=lambda item: (-item[1].promise, len(item[0][1]))):
            if self._is_spent(line.gains, _LINE_PATIENCE if any(line.gains) else 2 * _LINE_PATIENCE):
                continue
            if any(map(self._is_idle, varied[1])):
                continue
            if varied == _WORDS and (word := self._word()):
                return Query(word)
            while line.waiting:
                if query := next((query for query in line.waiting[0] if query not in self._asked), None):
                    return query
                line.waiting.popleft()
        return None

    def _is_spent(self, gains: list[int], patience: int) -> bool:
        known = len(self._links if self._linked else self._texts)
        enough = min(_PAYS * known, _PAYS_WELL * max(self._gains))
        return len(gains) >= patience and sum(gains[-patience:]) <= enough * patience

    def _is_idle(self, menu: int) -> bool:
        """The menu has never changed what an answer holds."""
        lines = [line for (_, menus), line in self._lines.items() if menus[-1:] == (menu,)]
        tries = min(_TRIAL, len(self._form.fields[menu].values))
        return sum(line.same for line in lines) == sum(len(line.gains) for line in lines) >= tries

    def _word(self) -> str | None:
        counts, asked = self._counts, {query.word for query in self._asked}
        fresh = [word for word, count in counts.items() if count > 1 and word not in asked]
        fitting = [word for word in fresh if counts[word] <= self._ceiling]
        found = self._most > len(self._frame or ()) + 2 or len(self._texts) > 30
        if fresh and (found or len(asked) % 2):
            return max(fitting, key=counts.__getitem__) if fitting else min(fresh, key=counts.__getitem__)
        starters, own = _STARTERS, (*reversed(counts), *self._form.words) if found else (*self._form.words, *counts)
        pool = (*own, *starters) if found or len(asked) % 3 else (*starters, *own)
        return next((word for word in pool if word not in asked), None)


def _varied(query: Query) -> Varied:
    return bool(query.word), tuple(menu for menu, _ in query.choices)
