"""A page is a soft 404 if the host gives the same for a made-up URL."""

import re

import msgspec
from msgspec.structs import replace

from node.frontier.errands import BAIT
from node.frontier.junk.calendars import date_of
from node.frontier.junk.ledger import Ledger, digest
from node.frontier.junk.sight import Sight
from node.parse.sketch import SCRIPTED, SIZE_SHIFT, SORRY
from node.urls import origin, target
from protocol.codes import ErrorCode
from protocol.records import UNEXPANDED, Note, Outcome, Page, Result

_NOWHERE = re.compile(r"/(?:(?:index|home)(?:\.\w+)?)?|.*(?:404|not[-_]?found).*", re.IGNORECASE)
_REPEATS = 5  # of one answer, before it is suspect without saying sorry
_BAITS = 4
_WAITING = 20


class Missing(msgspec.Struct, omit_defaults=True):
    baits: dict[str, str] = {}  # by the folder that each was sent to
    sizes: list[int] = []  # of the texts that came back
    waiting: list[str] = []  # suspects that were stored before their bait was answered


def condemned(result: Result) -> Result:
    error = "a soft 404: made-up URLs get the same answer"
    return replace(result, outcome=Outcome.JUNK, kind="soft404", error=error, code=ErrorCode.TRAP, detail=0)


class Soft404s:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def suspect(self, page: Page, result: Result, content: bytes, case: Missing) -> bool:
        """Send a bait if there is cause. Returns whether the case has changed."""
        ledger, url, sorry = self._ledger, page.key, result.sketch & SORRY
        if result.notes & Note.SHELL:
            return False
        if result.redirect:
            if not (result.redirect.startswith(origin(url) + "/") and _NOWHERE.fullmatch(target(result.redirect))):
                return False
        elif not result.sketch >> SIZE_SHIFT or (result.sketch & SCRIPTED and not sorry):
            return False
        answer = result.redirect or result.checksum
        if not sorry and (not answer or any(ledger.news(page.site, [(answer, n)]) for n in range(_REPEATS))):
            return False
        path, _, query = url.partition("?")
        folder = path if query else "/".join(path.split("/")[:-1][:4])
        known = folder in case.baits
        if len(case.waiting) >= _WAITING if known else len(case.baits) >= _BAITS:
            return False
        if not (known or sorry or result.redirect or self._may_stand_in(page, result, content)):
            return False
        if not known:
            word = "zq" + digest(folder)[:10]
            made_up = re.sub(r"=[^&]*", f"={word}", query)
            ending = re.search(r"\.[a-z]{2,5}$|/$|$", target(path))
            sibling = f"{path.rstrip('/').rpartition('/')[0] if path.count('/') > 4 else folder}/{word}"
            case.baits[folder] = f"{path}?{made_up}" if "=" in query else sibling + (ending[0] if ending else "")
        if ledger.bait(case.baits[folder], page) is not None:
            return False
        case.waiting.append(url)
        return True

    def _may_stand_in(self, page: Page, result: Result, content: bytes) -> bool:
        """A repeated page could be what missing ones get, if it is the home page or has something to say."""
        ledger, sight = self._ledger, Sight(page.key, content)
        home = ledger.store.page(page.site, origin(page.key) + "/")
        if home and home.result and home.result.checksum == result.checksum:
            # With relative links it nests, which has its own rule.
            return (original := ledger.sight(page.site, home.key)) is not None and original.links == sight.links
        return len(sight.own_words) >= 5

    def answered(self, key: str, result: Result, case: Missing) -> bool:
        """Note a bait's result. Returns whether the case has changed."""
        if key.removesuffix(BAIT) not in case.baits.values() or result.outcome != Outcome.FETCHED:
            return False
        case.sizes.append(result.sketch >> SIZE_SHIFT)
        return True

    def review(self, site: int, case: Missing, bait: tuple[Result, Sight | None]) -> None:
        """Judge the suspects that were stored before this answer."""
        store = self._ledger.store
        for url in list(case.waiting):
            entry = store.get(site, url)
            if not (entry and isinstance(page := entry.record, Page) and (result := page.result)):
                continue
            if result.outcome == Outcome.FETCHED and self._same(page, result, self._ledger.sight(site, url), *bait):
                junk = condemned(result)  # all else being equal, the merge prefers this outcome
                self._ledger.put(replace(page, result=junk, expanded=UNEXPANDED), store.body(entry))
                case.waiting.remove(url)

    def matches(self, page: Page, result: Result, content: bytes, case: Missing) -> bool:
        size, ledger = result.sketch >> SIZE_SHIFT, self._ledger
        if not any(abs(size - other) <= 3 * len(page.key) + 100 for other in case.sizes):
            return False
        sight = Sight(page.key, content) if content else None
        for url in case.baits.values():
            bait = ledger.store.page(page.site, url + BAIT)
            if bait and bait.result and self._same(page, result, sight, bait.result, ledger.sight(page.site, bait.key)):
                return True
        return False

    def _same(self, page: Page, result: Result, sight: Sight | None, answer: Result, bait: Sight | None) -> bool:
        store = self._ledger.store
        if answer.outcome != Outcome.FETCHED or result.notes & Note.SHELL:
            return False
        if result.redirect or answer.redirect:
            goal = store.page(page.site, result.redirect) if result.redirect == answer.redirect else None
            return bool(goal and goal.depth <= page.depth and _NOWHERE.fullmatch(target(goal.key)))
        if not (sight and bait and sight.text) or len(sight.links) != len(bait.links):
            return False
        if answer.sketch & SORRY or bait.sorry:
            # A quiet day may say "not found" too, and yet lead to the day before.
            leads_on = date_of(page.key) and sight.links != bait.links
            echoes = {word for url in (sight.url, bait.url) for word in re.findall(r"[a-z0-9]+", url.lower())}
            return not leads_on and sight.sorry and sight.own_words - echoes == bait.own_words - echoes
        # The page that is served in place of missing ones is itself real, and so is one that scripts fill.
        plain = not result.sketch & SCRIPTED and not _NOWHERE.fullmatch(target(page.key))
        return plain and result.checksum == answer.checksum and sight.links == bait.links
