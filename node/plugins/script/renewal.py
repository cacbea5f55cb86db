"""Keeps a node logged in: before its first request to a seed's origin, and again when a page meets a login wall.

A page that is forbidden to this user looks like a wall too, and a site may have thousands. So after a few renewals
that did not help, a **witness** is asked first: a page that is known to need the login. If that still opens, the
session is alive.
"""

import asyncio
import logging
from collections import Counter
from dataclasses import dataclass, field

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.urls import origin
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.hooks import RingRules
from ringcrawl.node.plugins.script.loading import Script, describe
from ringcrawl.node.plugins.script.login import Credentials, log_in
from ringcrawl.node.plugins.script.walls import Walls
from ringcrawl.node.runtime.hooks import Fetch
from ringcrawl.protocol.codes import ErrorCode

_FUTILE = 3  # renewals in a row for one kind of wall, before a witness is asked
_TRIES = 4  # renewals for one page, if other requests use each session up first
_PAUSES = (1, 2, 4, 8, 16)  # seconds between the tries of a login that has worked before
_REST = 30  # seconds after those, and between renewals that nothing speaks for


@dataclass
class _Site:
    session: int = 0  # the one that the node's client has for it
    opened: str = ""  # the last page that gave no wall
    witness: str = ""
    walls: Walls = field(default_factory=Walls)
    futile: Counter[str] = field(default_factory=Counter)  # by the kind of wall


class Renewal:
    def __init__(self, script: Script, rules: RingRules) -> None:
        self._script, self._rules, self._loop = script, rules, asyncio.get_running_loop()
        self._credentials, self._sites = Credentials(), dict[str, _Site]()
        self._session = self._uses = 0  # the number of the latest login, and the requests that it has gone with
        self._renewed_at = self._try_at = 0.0
        self._renewing: asyncio.Task[None] | None = None
        self.failure: str | None = None

    async def fetch(self, fetch: Fetch) -> Response:
        try:
            return await self._fetch(fetch, self._sites.setdefault(origin(fetch.job.url), _Site()))
        except RingcrawlError as error:
            return Response(code=ErrorCode.LOGIN, error=str(error))

    async def _fetch(self, fetch: Fetch, site: _Site) -> Response:
        job, met = fetch.job, ""
        await self._renew(fetch, 0)
        for tries in range(_TRIES + 1):
            if site.session != self._session:
                site.session = self._session
                fetch.log_in(self._credentials.at(origin(job.url)))
            session, is_first, self._uses = self._session, not self._uses, self._uses + 1
            response = await fetch.send()
            if job.robots or job.page.task or response.status is None:
                return response
            if not (kind := site.walls.kind(job.url, response, self._credentials.forms)):
                site.futile.pop(met, None)
                if response.status == 200 and not job.page.post:
                    site.opened, site.witness = job.url, job.url if met else site.witness
                return response
            if is_first or tries == _TRIES or not (session != self._session or await self._lapsed(fetch, site, kind)):
                site.futile[kind] += 1
                break
            met = kind
            await self._renew(fetch, session)
            await self._rest()
        return response

    async def _lapsed(self, fetch: Fetch, site: _Site, kind: str) -> bool:
        if site.futile[kind] < _FUTILE:
            return True
        if not site.witness and (url := site.opened):
            site.opened = ""
            site.witness = url if await self._is_walled(fetch, url, logged_in=False) else site.witness
        if site.witness:
            return await self._is_walled(fetch, site.witness, logged_in=True)
        return self._loop.time() > self._renewed_at + _REST

    async def _is_walled(self, fetch: Fetch, url: str, logged_in: bool) -> bool:
        await self._rest()
        response = await fetch.get(url, self._rules.settings.max_size, {}, "all" if logged_in else "none")
        return bool(self._sites[origin(url)].walls.kind(url, response, self._credentials.forms))

    async def _rest(self) -> None:
        await asyncio.sleep(self._rules.settings.delay)

    async def _renew(self, fetch: Fetch, lapsed: int) -> None:
        """Returns when there is a later session than this one. All who wait share one login."""
        if self._session == lapsed and not self._renewing and self._loop.time() >= self._try_at:
            self._renewing = asyncio.create_task(self._log_in(fetch))
        if self._renewing:
            await asyncio.shield(self._renewing)
        if self._session == lapsed:
            raise RingcrawlError(self.failure)

    async def _log_in(self, fetch: Fetch) -> None:
        assert self._script.login
        pauses = _PAUSES if self._session and not self.failure else ()
        for pause in (0, *pauses):
            await asyncio.sleep(pause)
            try:
                self._credentials = await log_in(self._script.login, fetch.exchange, self._rules.settings.user_agent)
            except Exception as error:
                self.failure = f"the login failed: {describe(error, self._script.source)}"
                logging.getLogger("ringcrawl").warning("%s", self.failure)
            else:
                self._session, self._uses, self._renewed_at, self.failure = (
                    self._session + 1,
                    0,
                    self._loop.time(),
                    None,
                )
                break
        else:
            self._try_at = self._loop.time() + (_REST if self._session else _PAUSES[1])
        self._renewing = None
