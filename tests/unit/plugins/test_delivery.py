"""Changes reach a real command once each, through failures and restarts."""

from contextlib import closing

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.recrawl import delivery, receivers
from ringcrawl.node.plugins.recrawl.delivery import Delivery, open_state, state_path, stranded
from ringcrawl.node.plugins.recrawl.receivers import Command, DeliveryError, Webhook


def test_a_refused_change_holds_back_only_its_own_page(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "_FIRST_PAUSE", 0)
    state, told, said = state_path(tmp_path, "a"), tmp_path / "told", []
    with closing(open_state(state)) as db:
        picky = Delivery(db, Command(f"grep -v bad >> {told}"), said.append)
        for url, message in [("a", "bad"), ("b", "$(exit 1)"), ("a", "later"), ("c", "fine")]:
            picky.add(url, message)
        db.commit()
        picky.finish()
        assert told.read_text() == "$(exit 1)\nfine\n" and "exit code 1" in said[0]
        with pytest.raises(RingcrawlError, match="another"):
            open_state(state)
    assert list(stranded(tmp_path / "other")) == [(state, 2)]
    with closing(open_state(state)) as db:
        Delivery(db, Command(f"cat >> {told}"), said.append).finish()
    assert told.read_text().splitlines()[2:] == ["bad", "later"] and not list(stranded(tmp_path / "other"))


def test_a_command_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(receivers, "_COMMAND_SECONDS", 0.05)
    with pytest.raises(DeliveryError, match="did not end"):
        Command("sleep 600; true").send(b"{}")


@pytest.mark.parametrize("url", ["ftp://a.example/secret", "secret", "http://a.example:secret/"])
def test_a_bad_webhook_is_refused_without_being_shown(url):
    with pytest.raises(RingcrawlError) as caught:
        Webhook(url)
    assert "secret" not in str(caught.value)


def test_another_file_is_not_taken_for_a_state(tmp_path):
    (path := tmp_path / "notes").write_text("Buy tea")
    with pytest.raises(RingcrawlError, match="--state"):
        open_state(path)
    assert path.read_text() == "Buy tea"
