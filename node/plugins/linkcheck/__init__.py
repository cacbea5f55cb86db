"""Link checking: from a finished crawl to the links that do not work."""

from ringcrawl.node.common.registry import Plugin

PLUGIN = Plugin()
