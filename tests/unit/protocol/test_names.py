import socket
import threading
from contextlib import contextmanager

import pytest
import zmq

from ringcrawl.node.client.remote import Remote
from ringcrawl.protocol import messages, names
from ringcrawl.protocol.transport import Lines, frames, joined, prepare
from tests.support.command import SECRET, free_address, until


@pytest.fixture
def dns(monkeypatch):
    """Each name's addresses, an error number, or an event for which its failure waits."""
    table, real = {}, socket.getaddrinfo

    def getaddrinfo(host, port, **options):
        answer = table.get(host, [host] if host[0].isdigit() or ":" in host else socket.EAI_NONAME)
        if isinstance(answer, threading.Event):
            answer.wait()
        if not isinstance(answer, list):
            raise socket.gaierror(answer if isinstance(answer, int) else socket.EAI_AGAIN, "failed")
        return [row for ip in answer for row in real(ip, port, flags=socket.AI_NUMERICHOST, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    for name, value in {"_names": {}, "_FRESH": 0, "_RETRY": 0}.items():
        monkeypatch.setattr(names, name, value)
    return table


@contextmanager
def listening(address):
    with zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        prepare(router, SECRET, 100)
        router.curve_server, router.rcvtimeo = True, 60_000
        router.bind(f"tcp://{address}")
        yield router


def test_a_line_follows_its_name_while_another_name_hangs(dns):
    (first, port), second = free_address().split(":"), free_address().split(":")[0]
    dns |= {"peer.test": [first], "dead.test": threading.Event()}
    with zmq.Context() as context, listening(f"{first}:{port}") as old, listening(f"{second}:{port}") as new:
        lines = Lines(context, SECRET, 1, 10)

        def reaches(router):
            assert lines.send("dead.test:1", b"", b"hello") is None
            lines.send(f"peer.test:{port}", b"", b"hello")
            return router.poll(20) and router.recv_multipart()[-1] == b"hello"

        try:
            until(lambda: reaches(old))
            dns["peer.test"] = [second]
            until(lambda: reaches(new))
        finally:
            dns["dead.test"].set()
            lines.keep_only(())


def test_a_command_is_answered_while_another_name_hangs(dns):
    host, port = free_address().split(":")
    dns |= {"peer.test": [host], "dead.test": threading.Event()}
    with listening(f"{host}:{port}") as router, Remote([], SECRET) as remote:

        def answer():
            connection, *parts = router.recv_multipart()
            router.send_multipart([connection, *frames(joined(parts)[0], messages.encode(messages.Done()))])

        (thread := threading.Thread(target=answer)).start()
        replies = remote._replies(["dead.test:1", f"peer.test:{port}"], messages.Stop(), 60)
        assert next(replies) == (f"peer.test:{port}", messages.Done())
        thread.join()
    dns["dead.test"].set()


def test_an_address_outlasts_a_broken_resolver_but_not_its_name(dns):
    name = names._Name("peer.test")
    for answer, ip in [
        (["::1", "10.0.0.2"], "10.0.0.2"),
        (["10.0.0.1", "10.0.0.2"], "10.0.0.2"),
        (socket.EAI_AGAIN, "10.0.0.2"),
        (socket.EAI_NONAME, None),
        (["fd00::5"], "[fd00::5]"),
    ]:
        dns["peer.test"] = answer
        name._ask()
        assert name.ip == ip


@pytest.mark.parametrize(
    ("host", "ips", "bound"),
    [
        ("debian", ["127.0.1.1"], "0.0.0.0"),
        ("alias.lan", ["10.0.0.1", "127.0.1.1"], "0.0.0.0"),
        ("Debian.lan", ["127.0.0.1"], "0.0.0.0"),
        ("debian", ["10.0.0.1"], "10.0.0.1"),
        ("other.test", ["127.0.0.2"], "127.0.0.2"),
        ("localhost", ["::1", "127.0.0.1"], "127.0.0.1"),
        ("127.0.1.1", ["127.0.1.1"], "127.0.1.1"),
        ("::1", ["::1"], "[::1]"),
    ],
)
def test_only_a_machines_own_name_widens_where_it_listens(dns, monkeypatch, host, ips, bound):
    monkeypatch.setattr(socket, "gethostname", lambda: "debian")
    dns[host] = ips
    assert names.to_bind(host) == bound
