"""The strategies. A new one is a module and a line in `STRATEGIES`; only the chosen one is imported."""

from importlib import import_module

from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.frontier.strategy import Strategy
from ringcrawl.node.store.records import Store

STRATEGIES = {
    "bfs": "frontier.strategy.Strategy",
    "dfs": "plugins.order.dfs.DepthFirst",
    "opic": "plugins.order.opic.Opic",
    "pagerank": "plugins.order.pagerank.PageRank",
    "big-site": "plugins.order.big_site.BigSite",
    "focus": "plugins.focus.strategy.Focus",
}


def strategy_for(store: Store, settings: CrawlSettings) -> Strategy:
    module, _, name = STRATEGIES[settings.ordering].rpartition(".")
    strategy: Strategy = getattr(import_module(f"ringcrawl.node.{module}"), name)(store, settings)
    return strategy
