import json
import os
from contextlib import closing
from pathlib import Path

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.runtime import request_log
from ringcrawl.node.runtime.request_log import Entry, RequestLog
from tests.support.command import until


def add(log, url):
    log.add(Entry(kind="page", url=url))


def urls(name):
    return [json.loads(line)["url"] for line in Path(name).read_text().splitlines()]


def test_it_follows_a_rotation_of_either_kind():
    with closing(RequestLog("log", "a")) as log:
        add(log, "1")
        until(lambda: urls("log"))
        os.rename("log", "log.1")
        add(log, "2")
        until(lambda: os.path.exists("log") and urls("log") == ["2"])
        os.truncate("log", 0)
        add(log, "3")
    assert (urls("log.1"), urls("log"), os.stat("log").st_mode & 0o77) == (["1"], ["3"], 0)


def test_secrets_in_a_query_are_blanked_and_a_sites_words_stay_text():
    with closing(RequestLog("log", "a")) as log:
        log.add(Entry(kind="page", url="http://a/?q=1&api_key=k&X-Amz-Signature=s&author=me", error="\x1b\x9b\n"))
    assert urls("log") == ["http://a/?q=1&api_key=***&X-Amz-Signature=***&author=me"]
    assert Path("log").read_text().strip().isprintable()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_costs_lines_and_says_how_many(caplog):
    os.symlink("/dev/full", "log")
    with closing(RequestLog("log", "a")) as log:
        add(log, "1")
        until(lambda: "No space left" in caplog.text)
        os.unlink("log")
        add(log, "2")
    assert urls("log") == ["2"] and "lacks 1 lines" in caplog.text


def test_a_pipe_that_is_unread_or_closed_holds_nothing_up(caplog, monkeypatch):
    monkeypatch.setattr(request_log, "_WAITING", 10)
    os.mkfifo("log")
    with closing(RequestLog("log", "a")) as log:
        reader = os.open("log", os.O_RDONLY | os.O_NONBLOCK)
        for _ in range(2000):
            add(log, "x" * 1000)
        assert "read too slowly" in caplog.text
        os.close(reader)
        until(log._lines.empty)
        assert log._thread.is_alive()


def test_a_path_that_cannot_be_written_is_refused_at_once():
    with pytest.raises(RingcrawlError, match="cannot write the request log absent/log"):
        RequestLog("absent/log", "a")
