import time
from email.utils import formatdate

import pytest

from ringcrawl.node.fetch.response import Response


def test_headers():
    response = Response(headers=[("link", "a"), ("server", "x"), ("link", "b")])
    assert (response.header("Link"), response.all("link")) == ("a", ["a", "b"])
    assert (response.header("etag"), response.all("etag")) == (None, [])
    assert response.location is response.retry_after is None


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["text/plain", "text/html"], "text/html"),
        (["text/plain, text/html"], "text/html"),
        (["text/html", "text/html; charset=koi8-r"], "text/html; charset=koi8-r"),
        (["text/html; charset=koi8-r", "text/html"], "text/html; charset=koi8-r"),
        (["text/html", "*/*", ""], "text/html"),
        (['text/html; x="a,b/c"'], 'text/html; x="a,b/c"'),
        ([], None),
    ],
)
def test_the_last_content_type_wins(values, kind):
    assert Response(headers=[("content-type", value) for value in values]).header("content-type") == kind


def test_raw_bytes_in_a_location_are_escaped():
    assert Response(headers=[("location", "../th\xe9%20\xc3\xa9")]).location == "../th%E9%20%C3%A9"


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("1.5", 1.5),
        ("9" * 400, 1e9),
        ("Sun, 06 Nov 1994 08:01:30 GMT", 90),
        ("Sunday, 06-Nov-94 08:01:30 GMT", 90),
        ("Sun Nov  6 08:01:30 1994", 90),
        ("Sun, 06 Nov 1994 07:00:00 GMT", 0),
        *[(value, None) for value in ["", "-5", "nan", "inf", "soon", "²", "Sun, 99 Nov 1994 08:00:00 GMT"]],
    ],
)
def test_retry_after(value, seconds):
    assert Response(headers=[("retry-after", value), ("date", "Sun, 06 Nov 1994 08:00:00 GMT")]).retry_after == seconds


def test_retry_after_without_a_date_uses_our_clock():
    response = Response(headers=[("retry-after", formatdate(time.time() + 100, usegmt=True))])
    assert response.retry_after == pytest.approx(100, abs=5)
