"""Search: an index beside each store, and queries over all of them."""

from typing import Annotated, Any

from msgspec import Meta

from ringcrawl.node.common import extras
from ringcrawl.node.common.registry import Plugin, Settings, own


class SearchSettings(Settings, frozen=True, kw_only=True):
    index: Annotated[bool, Meta(description="Keep the search index current during the crawl.")] = False
    query_log: Annotated[bool, Meta(description="Remember recent search queries on the ring.")] = True


def _require(settings: Any) -> None:
    if settings.watch and settings.policy == "impact":
        extras.require("search", "the policy impact")
    if own(settings, SearchSettings).index:
        extras.require("search", "the setting `index`")


PLUGIN = Plugin(settings={"crawl": SearchSettings}, require=_require, runtime=f"{__name__}.runtime:SearchHooks")
