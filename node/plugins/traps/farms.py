"""A farm is a folder where made-up URLs get pages like the others, with yet more links."""

import random
import re
from itertools import takewhile

import msgspec

from ringcrawl.node.common.outlinks import unpack_outlinks
from ringcrawl.node.common.urls import origin
from ringcrawl.node.hooks import Refusal
from ringcrawl.node.plugins.traps import FARM
from ringcrawl.node.plugins.traps.cases import DECOY, DECOYS_FIELD, Cases, digest
from ringcrawl.node.plugins.traps.facets import is_same_list
from ringcrawl.node.plugins.traps.features import PageFeatures, words
from ringcrawl.node.store.schema import COUNTED
from ringcrawl.protocol.records import Outcome, Page

SAMPLE = 32  # one page in so many is examined
_SMALL = 150  # pages of a host that are never suspect
_BREEDERS, _NUMBERED = 5, 25  # sampled pages that lead to new ones like them, before decoys are sent
_FINITE = 300_000  # a host that links only to lower numbers may just be large
_DECOYS = 12  # trials for a host
_TOKEN = re.compile(r"(?<!%)(?<!%.)[A-Za-z0-9]+")
_KEPT = re.compile(r"\.[a-z]{2,5}(?=$|\?)|[?&;][\w.-]+=")


class Farm(msgspec.Struct):
    folder: str
    decoys: list[str] = msgspec.field(name=DECOYS_FIELD)
    shapes: list[str]
    template: bool  # its pages all say the same
    wording: list[str] = []  # of the lines that they all have


class Farms(msgspec.Struct, omit_defaults=True):
    found: list[Farm] = []
    breeders: dict[str, int] = {}  # counts of sampled pages that link to new ones, by top folder
    trial: list[str] = []  # a suspect, one of its links, the folder on trial, and its two decoys
    cleared: list[str] = []
    decoys: int = msgspec.field(default=0, name=DECOYS_FIELD)  # trials so far


def _folder(urls: list[str]) -> str:
    """The deepest that holds them all; a path with a query counts as one."""
    pairs = zip(min(urls), max(urls), strict=False)
    common = "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return common[: common.find("?") + 1] or common[: common.rfind("/") + 1]


def _top(url: str) -> str:
    parts = url.partition("?")[0].split("/", 4)
    return parts[3] if len(parts) > 4 else ""


def _shape(rest: str) -> str:
    """Its parameters' names and its ending, and whether it counts or spells."""
    return "".join(_KEPT.findall("?" + rest if "=" in rest else rest)) + "#" * _is_numbered(rest)


def _is_numbered(rest: str) -> bool:
    return bool(re.fullmatch(r"[\d/_&?-]+", _KEPT.sub("", "?" + rest)))


def made_up(rest: str, like: str, salt: str) -> str:
    """Nonsense of the same form. The words that it shares with `like` stay, if any others are left to change."""
    rng, fixed = random.Random(digest(rest + salt)), set(_TOKEN.findall(like))
    kept = [match.span() for match in _KEPT.finditer("?" + rest)]
    free = [m for m in _TOKEN.finditer(rest) if not any(a <= m.start() + 1 < b for a, b in kept)]
    changing = [m for m in free if m[0].isdigit() or m[0] not in fixed or "/" in rest] or free
    for match in reversed(changing):
        word = match[0]
        if numbered := re.fullmatch(r"([A-Za-z]{0,8})(\d+)", word):
            digits = max(8, len(numbered[2]))
            new = f"{numbered[1]}{rng.randrange(3 * 10 ** (digits - 1), 10**digits)}"
        else:
            letters = "0123456789abcdef" if re.fullmatch(r"[0-9a-f]{6,}", word) else "bcdfghjklmnpqrstvwxz"
            new = "".join(rng.choices(letters, k=max(6, len(word))))
        rest = rest[: match.start()] + new + rest[match.end() :]
    return rest


def resembles(one: PageFeatures, other: PageFeatures) -> bool:
    sizes = (len(one.text) + 50, len(other.text) + 50), (len(one.links) + 1, len(other.links) + 1)
    return all(max(pair) <= 3 * min(pair) for pair in sizes)


def _wording(one: PageFeatures, other: PageFeatures) -> list[str]:
    lines = set(map(tuple, one.own_lines)) & set(map(tuple, other.own_lines))
    return sorted({word for line in lines for word in line if word.isalpha()})[:200]


def _says(features: PageFeatures, wording: list[str]) -> bool:
    return set(words(f"{features.title} {features.text}")).issuperset(wording)


class FarmFinder:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._last: tuple[str, bool] = "", False  # a referrer, and whether it is in a farm

    def refusal(self, page: Page, case: Farms) -> Refusal | None:
        for farm in case.found:
            inside = page.url.startswith(farm.folder) and page.referrer.startswith(farm.folder)
            if not inside or _shape(page.url.removeprefix(farm.folder)) not in farm.shapes:
                continue
            if self._last[0] != farm.folder + page.referrer:
                self._last = farm.folder + page.referrer, self._is_generated(page.host_id, page.referrer, farm)
            if self._last[1]:
                return Refusal(FARM, f"in a generated link farm: made-up URLs under {farm.folder} get such pages too")
        return None

    def _is_generated(self, host_id: int, url: str, farm: Farm) -> bool:
        cases = self._cases
        features, decoy = cases.features(host_id, url), cases.features(host_id, farm.decoys[0], DECOY)
        if not (features and decoy and resembles(features, decoy) and _says(features, farm.wording)):
            return False
        if farm.template and not features.own_words <= decoy.own_words | set(re.findall(r"\w+", decoy.text.lower())):
            return False
        # If the farm links into any top folder, a page that links within its own is a real one.
        roams = farm.folder == origin(url) + "/" and _top(decoy.url) not in filter(None, map(_top, decoy.links))
        for link in features.links:
            if link in decoy.links or not link.startswith(origin(url) + "/"):
                continue
            alike = link.startswith(farm.folder) and _shape(link.removeprefix(farm.folder)) in farm.shapes
            if roams and _top(url) and _top(link) == _top(url):
                return False
            if not alike and (found := cases.store.page(host_id, link)) and found.referrer == url:
                return False
        return True

    def sample(self, page: Page, outlinks: bytes, case: Farms) -> bool:
        """Count a page that links to new ones, and start a trial after enough. Returns whether the case has changed."""
        store, url = self._cases.store, page.url
        if case.trial or case.decoys >= _DECOYS or store.counters.get(page.host_id, COUNTED) < _SMALL:
            return False
        top = _top(url) if _top(url) == _top(page.referrer) else ""
        start = f"{origin(url)}/{top}/" if top else origin(url) + "/"
        if not page.referrer.startswith(start):
            return False
        nearby = [link for link in unpack_outlinks(outlinks) if link.startswith(start) and link != url]
        fresh = [link for link in nearby[:: len(nearby) // 6 + 1] if not store.contains(page.host_id, link)]
        if 4 * len(fresh) < min(6, len(nearby)):
            # A row of page numbers moves on by only one.
            form = re.sub(r"\d+", "", url) if is_same_list(page) else None
            fresh = [link for link in nearby if form and re.sub(r"\d+", "", link) == form]
            fresh = [link for link in fresh[-30:] if not store.contains(page.host_id, link)]
        if not fresh or (top not in case.breeders and len(case.breeders) >= 64):
            return False
        count = case.breeders[top] = case.breeders.get(top, 0) + 1
        number = re.search(r"(?<![\w])[A-Za-z]{0,8}(\d{1,6})(?:\.\w+|/)?$", url)
        if count >= (_NUMBERED if number else _BREEDERS):
            case.breeders[top] = 0
            self._try(page, case, url, fresh[0], len(start))
        return True

    def _try(self, page: Page, case: Farms, url: str, like: str, least: int) -> None:
        """Send a decoy to the next folder that holds both URLs, from the top down, to see whether it is a farm."""
        deepest = _folder([url, like])
        for end in range(least, len(deepest) + 1):
            folder = deepest[:end]
            if folder[-1] not in "/?" or (deepest[-1] == "?" and end < len(deepest)):
                continue
            if folder in case.cleared or case.decoys >= _DECOYS or any(farm.folder == folder for farm in case.found):
                continue
            decoys = [folder + made_up(url[end:], like[end:], salt) for salt in "ab"]
            if url not in decoys and self._cases.decoy(decoys[0], page) is None:
                case.trial, case.decoys = [url, like, folder, *decoys], case.decoys + 1
                return

    def answered(self, page: Page, case: Farms) -> bool:
        """Go on with the trial, if its decoys are back. Returns whether the case has changed."""
        cases = self._cases
        if len(case.trial) != 5:
            case.trial = []
            return True
        url, like, folder, *decoys = case.trial
        suspect, answers, new_links = cases.features(page.host_id, url), [], []
        for decoy in decoys:
            if (result := cases.decoy(decoy, page)) is None:
                return False
            features = cases.features(page.host_id, decoy, DECOY) if result.outcome == Outcome.FETCHED else None
            if not (features and suspect and resembles(features, suspect)) or (
                len(features.text) < 2000 and features.not_found
            ):
                break
            links = [link for link in features.links if link.startswith(folder) and link != decoy]
            new_links.append(
                {link for link in links if not cases.store.contains(page.host_id, link) and _is_far(link, decoy)}
            )
            if not new_links[-1]:
                break
            answers.append(features)
        case.trial = []
        if suspect and len(answers) == 2 and new_links[0] - new_links[1] and new_links[1] - new_links[0]:
            if not _says(suspect, wording := _wording(*answers)):
                return True  # They are error pages with suggestions. Another suspect may yet be like them.
            links = sorted(new_links[0] ^ new_links[1])
            folder = _folder([url, *links])
            shapes = sorted({_shape(link.removeprefix(folder)) for link in links})[:16]
            case.found.append(Farm(folder, decoys, shapes, answers[0].own_words == answers[1].own_words, wording))
        else:
            case.cleared.append(folder)
            self._try(page, case, url, like, len(folder) + 1)
        return True


def _is_far(link: str, decoy: str) -> bool:
    """Whether the link is not merely one of a modest range of numbered pages."""
    numbers = re.findall(r"\d+", link[link.index("/", 8) :])
    same_form = re.sub(r"\d+", "", link) == re.sub(r"\d+", "", decoy)
    return not (numbers and same_form) or len(numbers) > 2 or any(int(number[:18]) > _FINITE for number in numbers)
