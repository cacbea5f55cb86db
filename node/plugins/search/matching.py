"""A parsed query as tantivy's, which finds the matches and orders them roughly."""

from collections.abc import Mapping

from tantivy import FieldType, Occur, Query, Schema, Searcher

from ringcrawl.node.plugins.search import analysis, stemming
from ringcrawl.node.plugins.search.filters import EVERY, Dated, Tagged, site
from ringcrawl.node.plugins.search.messages import RankPages
from ringcrawl.node.plugins.search.query import Address, Fuzzy, Group, Not, ParsedQuery, Part, Words
from ringcrawl.node.plugins.search.scoring import PREFERRED, rarity, weights

# Multiples of the query's weight, so that a page which will earn the like in full is among those scored again.
_NAMED, _COMPLETE, _IN_A_ROW = 4.0, 0.7, 1.0
_LONGEST_ROW = 12  # tokens
_FEW = 3  # words. Of more, having all counts for less, or long pages would crowd out the rest.


def _constant(query: Query, score: float = 0.0) -> Query:
    return Query.const_score_query(query, score)


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _every(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _escaped(text: str) -> str:
    return "".join(f"\\x{{{ord(char):x}}}" for char in text)


class Matcher:
    def __init__(self, schema: Schema, searcher: Searcher, parsed: ParsedQuery, request: RankPages) -> None:
        self._schema, self._searcher, self._parsed, self._request = schema, searcher, parsed, request
        self._forms, self._weights = request.weighing.forms, weights(parsed, request.weighing)
        self._size = searcher.doc_freq("tags", EVERY)  # with deleted pages, as tantivy counts

    def query(self, every: bool, near: Mapping[str, float]) -> Query:
        """With `every`, pages need all the words that matter. `near` is what pages earn by their meaning."""
        parsed, whole = self._parsed, sum(self._weights.values())
        required = Group((*parsed.required, *(Not(site(host)) for host in self._request.hide)), every=True)
        musts, shoulds = [self._part(required)], list[Query]()
        meant = [_constant(self._urls([url]), earned * whole) for url, earned in near.items()]
        if vector := self._request.weighing.vector:
            musts.append(_any([self._term("all", term, weight) for term, weight in vector.items()]))
        elif not parsed.sought:
            musts.append(Query.all_query())  # scores 1, for importance to multiply
        if words := [self._part(part) for part in parsed.telling]:
            if every or vector:
                musts += words
            elif any(isinstance(part, Words) for part in parsed.required):  # a phrase
                shoulds += [*map(self._loosely, parsed.telling), *meant]
            else:
                musts.append(_any([*map(self._loosely, parsed.telling), *meant]))
            if len(words) > 1 and not every:
                shoulds.append(_constant(_every(words), _COMPLETE * whole * min(1, _FEW / len(words))))
            if 1 < len(parsed.row) <= _LONGEST_ROW and len(parsed.sought) > 1:
                shoulds.append(_constant(self._phrase(parsed.row, typed=True), _IN_A_ROW * whole))
        shoulds += [self._word("title", key) for key in self._weights if key not in parsed.slight]
        shoulds.append(_constant(Query.term_query(self._schema, "names", parsed.name, "basic"), _NAMED * whole))
        query = Query.boolean_query([*((Occur.Must, q) for q in musts), *((Occur.Should, q) for q in shoulds)])
        if hosts := [self._part(site(host)) for host in self._request.prefer]:
            return _any([query, Query.boost_query(_every([query, _any(hosts)]), PREFERRED - 1)])
        return query

    def _urls(self, urls: list[str]) -> Query:
        return _any([Query.term_query(self._schema, "url", url, "basic") for url in urls])

    def _term(self, field: str, term: str, weight: float) -> Query:
        """With the ring's weight in place of this index's."""
        local = rarity(self._searcher.doc_freq(field, term), self._size)
        return Query.boost_query(Query.term_query(self._schema, field, term, "freq"), weight / local)

    def _word(self, field: str, key: str) -> Query:
        """In any of its forms."""
        queries = [self._term(field, term, self._weights.get(key, 1.0)) for term in self._forms.get(key, [])]
        return queries[0] if len(queries) == 1 else Query.disjunction_max_query(queries)

    def _loosely(self, part: Part) -> Query:
        """Korean and Thai are not cut into words, so any piece of what was typed may be the one that counts."""
        if isinstance(part, Words) and analysis.uncut(part.tokens[0]):
            return _any([self._word("all", term) for term in part.terms])
        return self._part(part)

    def _part(self, part: Part) -> Query:
        schema = self._schema
        match part:
            case Words():
                return self._words(part)
            case Fuzzy():
                return self._word("all", part.key)
            case Address():
                return _any([_constant(self._urls(list(part.urls)), 1e4), self._words(part.words)])
            case Tagged():
                query = _any([Query.term_query(schema, "tags", tag, "basic") for tag in part.tags])
                if part.path:
                    query = query.and_must_match(Query.regex_query(schema, "path", _escaped(part.path) + ".*"))
                return _constant(query)
            case Dated():
                dates = Query.range_query(schema, "date", FieldType.Integer, part.start, part.end, include_upper=False)
                return _constant(dates) if part.start < part.end else Query.empty_query()
            case Not():
                return self._part(Group((part,), every=True))
            case Group(every=False):
                return _any([self._part(inner) for inner in part.parts])
            case Group():
                wanted = [self._part(inner) for inner in part.parts if not isinstance(inner, Not)]
                clauses = [(Occur.Must, query) for query in wanted or [_constant(Query.all_query())]]
                clauses += [(Occur.MustNot, self._part(inner.part)) for inner in part.parts if isinstance(inner, Not)]
                return Query.boolean_query(clauses)

    def _words(self, part: Words) -> Query:
        terms = [self._word("all", term) for term in part.terms]
        if part.terms == ("".join(part.tokens),) or (len(part.tokens) == 1 and "_" in part.terms[-1]):
            return terms[-1]  # a word, a name such as __init__, or a pair of characters
        row = _constant(self._phrase(part.tokens) if len(part.tokens) > 1 else terms[0])
        return Query.boolean_query([(Occur.Must, row), *((Occur.Should, term) for term in terms)])

    def _phrase(self, tokens: tuple[str, ...], typed: bool = False) -> Query:
        """In any one language. With `typed`, other spellings are passed over, which is quicker."""
        forms = [self._forms.get(token, []) if stemming.inflects(token) else [token] for token in tokens]
        queries = []
        for language in {stemming.language_of(form) for own in forms for form in own}:
            row = [[form for form in own if stemming.language_of(form) in (language, None)] for own in forms]
            if all(row) and (typed or max(map(len, row)) == 1):
                queries.append(Query.phrase_query(self._schema, "all", [own[0] for own in row]))
            elif all(row):
                patterns = ["|".join(map(_escaped, own)) for own in row]
                queries.append(Query.regex_phrase_query(self._schema, "all", [*patterns]))
        return _any(queries)
