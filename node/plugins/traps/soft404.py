"""A page is a soft 404 if the host gives the same for a made-up URL."""

import re

import msgspec
from msgspec.structs import replace

from ringcrawl.node.common.urls import origin, target
from ringcrawl.node.plugins.traps import SOFT404
from ringcrawl.node.plugins.traps.calendars import date_of
from ringcrawl.node.plugins.traps.cases import DECOY, DECOYS_FIELD, Cases, digest
from ringcrawl.node.plugins.traps.features import PageFeatures
from ringcrawl.node.plugins.traps.signature import NOT_FOUND, SCRIPTED, SIZE_SHIFT, signature_of
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import UNEXPANDED, Flag, Outcome, Page, Result

_NOWHERE = re.compile(r"/(?:(?:index|home)(?:\.\w+)?)?|.*(?:404|not[-_]?found).*", re.IGNORECASE)
_REPEATS = 5  # of one answer, before it is suspect although it does not say "not found"
_DECOYS = 4  # folders of a host that get one; a site has few kinds of error page, and each decoy costs it a request
_WAITING = 20


class Missing(msgspec.Struct, omit_defaults=True):
    decoys: dict[str, str] = msgspec.field(
        default_factory=dict, name=DECOYS_FIELD
    )  # by the folder that each was sent to
    sizes: list[int] = []  # of the texts that came back
    waiting: list[str] = []  # suspects that were stored before their decoy was answered


def as_soft_404(result: Result) -> Result:
    error = "a soft 404: made-up URLs get the same answer"
    refused = replace(result, outcome=Outcome.REFUSED, reason=int(SOFT404), kind="soft404")
    return replace(refused, error=error, code=ErrorCode.REFUSED, detail=0)


class Soft404s:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases

    def suspect(self, page: Page, result: Result, content: bytes, case: Missing) -> bool:
        """Send a decoy if there is cause. Returns whether the case has changed."""
        cases, url, not_found = self._cases, page.url, signature_of(result) & NOT_FOUND
        if result.flags & Flag.SHELL:
            return False
        if result.redirect:
            if not (result.redirect.startswith(origin(url) + "/") and _NOWHERE.fullmatch(target(result.redirect))):
                return False
        elif not signature_of(result) >> SIZE_SHIFT or (signature_of(result) & SCRIPTED and not not_found):
            return False
        answer = result.redirect or result.checksum
        if not not_found and (not answer or any(cases.news(page.host_id, [(answer, n)]) for n in range(_REPEATS))):
            return False
        path, _, query = url.partition("?")
        folder = path if query else "/".join(path.split("/")[:-1][:4])
        known = folder in case.decoys
        if len(case.waiting) >= _WAITING if known else len(case.decoys) >= _DECOYS:
            return False
        if not (known or not_found or result.redirect or self._may_stand_in(page, result, content)):
            return False
        if not known:
            word = "zq" + digest(folder)[:10]
            made_up = re.sub(r"=[^&]*", f"={word}", query)
            ending = re.search(r"\.[a-z]{2,5}$|/$|$", target(path))
            sibling = f"{path.rstrip('/').rpartition('/')[0] if path.count('/') > 4 else folder}/{word}"
            case.decoys[folder] = f"{path}?{made_up}" if "=" in query else sibling + (ending[0] if ending else "")
        if cases.decoy(case.decoys[folder], page) is not None:
            return False
        case.waiting.append(url)
        return True

    def _may_stand_in(self, page: Page, result: Result, content: bytes) -> bool:
        """Whether a repeated page could be what missing URLs get: it is the home page, or has text of its own."""
        cases, features = self._cases, PageFeatures(page.url, content)
        home = cases.store.page(page.host_id, origin(page.url) + "/")
        if home and home.result and home.result.checksum == result.checksum:
            # With relative links the paths repeat ever deeper, and another rule refuses those.
            return (original := cases.features(page.host_id, home.key)) is not None and original.links == features.links
        return len(features.own_words) >= 5

    def answered(self, key: str, result: Result, case: Missing) -> bool:
        """Note a decoy's result. Returns whether the case has changed."""
        if key not in case.decoys.values() or result.outcome != Outcome.FETCHED:
            return False
        case.sizes.append(signature_of(result) >> SIZE_SHIFT)
        return True

    def review(self, host_id: int, case: Missing, decoy: tuple[Result, PageFeatures | None]) -> None:
        """Judge the suspects that were stored before this answer."""
        store = self._cases.store
        for url in list(case.waiting):
            entry = store.get(host_id, url)
            if not (entry and isinstance(page := entry.record, Page) and (result := page.result)):
                continue
            if (
                result.outcome == Outcome.FETCHED
                and self._same(page, result, self._cases.features(host_id, url), *decoy)
                and (body := store.body(entry))  # or the new result would replace the other holders' good copies
            ):
                refused = as_soft_404(result)  # all else being equal, the merge prefers this outcome
                self._cases.put(replace(page, result=refused, expanded=UNEXPANDED), body)
                case.waiting.remove(url)

    def matches(self, page: Page, result: Result, content: bytes, case: Missing) -> bool:
        size, cases = signature_of(result) >> SIZE_SHIFT, self._cases
        if not any(abs(size - other) <= 3 * len(page.url) + 100 for other in case.sizes):
            return False
        features = PageFeatures(page.url, content) if content else None
        for url in case.decoys.values():
            decoy = cases.page(page.host_id, url, DECOY)
            if (
                decoy
                and decoy.result
                and self._same(page, result, features, decoy.result, cases.features(page.host_id, decoy.key))
            ):
                return True
        return False

    def _same(
        self, page: Page, result: Result, features: PageFeatures | None, answer: Result, decoy: PageFeatures | None
    ) -> bool:
        store = self._cases.store
        if answer.outcome != Outcome.FETCHED or result.flags & Flag.SHELL:
            return False
        if result.redirect or answer.redirect:
            goal = store.page(page.host_id, result.redirect) if result.redirect == answer.redirect else None
            return bool(goal and goal.distance <= page.distance and _NOWHERE.fullmatch(target(goal.key)))
        if not (features and decoy and features.text) or len(features.links) != len(decoy.links):
            return False
        if signature_of(answer) & NOT_FOUND or decoy.not_found:
            # A calendar's empty day may say "not found" too, and yet link to the day before.
            links_onward = date_of(page.url) and features.links != decoy.links
            echoes = {word for url in (features.url, decoy.url) for word in re.findall(r"[a-z0-9]+", url.lower())}
            return not links_onward and features.not_found and features.own_words - echoes == decoy.own_words - echoes
        # The page that is served in place of missing ones is itself real, and so is one that scripts fill.
        plain = not signature_of(result) & SCRIPTED and not _NOWHERE.fullmatch(target(page.url))
        return plain and result.checksum == answer.checksum and features.links == decoy.links
