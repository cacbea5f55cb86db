"""The script's part in a running node: its login, and its second look at stored pages."""

import asyncio
from typing import TYPE_CHECKING

from ringcrawl.node.common.states import State
from ringcrawl.node.common.urls import origin
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.job import Job
from ringcrawl.node.frontier.scope import seed_fact
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.script import path_of
from ringcrawl.node.plugins.script.hooks import logged_in_at
from ringcrawl.node.plugins.script.loading import script_at
from ringcrawl.node.plugins.script.output import ANNOTATOR
from ringcrawl.node.plugins.script.rereading import reread_stale, without_script
from ringcrawl.node.runtime.hooks import Fetch, RuntimeHooks, Visit
from ringcrawl.protocol.records import EVERYWHERE

if TYPE_CHECKING:
    from ringcrawl.node.plugins.script.renewal import Renewal

_PAUSE = 0.2  # seconds between two passes over the stale pages


class ScriptRuntime(RuntimeHooks):
    order = -2  # before any other hook looks at what was parsed

    def __init__(self, core: Core, folder: str) -> None:
        super().__init__(core, folder)
        self._script = script_at(path) if (path := path_of(core.rules.settings)) else None
        self._renewal: Renewal | None = None
        self._origins: set[str] = set()  # those that are known to get the script's login
        self._rereading: asyncio.Task[None] | None = None
        if self._script and self._script.login:
            from ringcrawl.node.plugins.script import renewal

            self._renewal = renewal.Renewal(self._script, core.rules)

    def follows_up(self, job: Job) -> bool:
        return self._script is not None

    def fetches(self, job: Job) -> bool:
        return self._renewal is not None and self._is_for_login(job)

    async def fetch(self, fetch: Fetch) -> Response:
        assert self._renewal
        return await self._renewal.fetch(fetch)

    def _is_for_login(self, job: Job) -> bool:
        if (base := origin(job.url)) not in self._origins and base in self.core.rules.scope.logins:
            for seed in (f"{scheme}:{base.partition(':')[2]}" for scheme in ("http", "https")):
                if self.core.store.contains(EVERYWHERE, seed_fact(seed).key):
                    self._origins.update(logged_in_at(seed))
        return base in self._origins

    async def after_fetch(self, visit: Visit, answer: Answer) -> Answer:
        parsed = answer.parsed
        if parsed and parsed.error and not parsed.kind and ANNOTATOR in visit.document.annotators:
            return answer._replace(parsed=await without_script(visit.parse, visit.document, parsed))
        return answer

    def after_step(self) -> None:
        if self._rereading and self._rereading.done():
            self._rereading.result()  # which raises what ended it
            self._rereading = None
        if self._script and not self._rereading and self.core.store.counters.owned[State.STALE]:
            self._rereading = asyncio.create_task(self._reread())

    async def _reread(self) -> None:
        assert self._script
        await reread_stale(self.core, self.parse, self._script.source)
        await asyncio.sleep(_PAUSE)
        self.core.poke()

    def problem(self) -> str | None:
        return self._renewal.failure if self._renewal else None

    async def close(self) -> None:
        if self._rereading:
            self._rereading.cancel()
