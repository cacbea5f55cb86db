"""How much of a response the settings ask for."""

from collections.abc import Sequence

from ringcrawl.node.common.kinds import KINDS, kinds_named, size_for, sizes_named
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.frontier.scope import Scope
from ringcrawl.protocol.records import Flag, Result


class DownloadLimits:
    def __init__(self, settings: CrawlSettings, scope: Scope) -> None:
        self._settings, self._scope = settings, scope
        # HTML is needed for its links.
        unwanted = set(KINDS) - {"html", *(kinds_named(settings.types) or KINDS)}
        self.sizes = sizes_named(settings.type_sizes) | dict.fromkeys(unwanted, 0)
        self._least = min(filter(None, map(self.size, KINDS)))

    def size(self, kind: str) -> int:
        """The most bytes to download; 0 for a kind that is not wanted."""
        return size_for(kind, self.sizes, self._settings.max_size)

    def ignored(self, url: str) -> Sequence[str]:
        """Which of the site's directives are disregarded there."""
        return self._settings.ignore if self._settings.ignore and self._scope.has_seed_at(url) else ()

    def more(self, url: str, result: Result) -> bool:
        """Whether fetching the page again would give more than this result holds."""
        kind, flags = result.kind, result.flags
        # A parser that crashed named no kind, so only a limit that has grown for all kinds is sure to give more.
        if result.error and 0 < cut_at(result) < (self.size(kind) if kind else self._least):
            return True
        if flags & Flag.NOFOLLOW and "nofollow" in self.ignored(url):
            return True
        if (result.noindex or flags & Flag.NOINDEX_IGNORED) and result.noindex == ("noindex" in self.ignored(url)):
            return True
        return self._settings.requisites and kind in ("html", "style") and not flags & Flag.REQUISITES
