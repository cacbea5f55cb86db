"""Chooses the pages to build, and hands them to the browser."""

from typing import TYPE_CHECKING

from ringcrawl.node.common.patterns import Patterns, SlowPatternError
from ringcrawl.node.common.registry import own
from ringcrawl.node.common.states import Reason
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.frontier.job import Job
from ringcrawl.node.hooks import Hooks
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.render import RENDERED, RenderSettings
from ringcrawl.node.runtime.hooks import RuntimeHooks, Visit
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Page, Result

if TYPE_CHECKING:
    from ringcrawl.node.plugins.render.renderer import Renderer


def _patterns(settings: CrawlSettings) -> Patterns:
    return Patterns(own(settings, RenderSettings).render)


def _matches(patterns: Patterns, url: str) -> bool:
    try:
        return bool(patterns.first(url))
    except SlowPatternError:  # `filter` has refused such a URL, unless it is a seed
        return False


class Chosen(Hooks):
    def configure(self) -> None:
        self._patterns = _patterns(self.rules.settings)

    def filter(self, page: Page) -> Reason | None:
        self._patterns.first(page.url)  # if one runs out of time, the rules refuse the page
        return None

    def needs_refetch(self, url: str, result: Result) -> bool:
        plain = result.kind == "html" and not result.reason and not result.slot(RENDERED)
        return plain and _matches(self._patterns, url)


class Rendering(RuntimeHooks):
    order = -1  # first, so that other plug-ins see the page that was built
    _renderer: "Renderer | None" = None
    _generation = 0

    def follows_up(self, job: Job) -> bool:
        if self._generation != self.core.rules.generation:
            self._generation, self._patterns = self.core.rules.generation, _patterns(self.core.rules.settings)
        return (
            bool(self._patterns)
            and not (job.robots or job.page.sitemap or job.page.post)
            and _matches(self._patterns, job.page.url)
        )

    def headers(self, job: Job, headers: dict[str, str]) -> dict[str, str]:
        """Makes no request conditional: what scripts build may change while the page that loads them does not."""
        return {name: value for name, value in headers.items() if not name.startswith("If-")}

    async def after_fetch(self, visit: Visit, answer: Answer) -> Answer:
        if not answer.parsed or answer.parsed.kind != "html" or answer.response.code is ErrorCode.SKIPPED:
            return answer
        if self._renderer is None:
            from ringcrawl.node.plugins.render.renderer import Renderer

            self._renderer = Renderer(self.core, visit.parse)
        return await self._renderer.render(answer, visit.document, visit.get)

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()
