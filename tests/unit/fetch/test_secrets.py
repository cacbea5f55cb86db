"""A secret is blanked however a site has escaped it."""

import html
import json
import random
from urllib.parse import quote, quote_plus

from ringcrawl.node.config.access import GivenCookie, Login
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.secrets import blank, spellings
from ringcrawl.node.fetch.session import Session

ESCAPES = [
    html.escape,
    lambda text: "".join(each if each.isalnum() and each.isascii() else f"&#x{ord(each):X};" for each in text),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("<", "\\u003C").replace("&", "\\u0026"),
    lambda text: quote(text, safe=""),
    lambda text: quote(text).replace("%2B", "%2b"),
]
THOROUGH = [
    lambda text: "".join(f"&#{ord(each):03};" for each in text),
    lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    quote_plus,
]


def test_any_escapes_of_any_secret():
    rng = random.Random(1)
    for _ in range(2000):
        secret = "".join(rng.choices("abcXYZ0189" * 2 + "&<>\"'/+= é😀", k=rng.randint(8, 30))).strip('"')
        echo = secret
        for escape in rng.choices(ESCAPES, k=rng.randint(0, 3)) if rng.random() < 0.8 else [rng.choice(THOROUGH)]:
            echo = escape(echo)
        before, after = "<p>R&amp;D, 100%25, \\u00e9: ", " &#10; \\n</p>"
        blanked = blank(f"{before}{echo}{after}".encode(), spellings([secret]))
        assert blanked.decode() == before + "*" * len(echo.encode()) + after, (secret, echo)


def test_a_secret_that_looks_escaped_itself():
    echo = html.escape("s%3Aab12cd34&ef")
    assert blank(f"[{echo}]".encode(), spellings(["s%3Aab12cd34&ef"])) == b"[%b]" % (b"*" * len(echo))


def test_a_random_value_is_a_secret_under_any_name_but_an_id_is_not():
    session, slug = "k2m9x0q7v4b1n8c5z3l6j0h7g4", "the-harbour-in-2031-and-after"
    login = Login("https://a.test", cookies=[GivenCookie("DokuWiki", session), GivenCookie("last", slug)])
    response = Response(status=200, body=f"{session} {slug}".encode())
    Session(login).redact(response, 1000)
    assert response.body.decode() == f"{'*' * len(session)} {slug}"
