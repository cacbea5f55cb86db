"""A link check's findings, as lines of text, or as pieces of JSON or of JUnit's XML."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

from ringcrawl.node.cli.common import count, printable
from ringcrawl.node.plugins.linkcheck.findings import FAULTS, Findings
from ringcrawl.node.plugins.linkcheck.verdicts import LinkFinding, Verdict

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def _failing(strict: bool) -> tuple[Verdict, ...]:
    return (*FAULTS, Verdict.UNCHECKED) if strict else (Verdict.BROKEN, Verdict.TIMED_OUT)


def failures(findings: Findings, strict: bool) -> int:
    counts = findings.counts()
    return sum(counts[verdict] for verdict in _failing(strict)) + sum(
        strict or start for *_, start in findings.unread()
    )


def as_text(findings: Findings, strict: bool, redirects: bool) -> Iterator[str]:
    for url, finding in findings.links(*(_failing(strict) if strict else FAULTS)):
        yield f"{finding.verdict.replace('_', ' ').upper()}  {_one_line(url)}"
        yield from (f"    {line}" for line in _details(findings, url, finding))
        yield ""
    for url, status, target in findings.moves() if redirects else ():
        yield f"MOVED  {url}\n    to {target} (HTTP {status})"
        yield from (f"    {line}" for line in _places(findings, url))
        yield ""
    for url, why, start in findings.unread():
        yield f"{'NOT READ' if start else 'READ IN PART'}  {url}\n    {_one_line(why)}\n"
    counts = {verdict: n for verdict, n in findings.counts().items() if n or verdict != Verdict.ACCEPTED}
    figures = ", ".join(f"{number:,} {verdict.replace('_', ' ')}" for verdict, number in counts.items())
    yield f"{count(sum(counts.values()), 'link')} on {count(findings.page_count, 'page')}: {figures}."
    for why, number in findings.unchecked().items():
        yield f"    {number:,} unchecked: {why}"
    if number := findings.unjudged_fragments:
        yield f"    {count(number, 'fragment')} not judged: the page was not read, or its scripts may make the anchor"
    if not redirects and (number := sum(1 for _ in findings.moves())):
        yield f"    {number:,} moved for good; --redirects lists them"


def _details(findings: Findings, url: str, finding: LinkFinding) -> Iterator[str]:
    if finding.end != url:
        yield f"leads to {finding.end}"
    yield _one_line(finding.reason or "")
    yield from _places(findings, url)


def _places(findings: Findings, url: str) -> Iterator[str]:
    for place in findings.places(url):
        text = f'  "{_one_line(place.text)}"' if place.text else ""
        yield f"{'needed by' if place.requisite else 'on'} {_one_line(place.url)}{text}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def as_json(findings: Findings) -> Iterator[str]:
    counts = findings.counts()
    summary = {"pages": findings.page_count, "links": sum(counts.values()), **{str(v): n for v, n in counts.items()}}
    summary["unjudged_fragments"] = findings.unjudged_fragments
    yield f'{{"summary": {json.dumps(summary)},\n"unchecked": {json.dumps(findings.unchecked())},\n"unread": '
    yield from _array({"url": url, "reason": why, "start": start} for url, why, start in findings.unread())
    yield ',\n"redirects": '
    yield from _with_places(findings, ({"url": url, "status": n, "final_url": to} for url, n, to in findings.moves()))
    yield ',\n"links": '
    links = (
        {"url": url, "verdict": verdict, "reason": why, "status": status, "final_url": end}
        for url, (verdict, why, status, end) in findings.links(*FAULTS)
    )
    yield from _with_places(findings, links)
    yield "}\n"


def _with_places(findings: Findings, links: Iterable[Mapping[str, object]]) -> Iterator[str]:
    yield "["
    for n, link in enumerate(links):
        yield f'{"," if n else ""}\n{json.dumps(link)[:-1]}, "pages": '
        yield from _array(place._asdict() for place in findings.places(str(link["url"])))
        yield "}"
    yield "]"


def _array(items: Iterable[object]) -> Iterator[str]:
    yield "["
    yield from ((", " if n else "") + json.dumps(item) for n, item in enumerate(items))
    yield "]"


def as_junit(findings: Findings, strict: bool) -> Iterator[str]:
    """A case for each link, and for each page that was not read whole. What neither works nor fails is skipped."""
    counts, failed = findings.counts(), failures(findings, strict)
    tests = sum(counts.values()) + sum(1 for _ in findings.unread())
    figures = f'tests="{tests}" failures="{failed}" errors="0" skipped="{tests - failed - counts[Verdict.OK]}"'
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n<testsuite name="ringcrawl check" {figures}>\n'
    for url, finding in findings.links(*Verdict):
        lines = [] if finding.verdict == Verdict.OK else [*_details(findings, url, finding)]
        yield _case("links", url, finding.verdict in _failing(strict), f"{finding.verdict}: {finding.reason}", lines)
    for url, why, start in findings.unread():
        yield _case("pages", url, strict or start, f"unread: {why}", [why])
    yield "</testsuite>\n</testsuites>\n"


def _case(group: str, name: str, fails: bool, message: str, lines: list[str]) -> str:
    case = Element("testcase", classname=group, name=_fit(name))
    if lines:
        SubElement(case, "failure" if fails else "skipped", message=_fit(message)).text = _fit("\n".join(lines))
    return tostring(case).decode() + "\n"


def _fit(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
