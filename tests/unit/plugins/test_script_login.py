"""How a script's login notices that it has lapsed, and what its errors give away."""

from ringcrawl.node.fetch.response import Response
from ringcrawl.node.plugins.script.loading import Source, describe
from ringcrawl.node.plugins.script.walls import Walls

WIKI = "http://wiki.example/doku.php"


def html(text):
    return Response(status=200, headers=[("content-type", "text/html")], body=text.encode())


def test_a_page_for_guests_is_a_wall_once_the_site_has_offered_a_logout():
    walls, log_in, log_out = Walls(), '<a href="?title=Special:UserLogin&amp;a">', '<form action="/sign_out">'
    pages = [log_in, log_out, log_in + log_out, "<a href=/blog/logins>", log_in]
    assert [bool(walls.kind(WIKI, html(each), ())) for each in pages] == [False, False, False, False, True]


def test_a_login_form_may_have_the_path_of_the_pages():
    for query, kind in (("do=login", "redirect"), ("id=b", "")):
        moved = Response(status=302, headers=[("location", f"?{query}")])
        assert Walls().kind(f"{WIKI}?id=a", moved, {WIKI}) == kind


def test_an_error_has_no_password_or_query():
    error = ValueError("for url 'http://ann:p@ss@shop.example/a?key=k'")
    assert describe(error, Source.of("s.py", {})) == "s.py: ValueError: for url 'http://shop.example/a?...'"
