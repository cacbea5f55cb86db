"""What a node writes to its log: changes, not every page."""

import logging
from collections.abc import Callable
from datetime import datetime

from ringcrawl.node.config.settings import SHARED, CrawlSettings
from ringcrawl.node.engine.core import Core
from ringcrawl.node.engine.status import waiting
from ringcrawl.ring.view import MemberState, View

log = logging.getLogger("ringcrawl")

_NO_ANSWER = "no peer answers. Check that one runs, that no firewall blocks its port, and that the secret is the same"
_NO_LOCAL_ANSWER = "no other node answers yet"
# What a healthy ring says too; anything else that holds it up is a warning.
_USUAL = ("the crawl ", "there are no seeds", "max_pages ", "hosts that moved", "a node was stopped")
_PROGRESS = 60.0  # seconds between lines
_PATIENCE = 10.0


class _Format(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="seconds")
        return f"{time} {record.levelname} {super().format(record)}"


def start_logging(level: str) -> None:
    """To standard error. Libraries add only their warnings and errors."""
    (handler := logging.StreamHandler()).setFormatter(_Format())
    handler.setLevel(level.upper())
    logging.basicConfig(handlers=[handler])
    log.setLevel(level.upper())


class Journal:
    def __init__(
        self, core: Core, settings: CrawlSettings, on_members: Callable[[View], None], now: float, *, local: bool
    ) -> None:
        self._core, self._on_members, self._local = core, on_members, local
        self._file: CrawlSettings | None = settings
        self._view: View | None = None
        self._said: set[str] = set()
        self._ended = False
        self._started = self._progress = now
        self._fetched = core.frontier.fetched

    def write(self, now: float) -> None:
        core, membership = self._core, self._core.membership
        if membership.agreed and membership.view is not self._view:
            self._view = view = membership.view
            members = (f"{m.name} {m.state.name.lower()}" for m in view.table if m.state != MemberState.REMOVED)
            log.info("members: %s", ", ".join(members))
            self._on_members(view)
        if membership.agreed and self._file:
            file, self._file = self._file, None
            for name in SHARED:
                if (value := getattr(core.rules.settings, name)) != getattr(file, name):
                    log.warning("using the ring's %s = %r, not this file's; `ringcrawl set` changes it", name, value)
        lines = waiting(core, now) if membership.speaking and now > self._started + 2 else []
        if not (membership.heartbeats or membership.agreed) and now > self._started + min(
            _PATIENCE, membership.timeout
        ):
            lines.append(_NO_LOCAL_ANSWER if self._local else _NO_ANSWER)
        # Between a first seed and the core's next step, the end of the empty crawl still stands.
        ended, self._ended = self._ended, core.ending.ended and core.rules.scope.seeded()
        if ended and self._ended:
            lines.append("the crawl has ended")
        for line in lines:
            if line not in self._said:
                log.log(logging.INFO if line.startswith(_USUAL) else logging.WARNING, "%s", line)
        self._said = set(lines)
        if now >= self._progress + _PROGRESS and core.frontier.fetched != self._fetched:
            self._progress, self._fetched = now, core.frontier.fetched
            log.info("%d pages fetched by this node", self._fetched)
