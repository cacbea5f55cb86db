"""Keeps only the pages that are in some languages."""

from typing import Annotated

from msgspec import Meta, field

from ringcrawl.node.common import extras, subjects
from ringcrawl.node.common.languages import languages_named
from ringcrawl.node.common.registry import Plugin, Settings, own
from ringcrawl.node.common.states import Reason


class LanguagesSettings(Settings, frozen=True, kw_only=True):
    languages: Annotated[
        list[str], Meta(description="Keep only pages in these languages, such as en or zh.", extra=subjects.ORDER)
    ] = field(default_factory=list)

    def __post_init__(self) -> None:
        languages_named(self.languages)


OTHER_LANGUAGE = Reason("language", "in a language that the languages setting leaves out", answered=True)


def _require(settings: Settings) -> None:
    if own(settings, LanguagesSettings).languages:
        extras.require("languages", "the setting `languages`")


PLUGIN = Plugin(
    settings={"crawl": LanguagesSettings},
    require=_require,
    judges_by=("languages",),
    hooks=f"{__name__}.hooks:Languages",
)
