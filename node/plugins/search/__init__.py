"""Search: an index beside each store, and queries over all of them."""

from typing import Annotated, Any

from msgspec import Meta

from ringcrawl.node.common import extras
from ringcrawl.node.common.registry import Plugin, Settings, own

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class SearchSettings(Settings, frozen=True, kw_only=True):
    index: Annotated[bool, Meta(description="Keep the search index current during the crawl.")] = False
    query_log: Annotated[bool, Meta(description="Remember recent search queries on the ring.")] = True
    semantic: Annotated[bool, Meta(description="Index and search by meaning too.")] = False
    semantic_model: Annotated[
        str, Meta(min_length=1, description="The model for `semantic`: its name on Hugging Face, or a folder.")
    ] = DEFAULT_MODEL

    @property
    def model(self) -> str:
        """Empty unless it is in use."""
        return self.semantic_model if self.semantic else ""


def _require(settings: Any) -> None:
    if settings.watch and settings.policy == "impact":
        extras.require("search", "the policy impact")
    if own(settings, SearchSettings).index:
        extras.require("search", "the setting `index`")
    if own(settings, SearchSettings).semantic:
        extras.require("semantic", "the setting `semantic`")


PLUGIN = Plugin(settings={"crawl": SearchSettings}, require=_require, runtime=f"{__name__}.runtime:SearchHooks")
