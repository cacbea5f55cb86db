"""A page is a soft 404 if the host gives the same for a made-up URL."""

import re

import msgspec
from msgspec.structs import replace

from ringcrawl.node.common.urls import origin, target
from ringcrawl.node.plugins.traps import SOFT404
from ringcrawl.node.plugins.traps.calendars import date_of
from ringcrawl.node.plugins.traps.cases import DECOY, Cases, digest
from ringcrawl.node.plugins.traps.features import PageFeatures
from ringcrawl.node.plugins.traps.signature import SCRIPTED, SIZE_SHIFT, SORRY, signature_of
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import UNEXPANDED, Flag, Outcome, Page, Result

_NOWHERE = re.compile(r"/(?:(?:index|home)(?:\.\w+)?)?|.*(?:404|not[-_]?found).*", re.IGNORECASE)
_REPEATS = 5  # of one answer, before it is suspect without saying sorry
_BAITS = 4
_WAITING = 20


class Missing(msgspec.Struct, omit_defaults=True):
    baits: dict[str, str] = {}  # by the folder that each was sent to
    sizes: list[int] = []  # of the texts that came back
    waiting: list[str] = []  # suspects that were stored before their decoy was answered


def condemned(result: Result) -> Result:
    error = "a soft 404: made-up URLs get the same answer"
    return replace(result, outcome=Outcome.REFUSED, reason=int(SOFT404), error=error, code=ErrorCode.REFUSED, detail=0)


class Soft404s:
    def __init__(self, ledger: Cases) -> None:
        self._ledger = ledger

    def suspect(self, page: Page, result: Result, content: bytes, case: Missing) -> bool:
        """Send a decoy if there is cause. Returns whether the case has changed."""
        ledger, url, sorry = self._ledger, page.url, signature_of(result) & SORRY
        if result.flags & Flag.SHELL:
            return False
        if result.redirect:
            if not (result.redirect.startswith(origin(url) + "/") and _NOWHERE.fullmatch(target(result.redirect))):
                return False
        elif not signature_of(result) >> SIZE_SHIFT or (signature_of(result) & SCRIPTED and not sorry):
            return False
        answer = result.redirect or result.checksum
        if not sorry and (not answer or any(ledger.news(page.host_id, [(answer, n)]) for n in range(_REPEATS))):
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
        if ledger.decoy(case.baits[folder], page) is not None:
            return False
        case.waiting.append(url)
        return True

    def _may_stand_in(self, page: Page, result: Result, content: bytes) -> bool:
        """A repeated page could be what missing ones get, if it is the home page or has something to say."""
        ledger, features = self._ledger, PageFeatures(page.url, content)
        home = ledger.store.page(page.host_id, origin(page.url) + "/")
        if home and home.result and home.result.checksum == result.checksum:
            # With relative links it nests, which has its own rule.
            return (
                original := ledger.features(page.host_id, home.key)
            ) is not None and original.links == features.links
        return len(features.own_words) >= 5

    def answered(self, key: str, result: Result, case: Missing) -> bool:
        """Note a decoy's result. Returns whether the case has changed."""
        if key not in case.baits.values() or result.outcome != Outcome.FETCHED:
            return False
        case.sizes.append(signature_of(result) >> SIZE_SHIFT)
        return True

    def review(self, host_id: int, case: Missing, decoy: tuple[Result, PageFeatures | None]) -> None:
        """Judge the suspects that were stored before this answer."""
        store = self._ledger.store
        for url in list(case.waiting):
            entry = store.get(host_id, url)
            if not (entry and isinstance(page := entry.record, Page) and (result := page.result)):
                continue
            if result.outcome == Outcome.FETCHED and self._same(
                page, result, self._ledger.features(host_id, url), *decoy
            ):
                junk = condemned(result)  # all else being equal, the merge prefers this outcome
                self._ledger.put(replace(page, result=junk, expanded=UNEXPANDED), store.body(entry))
                case.waiting.remove(url)

    def matches(self, page: Page, result: Result, content: bytes, case: Missing) -> bool:
        size, ledger = signature_of(result) >> SIZE_SHIFT, self._ledger
        if not any(abs(size - other) <= 3 * len(page.url) + 100 for other in case.sizes):
            return False
        features = PageFeatures(page.url, content) if content else None
        for url in case.baits.values():
            decoy = ledger.page(page.host_id, url, DECOY)
            if (
                decoy
                and decoy.result
                and self._same(page, result, features, decoy.result, ledger.features(page.host_id, decoy.key))
            ):
                return True
        return False

    def _same(
        self, page: Page, result: Result, features: PageFeatures | None, answer: Result, decoy: PageFeatures | None
    ) -> bool:
        store = self._ledger.store
        if answer.outcome != Outcome.FETCHED or result.flags & Flag.SHELL:
            return False
        if result.redirect or answer.redirect:
            goal = store.page(page.host_id, result.redirect) if result.redirect == answer.redirect else None
            return bool(goal and goal.distance <= page.distance and _NOWHERE.fullmatch(target(goal.key)))
        if not (features and decoy and features.text) or len(features.links) != len(decoy.links):
            return False
        if signature_of(answer) & SORRY or decoy.sorry:
            # A quiet day may say "not found" too, and yet lead to the day before.
            outlinks_on = date_of(page.url) and features.links != decoy.links
            echoes = {word for url in (features.url, decoy.url) for word in re.findall(r"[a-z0-9]+", url.lower())}
            return not outlinks_on and features.sorry and features.own_words - echoes == decoy.own_words - echoes
        # The page that is served in place of missing ones is itself real, and so is one that scripts fill.
        plain = not signature_of(result) & SCRIPTED and not _NOWHERE.fullmatch(target(page.url))
        return plain and result.checksum == answer.checksum and features.links == decoy.links
