"""A place in the URL holds a session id if pages that differ only there are the same, while others are not."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterator

import msgspec

from node.frontier.junk.ledger import Ledger, Verdict, digest
from node.frontier.junk.sight import ID, NOISE, Sight
from node.states import State
from protocol.records import Page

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
    idle: list[str] = []  # they mean nothing to some pages, and may be ids to others


class Tally(msgspec.Struct, omit_defaults=True):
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


def _reissues(sight: Sight, place: str) -> bool:
    """Its links to several pages all carry one value, which is not its own."""
    carried = [url[start:end] for url in sight.links for name, start, end in tokens(url) if name == place]
    return len(carried) > 1 and len(set(carried)) == 1 and carried[0] not in sight.url


def _hands_out(twin: Sight, sight: Sight, place: str) -> bool:
    """Links to other pages carry a random value, or a new one. Cursors and variants stay with their page."""
    bare, known = _without(sight.url, [place]), set(twin.links)
    for url in sight.links:
        if url not in known and _without(url, [place]) != bare:
            values = (url[start:end] for name, start, end in tokens(url) if name == place)
            if any(value not in sight.url or len(value) >= 16 or ID.search(value) for value in values):
                return True
    return False


class Sessions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._firsts: OrderedDict[tuple[int, str, int], str] = OrderedDict()  # the first URL of each page

    def refusal(self, page: Page, known: Places) -> Verdict | None:
        idle = [place for place, _, _ in tokens(page.key) if place in known.idle] if known.idle else []
        for places in (known.sessions, *([place, *known.sessions] for place in idle)):
            bare = _without(page.key, places)
            if bare != page.key and self._ledger.store.fact(page.site, f"junk page {digest(bare)}"):
                return State.SESSION, "a known page under another session id"
        return None

    def learn(self, page: Page, known: Places, look: Callable[[], Sight]) -> bool:
        """Whether `known` has changed."""
        url, changed = page.key, False
        for place, start, end in tokens(url):
            if place in known.ids or place in known.sessions or len(known.sessions) >= 16:
                continue
            bare = url[:start] + url[end:]
            key = page.site, place, hash(_without(bare, known.sessions) if known.sessions else bare)
            first = self._firsts.setdefault(key, url)
            if len(self._firsts) > _FIRSTS:
                self._firsts.popitem(last=False)
            if _CERTAIN.fullmatch(place):
                session: bool | None = True
            elif first != url and (twin := self._ledger.sight(page.site, first)):
                idle = len(known.idle)
                session = self._compare(page, place, known, twin, look())
                changed |= len(known.idle) > idle
            else:
                continue
            if session:
                known.sessions.append(place)
                for (site, other, _), earlier in self._firsts.items():
                    if (site, other) == (page.site, place):
                        self._note(site, _without(earlier, known.sessions))
            elif session is not None:
                known.ids = [*known.ids[-63:], place]
            changed |= session is not None
        if known.sessions and (bare := _without(url, known.sessions)) != url:
            self._note(page.site, bare)
        return changed

    def _note(self, site: int, bare: str) -> None:
        self._ledger.save(site, f"page {digest(bare)}", Places())

    def _compare(self, page: Page, place: str, known: Places, twin: Sight, sight: Sight) -> bool | None:
        """Whether the place holds a session id, or None if it is too early to say."""
        places = [place, *known.sessions]
        ledger, bare, likely = self._ledger, _without(page.key, places), bool(_LIKELY.fullmatch(place))
        listing = ledger.sight(page.site, page.referrer)
        if listing and sum(_without(url, places) == bare for url in listing.links) >= 5:
            return False  # no page offers a choice of sessions
        tally = ledger.case(page.site, f"twins {digest(place)}", Tally)
        links = [{_without(url, places) for url in one.links} for one in (twin, sight)]
        texts = []
        for one in (twin, sight):
            text = NOISE.sub("", f"{one.title}\n{one.text}")
            for url in (one.url, *one.links) if likely else ():
                for name, start, end in tokens(url):
                    text = text.replace(url[start:end], "") if name == place and end - start >= 6 else text
            texts.append(text)
        alike = links[0] == links[1] and twin.title == sight.title
        same, handed = alike and texts[0] == texts[1], _hands_out(twin, sight, place)
        if alike and handed and (title := digest(sight.title)) not in tally.titles:
            tally.titles.append(title)
        if same and ledger.news(page.site, [("picture", source) for source in sight.pictures - twin.pictures]):
            same = False  # the next photo or the next advert: only adverts come round again
        elif same:
            tally.same += 1
            tally.pages = list({*tally.pages[:3], digest(bare)})
        else:
            tally.different += 1
            ledger.news(page.site, [("differs", bare)])
        ledger.save(page.site, f"twins {digest(place)}", tally)
        needed = _SAME if likely or len(tally.pages) > 2 else 4 * _SAME
        widespread = len(tally.pages) > 1 or _reissues(sight, place)
        proved = widespread and tally.same >= needed + 10 * tally.different
        if len(tally.titles) >= _ALIKE or (proved and handed):
            return True
        often = same and not any(ledger.news(page.site, [("same", bare, n)]) for n in range(_OWN - 1))
        if proved and often and not ledger.knows(page.site, ("differs", bare)):
            self._note(page.site, bare)
            known.idle += [place] * (place not in known.idle)
        return False if tally.different >= _DIFFERENT or (tally.same >= 10 * _DIFFERENT and not widespread) else None
