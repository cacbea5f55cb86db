"""Learns which parameters and folders give only `noindex` pages or copies, and has their URLs fetched last."""

from ringcrawl.node.common.registry import Plugin

PLUGIN = Plugin(hooks=f"{__name__}.hooks:Deferrer")
