"""The strategies. A new one is a module and a line in `STRATEGIES`; only the chosen one is imported."""

from importlib import import_module

from node.frontier.order.base import Strategy
from node.settings import CrawlSettings
from node.store.records import Store

STRATEGIES = {
    "bfs": "base.Strategy",
    "dfs": "dfs.DepthFirst",
    "opic": "opic.Opic",
    "pagerank": "pagerank.PageRank",
    "big-site": "big_site.BigSite",
    "focus": "focus.Focus",
}


def strategy_for(store: Store, settings: CrawlSettings) -> Strategy:
    module, _, name = STRATEGIES[settings.ordering].partition(".")
    strategy: Strategy = getattr(import_module(f"{__name__}.{module}"), name)(store, settings)
    return strategy
