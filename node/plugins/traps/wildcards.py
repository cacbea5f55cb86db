"""Farms across subdomains. Each of their hosts has its own owner, so what is learnt goes to every node."""

import msgspec

from ringcrawl.node.common.urls import hostname, origin, registered_domain, target
from ringcrawl.node.hooks import Refusal
from ringcrawl.node.plugins.traps import FARM
from ringcrawl.node.plugins.traps.cases import DECOYS_FIELD, PREFIX, Cases
from ringcrawl.node.plugins.traps.farms import made_up
from ringcrawl.node.plugins.traps.features import PageFeatures
from ringcrawl.protocol.records import EVERYWHERE, Page

_HOSTS = 60  # subdomains that one node reaches from their siblings, before made-up ones are tried
_USUAL = frozenset({"www", "blog", "docs", "shop", "store", "news", "help", "support", "forum", "wiki", "status"})


class Domain(msgspec.Struct, omit_defaults=True):
    hosts: int = 0
    size: int = 0  # of a suspect's text
    decoys: list[str] = msgspec.field(default_factory=list, name=DECOYS_FIELD)


class DecoyAnswer(msgspec.Struct, omit_defaults=True):
    """What a made-up subdomain answered: the length of its text, and the subdomains that it links to."""

    size: int = 0
    labels: list[str] = []


def _split(url: str) -> tuple[str, str]:
    """The subdomain's labels, and the registered domain."""
    host = hostname(url)
    domain = registered_domain(host)
    return host.removesuffix(domain).rstrip("."), domain


def shared_domain(url: str, referrer: str) -> str:
    """The registered domain, if the two are at different subdomains of it."""
    hosts = hostname(url).split("."), hostname(referrer).split(".")
    if hosts[0][-2:] != hosts[1][-2:] or hosts[0] == hosts[1]:
        return ""
    (label, domain), (before, other) = _split(url), _split(referrer)
    return domain if domain == other and label and before else ""


def _labels(features: PageFeatures) -> list[str]:
    own, domain = _split(features.url)
    return sorted({label for label, other in map(_split, features.links) if other == domain and label not in ("", own)})


class Wildcards:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases

    def refusal(self, url: str, referrer: str, domain: str) -> Refusal | None:
        """For a page of a host that was reached from a sibling."""
        cases = self._cases
        if not cases.store.contains(EVERYWHERE, f"{PREFIX}domain {domain}"):
            return None
        case = cases.read(EVERYWHERE, f"domain {domain}", Domain)[1]
        answers = [cases.read(EVERYWHERE, f"offer {hostname(decoy)}", DecoyAnswer)[1] for decoy in case.decoys]
        if len(answers) != 2 or not all(case.size <= 3 * answer.size <= 9 * case.size for answer in answers):
            return None
        first, second = (set(answer.labels) for answer in answers)
        if not (first - second and second - first) or 2 * len(first & second) > len(first):
            return None
        numbered = all(any(map(str.isdigit, name)) for name in first ^ second)
        lengths = [len(name) for name in first ^ second]
        for name in (_split(url)[0], _split(referrer)[0]):
            if not min(lengths) - 2 <= len(name) <= max(lengths) + 2:
                return None
            if name in _USUAL or name in first & second or (numbered and name.isalpha()):
                return None
        return Refusal(FARM, f"in a generated link farm: made-up subdomains of {domain} get such pages too")

    def learn(self, page: Page, content: bytes) -> None:
        cases, (label, domain) = self._cases, _split(page.url)
        if not cases.news(domain, [label]):
            return
        seen = cases.case(EVERYWHERE, f"hosts {domain}", Domain)
        seen.hosts += 1
        if seen.hosts < _HOSTS or cases.read(EVERYWHERE, f"domain {domain}", Domain)[1].decoys:
            return
        features = PageFeatures(page.url, content)
        first = label.partition(".")[0]
        if _labels(features) and len(first) <= 50:
            start = origin(page.url)
            decoys = [
                start.replace(f"//{first}", f"//{made_up(first, '', s)[:63]}", 1) + target(page.url) for s in "ab"
            ]
            cases.save(EVERYWHERE, f"domain {domain}", Domain(size=len(features.text) + 50, decoys=decoys))
            for url in decoys:
                cases.decoy(url, page)

    def answered(self, page: Page, content: bytes) -> None:
        features = PageFeatures(page.url, content)
        if not features.not_found:
            answer = DecoyAnswer(len(features.text) + 50, _labels(features)[:50])
            self._cases.save(EVERYWHERE, f"offer {hostname(page.url)}", answer)
