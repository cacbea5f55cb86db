"""Strategies besides breadth-first. A new one is a module here and a line below."""

from typing import Annotated

from msgspec import Meta

from ringcrawl.node.common import subjects
from ringcrawl.node.common.registry import Plugin, Settings


class OrderSettings(Settings, frozen=True, kw_only=True):
    pagerank_every: Annotated[
        int,
        Meta(
            ge=1,
            le=2**62,
            description="Pages that a node fetches between two computations of PageRank.",
            extra=subjects.ORDER,
        ),
    ] = 250


PLUGIN = Plugin(
    settings={"crawl": OrderSettings},
    tables={
        "strategies": {
            "dfs": f"{__name__}.dfs:DepthFirst",
            "opic": f"{__name__}.opic:Opic",
            "pagerank": f"{__name__}.pagerank:PageRank",
            "big-site": f"{__name__}.big_site:BigSite",
        }
    },
)
