"""Puts queries to search forms, to find pages that no link reaches."""

from typing import Annotated

from msgspec import Meta

from ringcrawl.node.common import subjects
from ringcrawl.node.common.registry import Plugin, Settings


class FormsSettings(Settings, frozen=True, kw_only=True):
    forms: Annotated[
        bool, Meta(description="Put queries to search forms, to find pages that no link reaches.", extra=subjects.PAGES)
    ] = False


PLUGIN = Plugin(
    settings={"crawl": FormsSettings},
    judges_by=("forms",),
    hooks=f"{__name__}.searcher:Searcher",
    active=lambda settings: settings.forms,
)
