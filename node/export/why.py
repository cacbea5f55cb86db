"""One record, in words."""

import re
from typing import Any

from node.export.pages import Found
from node.export.record import fields, reason
from node.extras import installed
from node.frontier.errands import is_template, seeds_in
from node.kinds import OFFICE
from node.states import State, word
from protocol.codes import ErrorCode
from protocol.records import LISTED, UNFOLLOWED, Page, Via


def explain(found: Found, settings: dict[str, Any]) -> dict[str, str]:
    page, result = found.page, found.page.result
    facts = {
        "state": "read for the URLs that it names" if found.state == State.INTERNAL and result else word(found.state)
    }
    if is_template(page.key):
        facts["state"] = f"a template of {seeds_in(page.key):,} seeds, {'begun' if result else 'queued'}; ask about one"
    facts["found"] = _route(page)
    if why := _rule(found, settings) or reason(found):
        facts["reason"] = why.replace("\n", " ")
    if result and result.status:
        kind = f", {result.content_type}" if result.content_type else ""
        facts["answer"] = f"HTTP {result.status}{kind}, at {fields(found)['fetched_at']}, to {result.node}"
    if result and result.redirect:
        facts["redirect"] = result.redirect
    if result and result.serial and page.charged:
        facts["attempts"] = str(result.serial + 1)
    return facts


def _route(page: Page) -> str:
    if page.via <= Via.SEED and not page.referrer:
        return "as a seed"
    if page.via == Via.FORM:
        return f"by a search form, from {page.referrer}; at depth {page.depth}"
    if not page.referrer:
        return "as the site's robots.txt"
    if page.depth >= UNFOLLOWED:
        return f"as a link on {page.referrer}"
    how = "as a redirect or refresh from" if page.hops else "in place of" if page.via <= Via.SEED else "on"
    depth = "no link from a seed is known" if page.depth >= LISTED else f"at depth {page.depth}"
    return f"{how} {page.referrer}; {depth}"


def _rule(found: Found, settings: dict[str, Any]) -> str | None:
    page = found.page
    match found.state:
        case State.UNREAD if page.result and page.result.code == ErrorCode.MISSING_EXTRA:
            if installed(extra := "documents" if page.result.kind in ("pdf", *OFFICE) else "media"):
                return f"unread in the crawl; the extra '{extra}' is installed now, so exports read it"
        case State.EXCLUDED:
            patterns = [pattern for pattern in settings["exclude"] if re.search(pattern, page.key)]
            return f"matched by exclude: {', '.join(patterns)}"
        case State.INCLUDE:
            return f"not matched by include: {', '.join(settings['include'])}"
        case State.SCOPE:
            return f'out of scope (scope = "{settings["scope"]}")'
        case State.DEPTH:
            return f"beyond max_depth ({settings['max_depth']})"
        case State.QUEUED:
            limits = [f"{name} ({settings[name]})" for name in ("max_pages", "max_pages_per_host") if settings[name]]
            return "waits for its turn" + (f", or is held back by {' or '.join(limits)}" if limits else "")
    return None
