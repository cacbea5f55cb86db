"""Whether a check could read the pages that it starts from."""

from collections.abc import Callable

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.config.seeds import Seed
from ringcrawl.node.plugins.linkcheck.verdicts import LOGIN, Verdict, follow

_LOGIN_HINT = "if the site needs a login, give it with --auth, --header or --cookies (see docs/access.md)"


def read_start(seed: Seed, look: Callable[[str], Found | None]) -> Found | str:
    """The page at the end of the seed's redirects, or why there is none."""
    finding = follow(seed.url, look)
    if seed.guessed and finding.status is None and look(plain := seed.url.replace("https:", "http:", 1)):
        finding = follow(plain, look)
    if finding.reason == LOGIN:
        return f"it {LOGIN}, {finding.end}; {_LOGIN_HINT}"
    if finding.verdict != Verdict.OK:
        why = f"{finding.reason}" + (f" at {finding.end}" if finding.status and finding.end != seed.url else "")
        return f"{why}; {_LOGIN_HINT}" if finding.status in (401, 403) else why
    found = look(finding.end)
    assert found
    if found.state == State.TYPE:
        return "it is no HTML page; to read its links, add its type to --types"
    return found if found.state in PAGES else f"{finding.end} was not read"
