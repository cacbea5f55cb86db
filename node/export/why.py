"""One record, in words."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common import actions
from ringcrawl.node.common.extras import installed
from ringcrawl.node.common.kinds import OFFICE
from ringcrawl.node.common.login_urls import is_login_form
from ringcrawl.node.common.patterns import Patterns, SlowPatternError
from ringcrawl.node.common.states import State, word
from ringcrawl.node.common.tasks import is_template, seeds_in, template_of
from ringcrawl.node.common.urls import origin
from ringcrawl.node.config.settings import PATTERN_KEYS
from ringcrawl.node.export.record import fields, reason
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Linked, Page, Reach, Via


def explain(found: Found, settings: dict[str, Any]) -> dict[str, str]:
    page, result = found.page, found.page.result
    facts = {
        "state": "read for the URLs that it names" if found.state == State.INTERNAL and result else word(found.state)
    }
    if is_template(page.key):
        facts["state"] = f"a template of {seeds_in(page.key):,} seeds, {'begun' if result else 'queued'}; ask about one"
    facts["found"] = _route(page)
    if page.post:
        facts["post"] = f"{page.posted!r:.200}"
    if why := _rule(found, settings) or reason(found):
        facts["reason"] = why.replace("\n", " ")
    if result and result.status:
        kind = f", {result.content_type}" if result.content_type else ""
        facts["answer"] = f"HTTP {result.status}{kind}, at {fields(found)['fetched_at']}, to {result.node}"
    if result and result.redirect:
        facts["redirect"] = result.redirect
    if result and result.serial and page.counted:
        facts["attempts"] = str(result.serial + 1)
    return facts


def as_written(key: str) -> str:
    """A record's key as a person knows it."""
    return template_of(key)[0].text if is_template(key) else key.partition("#")[0] if "#POST-" in key else key


def tell_posts(posts: Iterable[Found]) -> dict[str, str]:
    states = Counter(word(found.state) for found in posts)
    told = ", ".join(f"{number:,} {state}" for state, number in states.most_common())
    return {"posts": f"the script's POSTs to this URL: {told}; export --match lists them"} if states else {}


def _route(page: Page) -> str:
    if page.via <= Via.SEED and not page.referrer:
        return "as a seed"
    if page.linked & Linked.BY_SCRIPT and page.referrer:
        return f"as a request of the script; the shortest way to it is from {page.referrer}, at depth {page.depth}"
    if page.via == Via.QUERY:
        return f"as a query, from {page.referrer}; at depth {page.depth}"
    if not page.referrer:
        return "as the site's robots.txt"
    if (page.url, page.referrer) == (f"{origin(page.url)}/sitemap.xml", f"{origin(page.url)}/robots.txt"):
        return "at the usual place for a sitemap, which is tried whether or not robots.txt names it"
    if page.reach >= Reach.NOFOLLOW:
        return f"as a link on {page.referrer}"
    how = "as a redirect or refresh from" if page.hops else "in place of" if page.via <= Via.SEED else "on"
    depth = "no link from a seed is known" if page.reach else f"at depth {page.depth}"
    return f"{how} {page.referrer}; {depth}"


def _rule(found: Found, settings: dict[str, Any]) -> str | None:
    page = found.page
    match found.state:
        case State.UNREAD if page.result and page.result.code == ErrorCode.MISSING_EXTRA:
            if installed(extra := "documents" if page.result.kind in ("pdf", *OFFICE) else "media"):
                return f"unread in the crawl; the extra '{extra}' is installed now, so exports read it"
        case State.EXCLUDED:
            return f"matched by exclude: {_tried(settings['exclude'], page.key, True)}"
        case State.PATTERN:
            patterns = [pattern for key in PATTERN_KEYS for pattern in settings[key]]
            return f"a pattern ran out of time on it: {_tried(patterns, page.key, None) or ', '.join(patterns)}"
        case State.ACTION:
            marked = "the markup of its link, such as a confirmation" if page.marked_as_acting else None
            sign = marked or actions.sign(page.key, lambda area: True) or actions.sign(page.key)
            return f"held back, since it may act on the site: {sign}. If it only reads, add it to allow_actions"
        case State.NOFOLLOW:
            return "linked only with nofollow. On a site of your own, --ignore nofollow follows it"
        case State.ROBOTS:
            return f"{reason(found)}. On a site of your own, --ignore robots fetches it"
        case State.FETCHED if is_login_form(page):
            return "a seed redirects to it and it is a login form, so its links were not followed"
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


def _tried(patterns: list[str], url: str, outcome: bool | None) -> str:
    """The patterns that have this outcome on the URL, where None stands for running out of time."""

    def attempt(pattern: str) -> bool | None:
        try:
            return bool(Patterns([pattern]).first(url))
        except SlowPatternError:
            return None

    return ", ".join(pattern for pattern in patterns if attempt(pattern) is outcome)
