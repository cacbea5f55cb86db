import pytest

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.common.states import State
from ringcrawl.node.config.access import Login
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.session import Session
from ringcrawl.node.plugins.linkcheck.verdicts import Verdict, follow
from ringcrawl.protocol.records import Outcome, Page, Result

SITE = "https://a.test"


@pytest.mark.parametrize(
    "path", ["/login?next=/a", "/users/sign_in", "/wp-login.php", "/auth/realms/x", "/w?title=Special:UserLogin&a=1"]
)
def test_login_pages(path):
    assert LOGIN_PAGE.search(SITE + path)


@pytest.mark.parametrize("path", ["/authors/", "/topics/auth/", "/blog/designing", "/a?next=/login", "/cataloging"])
def test_other_pages(path):
    assert not LOGIN_PAGE.search(SITE + path)


def test_a_csrf_token_stays_in_pages_but_a_session_does_not():
    session = Session(Login(SITE))
    session.store_cookies(f"{SITE}/", ["XSRF-TOKEN=token-123456", "sessionid=secret-12345"])
    response = Response(status=200, body=b"token-123456 secret-12345")
    session.redact(response, 1000)
    assert response.body == b"token-123456 " + b"*" * 12


def test_a_link_that_was_blanked_is_not_broken():
    gone = Found(Page(f"{SITE}/", 0, 1, result=Result(Outcome.DEAD, True, 0, status=404)), State.DEAD, None)
    verdicts = [follow(f"{SITE}/?s={value}", lambda _: gone).verdict for value in ("*" * 12, "x")]
    assert verdicts == [Verdict.UNCHECKED, Verdict.BROKEN]
