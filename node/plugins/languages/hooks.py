"""Has the parser judge each page, and fetches again what was judged for other languages."""

from collections.abc import Mapping

from ringcrawl.node.common.languages import JUDGED, UNKNOWN, languages_named
from ringcrawl.node.common.registry import own
from ringcrawl.node.hooks import Hooks
from ringcrawl.node.plugins.languages import OTHER_LANGUAGE, LanguagesSettings
from ringcrawl.protocol.records import Page, Result


class Languages(Hooks):
    """These hooks run even without the setting, which may have been cleared since a page was left out."""

    def configure(self) -> None:
        self._tags = own(self.rules.settings, LanguagesSettings).languages
        self._wanted = languages_named(self._tags)

    def annotators(self, page: Page) -> Mapping[str, object]:
        return {f"{__package__}.annotate:annotate": (self._tags, page.depth == 0)} if self._tags else {}

    def needs_refetch(self, url: str, result: Result) -> bool:
        if result.reason == OTHER_LANGUAGE:
            return not self._wanted or not self._wanted.isdisjoint(result.slot("language").split())
        if not self._wanted or result.reason:
            return False
        language = result.slot("language")
        return result.kind in JUDGED if language is None else language != UNKNOWN and language not in self._wanted
