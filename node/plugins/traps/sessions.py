"""A place in the URL holds a session id if pages that differ only there are the same, while others are not.

A **place** is a parameter or a path segment. **Twins** are two pages whose URLs differ only in one place.
"""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterator

import msgspec

from ringcrawl.node.hooks import Refusal
from ringcrawl.node.plugins.traps import SESSION
from ringcrawl.node.plugins.traps.cases import PREFIX, Cases, digest
from ringcrawl.node.plugins.traps.features import ID, NOISE, PageFeatures
from ringcrawl.protocol.records import Page

_CERTAIN = re.compile(r"(?:j|php|asp)sess(?:ion)?id[a-z]*=|cftoken=|oscsid=|zenid=", re.IGNORECASE)
_LIKELY = re.compile(r"\w*sess\w*=|sid=|s=", re.IGNORECASE)
_PARAMETER = re.compile(r"[?&;]([\w.-]+=)([^&;/?]+)")
_SEGMENT = re.compile(r"/((?=[A-Za-z_(-]*\d)(?:[\w()]{8,}|[\w()=-]{16,})|[A-Za-z]{20,})(?=/|$)")
_FIRSTS = 20_000
_SAME, _ALIKE, _DIFFERENT = 6, 8, 30  # twins that decide a case
_OWN = 3  # twins of one page, where nothing shows that the site hands out the values


class Places(msgspec.Struct, omit_defaults=True):
    sessions: list[str] = []
    ids: list[str] = []
    idle: list[str] = []  # places whose value makes no difference to some pages, but may select others


class Twins(msgspec.Struct, omit_defaults=True):
    same: int = 0
    different: int = 0
    pages: list[str] = []  # that had a twin with the same text
    titles: list[str] = []  # of those that had one with the same title and links


def tokens(url: str) -> Iterator[tuple[str, int, int]]:
    """Each place that could hold one, with its start and end. A place is a parameter's name, or the path before."""
    start = url.index("/", 8)
    if "=" in url:
        for match in _PARAMETER.finditer(url, start):
            if len(match[2]) >= 6 or _LIKELY.fullmatch(match[1]):
                yield match[1], *match.span(2)
    end = url.find("?") % (len(url) + 1)
    if segment := _SEGMENT.search(url, start, end):
        yield url[start : segment.start(1)], *segment.span(1)


def _without(url: str, places: list[str]) -> str:
    for _, start, end in sorted((token for token in tokens(url) if token[0] in places), key=lambda token: -token[1]):
        url = url[:start] + url[end:]
    return url


def _reissues(features: PageFeatures, place: str) -> bool:
    """Its links to several pages all carry one value, which is not its own."""
    carried = [url[start:end] for url in features.links for name, start, end in tokens(url) if name == place]
    return len(carried) > 1 and len(set(carried)) == 1 and carried[0] not in features.url


def _hands_out(twin: PageFeatures, features: PageFeatures, place: str) -> bool:
    """Links to other pages carry a random value, or a new one. Cursors and variants stay with their page."""
    bare, known = _without(features.url, [place]), set(twin.links)
    for url in features.links:
        if url not in known and _without(url, [place]) != bare:
            values = (url[start:end] for name, start, end in tokens(url) if name == place)
            if any(value not in features.url or len(value) >= 16 or ID.search(value) for value in values):
                return True
    return False


class Sessions:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._firsts: OrderedDict[tuple[int, str, int], str] = OrderedDict()  # the first URL of each page

    def refusal(self, page: Page, known: Places) -> Refusal | None:
        idle = [place for place, _, _ in tokens(page.url) if place in known.idle] if known.idle else []
        for places in (known.sessions, *([place, *known.sessions] for place in idle)):
            bare = _without(page.url, places)
            if bare != page.url and self._cases.store.fact(page.host_id, f"{PREFIX}page {digest(bare)}"):
                return Refusal(SESSION, "a known page under another session id")
        return None

    def learn(self, page: Page, known: Places, inspect: Callable[[], PageFeatures]) -> bool:
        """Compare the page with its twins. Returns whether `known` has changed."""
        url, changed = page.url, False
        for place, start, end in tokens(url):
            if place in known.ids or place in known.sessions or len(known.sessions) >= 16:
                continue
            bare = url[:start] + url[end:]
            key = page.host_id, place, hash(_without(bare, known.sessions) if known.sessions else bare)
            first = self._firsts.setdefault(key, url)
            if len(self._firsts) > _FIRSTS:
                self._firsts.popitem(last=False)
            if _CERTAIN.fullmatch(place):
                session: bool | None = True
            elif first != url and (twin := self._cases.features(page.host_id, first)):
                idle = len(known.idle)
                session = self._compare(page, place, known, twin, inspect())
                changed |= len(known.idle) > idle
            else:
                continue
            if session:
                known.sessions.append(place)
                for (host_id, other, _), earlier in self._firsts.items():
                    if (host_id, other) == (page.host_id, place):
                        self._note(host_id, _without(earlier, known.sessions))
            elif session is not None:
                known.ids = [*known.ids[-63:], place]
            changed |= session is not None
        if known.sessions and (bare := _without(url, known.sessions)) != url:
            self._note(page.host_id, bare)
        return changed

    def _note(self, host_id: int, bare: str) -> None:
        self._cases.save(host_id, f"page {digest(bare)}", Places())

    def _compare(
        self, page: Page, place: str, known: Places, twin: PageFeatures, features: PageFeatures
    ) -> bool | None:
        """Whether the place holds a session id, or None if it is too early to say."""
        places = [place, *known.sessions]
        cases, bare, likely = self._cases, _without(page.url, places), bool(_LIKELY.fullmatch(place))
        listing = cases.features(page.host_id, page.referrer)
        if listing and sum(_without(url, places) == bare for url in listing.links) >= 5:
            return False  # no page offers a choice of sessions
        twins = cases.case(page.host_id, f"twins {digest(place)}", Twins)
        links = [{_without(url, places) for url in one.links} for one in (twin, features)]
        texts = []
        for one in (twin, features):
            text = NOISE.sub("", f"{one.title}\n{one.text}")
            for url in (one.url, *one.links) if likely else ():
                for name, start, end in tokens(url):
                    text = text.replace(url[start:end], "") if name == place and end - start >= 6 else text
            texts.append(text)
        alike = links[0] == links[1] and twin.title == features.title
        same, handed = alike and texts[0] == texts[1], _hands_out(twin, features, place)
        if alike and handed and (title := digest(features.title)) not in twins.titles:
            twins.titles.append(title)
        if same and cases.news(page.host_id, [("picture", source) for source in features.pictures - twin.pictures]):
            same = False  # the next photo or the next advert: only adverts come round again
        elif same:
            twins.same += 1
            twins.pages = list({*twins.pages[:3], digest(bare)})
        else:
            twins.different += 1
            cases.news(page.host_id, [("differs", bare)])
        cases.save(page.host_id, f"twins {digest(place)}", twins)
        needed = _SAME if likely or len(twins.pages) > 2 else 4 * _SAME
        widespread = len(twins.pages) > 1 or _reissues(features, place)
        proved = widespread and twins.same >= needed + 10 * twins.different
        if len(twins.titles) >= _ALIKE or (proved and handed):
            return True
        often = same and not any(cases.news(page.host_id, [("same", bare, n)]) for n in range(_OWN - 1))
        if proved and often and not cases.knows(page.host_id, ("differs", bare)):
            self._note(page.host_id, bare)
            known.idle += [place] * (place not in known.idle)
        return False if twins.different >= _DIFFERENT or (twins.same >= 10 * _DIFFERENT and not widespread) else None
