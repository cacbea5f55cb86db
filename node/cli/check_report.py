"""A link check's findings, as lines of text or pieces of JSON."""

import json
from collections.abc import Iterable, Iterator

from ringcrawl.node.cli.common import count
from ringcrawl.node.plugins.linkcheck.findings import Findings


def as_text(findings: Findings) -> Iterator[str]:
    for url, finding in findings.faults():
        yield f"{finding.verdict.replace('_', ' ').upper()}  {url}"
        if finding.end != url:
            yield f"    leads to {finding.end}"
        yield f"    {_one_line(finding.reason or '')}"
        for place in findings.places(url):
            text = f'  "{_one_line(place.text)}"' if place.text else ""
            yield f"    {'needed by' if place.requisite else 'on'} {place.url}{text}"
        yield ""
    for url, why, start in findings.unread():
        yield f"{'NOT READ' if start else 'READ IN PART'}  {url}\n    {_one_line(why)}\n"
    counts = findings.counts()
    figures = ", ".join(f"{number:,} {verdict.replace('_', ' ')}" for verdict, number in counts.items())
    yield f"{count(sum(counts.values()), 'link')} on {count(findings.page_count, 'page')}: {figures}."
    for why, number in findings.unchecked().items():
        yield f"    {number:,} unchecked: {why}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def as_json(findings: Findings) -> Iterator[str]:
    counts = findings.counts()
    summary = {"pages": findings.page_count, "links": sum(counts.values()), **{str(v): n for v, n in counts.items()}}
    yield f'{{"summary": {json.dumps(summary)},\n"unchecked": {json.dumps(findings.unchecked())},\n"unread": '
    yield from _array({"url": url, "reason": why, "start": start} for url, why, start in findings.unread())
    yield ',\n"links": ['
    for n, (url, (verdict, why, status, end)) in enumerate(findings.faults()):
        link = {"url": url, "verdict": verdict, "reason": why, "status": status, "final_url": end}
        yield f'{"," if n else ""}\n{json.dumps(link)[:-1]}, "pages": '
        yield from _array(place._asdict() for place in findings.places(url))
        yield "}"
    yield "]}\n"


def _array(items: Iterable[object]) -> Iterator[str]:
    yield "["
    yield from ((", " if n else "") + json.dumps(item) for n, item in enumerate(items))
    yield "]"
