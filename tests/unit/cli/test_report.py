"""The table of nodes that a terminal shows during a crawl."""

from types import SimpleNamespace

import pytest

from ringcrawl.node.cli.report import members


@pytest.mark.parametrize("name", ["node-1", "n" * 64])
def test_the_table_keeps_its_rate_on_a_narrow_terminal(name):
    figures = dict.fromkeys(("fetched", "queued", "errors", "active", "backlog"), 1_234_567)
    node = SimpleNamespace(
        name=name, state="up", address="127.0.0.1:40001", share=1, rate=1234.5, dropped=0, zone="", **figures
    )
    status = SimpleNamespace(nodes=[node])
    head, row = members(status, 80)
    assert head.endswith("pages/s") and row.endswith("1,234.5") and len(head) == len(row) <= 80
    assert members(status, 200) == members(status) and "address" in members(status)[0]
