import msgspec

from ringcrawl.node.fetch.response import Response
from ringcrawl.node.plugins.render.loaded import Loads
from ringcrawl.node.plugins.render.order import Wanted
from ringcrawl.protocol.records import Loaded


def test_a_key_under_any_name_is_not_kept():
    loads, kept = Loads(set()), b"GET /api HTTP/1.1\r\nHost: a.example\r\naccept: text/csv\r\n"
    wanted = Wanted("http://a.example/api", False, True, {"accept": "text/csv", "x-sid": "s3cret"}, "all")
    loads.keep(wanted, Response(status=200, body=b"1", request=kept + b"X-Sid: s3cret\r\n\r\n"))
    [loaded] = msgspec.msgpack.decode(loads.packed(), type=list[Loaded])
    assert loaded.body.request == kept + b"\r\n"
