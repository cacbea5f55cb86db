import logging

from ringcrawl.node.config.settings import Config, PeerSettings
from ringcrawl.node.runtime.journal import Journal
from ringcrawl.node.runtime.launch import Launch, open_core


def test_the_end_of_an_empty_crawl_is_not_taken_for_that_of_its_first_seed(caplog):
    caplog.set_level(logging.INFO, "ringcrawl")
    me = PeerSettings(name="a", address="127.0.0.1:7401")
    core = open_core(Launch(config=(config := Config(peers=[me])), me=me, folder=".", workers=1), 0)
    journal = Journal(core, config.crawl, lambda view: None, 0, local=False)
    for tick in range(60):
        if tick == 50:
            assert core.ending.ended
            core.add_seeds([("http://site.test/", False)])
        journal.write(tick / 2)
        core.step(tick / 2)
    core.store.db.close()
    assert "no seeds yet" in caplog.text and "has ended" not in caplog.text
