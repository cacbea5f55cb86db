"""Crawls that keep to a topic, which keywords or example pages give."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, field

from ringcrawl.node.common import subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.registry import Plugin, Settings, own
from ringcrawl.node.common.states import Reason


class FocusSettings(Settings, frozen=True, kw_only=True):
    keywords: Annotated[
        list[str], Meta(description="Focus the crawl on pages about these words or phrases.", extra=subjects.ORDER)
    ] = field(default_factory=list)
    examples: Annotated[
        list[str], Meta(description="Focus the crawl on pages like those at these URLs.", extra=subjects.ORDER)
    ] = field(default_factory=list)
    tunnel: Annotated[
        int,
        Meta(ge=0, le=100, description="Poor pages in a row that a focused crawl goes through.", extra=subjects.ORDER),
    ] = 3

    def __post_init__(self) -> None:
        if self.keywords or self.examples:
            from ringcrawl.node.plugins.focus.topic import check_topic

            check_topic(self.keywords, self.examples)


def _check(values: Mapping[str, Any]) -> None:
    if (values.get("keywords") or values.get("examples")) and values.get("strategy", "bfs") != "bfs":
        raise RingcrawlError(f"keywords and examples set the order, so leave out strategy = {values['strategy']!r}")


OFF_TOPIC = Reason("topic", "too far from any relevant page", skipped=True)


def _topic(settings: Any) -> object:
    return (settings.keywords or settings.examples) and own(settings, FocusSettings)


PLUGIN = Plugin(
    settings={"crawl": FocusSettings},
    check=_check,
    judges_by=tuple(FocusSettings.__struct_fields__),
    exports=("score",),
    hooks=f"{__name__}.strategy:Focus",
    active=_topic,
)
