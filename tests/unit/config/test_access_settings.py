"""Logins as people write them: flags, tables and cookies.txt files."""

import ssl
from pathlib import Path

import click
import pytest
import trustme

from ringcrawl.node.cli.access import access_flags, take_access
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import files as config
from ringcrawl.node.config.access import Access, GivenCookie, Login, Proxies
from ringcrawl.node.config.cookie_file import cookies_for, parse
from ringcrawl.node.config.logins import saved_cookies
from ringcrawl.node.config.settings import Config

SITE = "https://wiki.example.com"
COOKIES = """\
# Netscape HTTP Cookie File

#HttpOnly_.example.com\tTRUE\t/\tTRUE\t0\tsid\ta b
wiki.example.com\tFALSE\t/w\tFALSE\t4102444800\tempty\t
example.com\tFALSE\t/\tFALSE\t0\tapex\t1
.ample.com\tTRUE\t/\tFALSE\t0\tsuffix\t1
.bank.test\tTRUE\t/\tFALSE\t0\tbank\t1
wiki.example.com\tFALSE\t/\tFALSE\t1000\texpired\t1
"""


def given(*args, seeds=(SITE,), toml=None):
    if toml is not None:
        Path("conf").mkdir(exist_ok=True)
        Path("conf/c.toml").write_text(toml)
    flags = click.command()(access_flags(lambda **flags: flags)).main(list(args), standalone_mode=False)
    access = take_access(flags, Config() if toml is None else config.load(Path("conf/c.toml")), seeds)
    assert not flags
    return access


def test_nothing_given_is_no_access():
    assert given() == given(toml="") == Access()


def test_flags_add_to_the_file_whose_paths_are_its_own(monkeypatch):
    monkeypatch.setenv("PW", "pä:ss")
    Path("conf").mkdir()
    Path("conf/c.txt").write_text(COOKIES)
    toml = """[[logins]]
        origin = "HTTPS://Wiki.Example.com:443/"
        user = "ann"
        password = { env = "PW" }
        headers = { X-Key = "old" }
        cookies = "c.txt"
    """
    access = given("--header", "x-key: new:er", toml=toml)
    headers = {"x-key": "new:er", "Authorization": "Basic YW5uOnDDpDpzcw=="}
    assert access.logins == [
        Login(SITE, headers, [GivenCookie("sid", "a b"), GivenCookie("empty", "", "/w", 4102444800)])
    ]
    assert repr(access) == f"Access(logins=[Login('{SITE}')], ca='', proxy=None)"


def test_a_seed_without_a_scheme_logs_in_over_https_only():
    assert [login.origin for login in given("--auth", "a:b", seeds=["wiki.example.com/x"]).logins] == [SITE]


def test_cookies_go_to_the_seeds_that_they_fit():
    Path("c.txt").write_text(COOKIES)
    access = given("--cookies", "c.txt", seeds=["https://other.test", SITE, "https://a.example.com"])
    names = {login.origin: [cookie.name for cookie in login.cookies] for login in access.logins}
    assert names == {SITE: ["sid", "empty"], "https://a.example.com": ["sid"]}


def test_the_proxy_may_resolve_the_named_hosts_and_those_of_logins():
    proxies = given("--proxy", "p:1", "--proxy-resolves", ".Corp,x", "--auth", "a:b").proxy
    assert (proxies.resolves, proxies.seeds) == (["*.corp", "x"], {"wiki.example.com"})


@pytest.mark.parametrize(
    ("variables", "args", "http", "https"),
    [
        ({"http_proxy": "http://a:1/"}, [], "a:1", None),
        ({"HTTP_PROXY": "a:1", "HTTPS_PROXY": " b:2 "}, [], None, "b:2"),
        ({"https_proxy": "a", "HTTPS_PROXY": "b:2"}, [], None, "a:1080"),
        ({"http_proxy": "", "https_proxy": "HTTP://[::1]:80", "ALL_PROXY": "c:3"}, [], "c:3", "::1:80"),
        ({"all_proxy": "a:1", "ALL_PROXY": "b:2"}, [], "a:1", "a:1"),
        ({"http_proxy": "a:1", "https_proxy": "b:2", "ALL_PROXY": "socks5://c"}, [], "a:1", "b:2"),
        ({"ALL_PROXY": "socks5://c", "NO_PROXY": "*"}, [], None, None),
        ({"ALL_PROXY": "socks5://c", "no_proxy": "site.test"}, ["--proxy", "a"], "a:80", "a:80"),
        ({"ALL_PROXY": "socks5://c"}, ["--proxy", ""], None, None),
        ({"http_proxy": "a:1", "no_proxy": "*"}, ["--no-proxy", "other.test"], "a:1", None),
        ({"http_proxy": "a:1", "no_proxy": "x", "NO_PROXY": "site.test"}, [], "a:1", None),
    ],
)
def test_which_proxy_is_used(monkeypatch, variables, args, http, https):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    proxies = given(*args).proxy or Proxies()
    chosen = (proxies.of(secure, "site.test") for secure in (False, True))
    assert [proxy and f"{proxy.host}:{proxy.port}" for proxy in chosen] == [http, https]


def test_an_empty_proxy_in_the_file_goes_direct_unless_a_flag_names_one(monkeypatch):
    monkeypatch.setenv("http_proxy", "a:1")
    assert given(toml="[network]\nno_proxy = 'x'").proxy.http.host == "a"
    assert given(toml="[network]\nproxy = ''").proxy is None
    assert given("--proxy", "b:2", toml="[network]\nproxy = ''").proxy.of(False, "site.test").host == "b"
    assert given("--proxy", "", toml="[network]\nproxy = 'b:2'").proxy is None


HOSTS = ["a.test", "www.a.test.", "ba.test", "localhost", "127.0.0.1", "10.2.3.4", "::1", "fd00::5"]


@pytest.mark.parametrize(
    ("text", "by_variable", "by_flag"),
    [
        ("A.test.", ["a.test", "www.a.test."], ["a.test"]),
        (".a.test", ["a.test", "www.a.test."], ["www.a.test."]),
        ("*.a.test", ["www.a.test."], ["www.a.test."]),
        (" localhost , ::1,,10.9.0.0/8", ["localhost", "10.2.3.4", "::1"], ["localhost", "10.2.3.4", "::1"]),
        ("[0::1] fd00::/8 127.0.0.1", ["127.0.0.1", "::1", "fd00::5"], ["127.0.0.1", "::1", "fd00::5"]),
        ("a.test:80,<local>,10.*,10.0.0.0/99,http://a.test,.,*,ba.test", ["ba.test"], None),
    ],
)
def test_which_hosts_are_reached_directly(monkeypatch, text, by_variable, by_flag):
    def direct(*args):
        return [host for host in HOSTS if not given(*args).proxy.of(False, host)]

    monkeypatch.setenv("http_proxy", "p:1")
    monkeypatch.setenv("no_proxy", text)
    assert direct() == by_variable
    if by_flag:
        assert direct("--no-proxy", text) == by_flag
    else:
        with pytest.raises(RingcrawlError, match="with no port"):
            direct("--no-proxy", text)


@pytest.mark.parametrize("name", ["http_proxy", "HTTPS_PROXY", "ALL_PROXY"])
@pytest.mark.parametrize("url", ["socks5h://a:hush@p:1", "https://a:hush@p", "https://p", "http://a:hush@p:x"])
def test_a_variable_that_cannot_be_used_is_named(monkeypatch, name, url):
    monkeypatch.setenv(name, url)
    with pytest.raises(RingcrawlError, match=f"variable {name} .* SOCKS and https://") as caught:
        given()
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("args", "options", "words"),
    [
        (["--auth", "a:hush"], {"seeds": [SITE, "http://wiki.example.com"]}, "several"),
        (["--header", "A: hush"], {"seeds": []}, "name one"),
        (["--auth", "hush"], {}, "only at a terminal"),
        (["--header", "Bearer hush"], {}, "NAME: VALUE"),
        (["--header", "Bearer hush: x"], {}, "one word"),
        (["--header", "A: hush\r\nB: c"], {}, "line break"),
        (["--header", "Host: hush"], {}, "cannot be given"),
        (["--header", "Cookie: hush"], {}, "NAME=VALUE"),
        (["--header", "authorization: hush", "--auth", "a:hush"], {}, "not both"),
        (["--cookies", "sid=hush"], {}, "is it a cookie"),
        (["--cookies", "junk"], {}, "line 1 is not a cookie"),
        (["--cookies", "json"], {}, "this is JSON"),
        (["--cookies", "good"], {"seeds": ["https://other.test"]}, "holds no cookie for it"),
        (["--ca", "junk"], {}, "no valid certificate"),
        (["--proxy", "socks5://a:hush@p:1"], {}, "SOCKS"),
        (["--proxy", "http://a:hush@p:99999"], {}, "write the proxy as"),
        ([], {"toml": f"[[logins]]\norigin = '{SITE}'\nuser = 'a'\npassword = ['hush']"}, "password must be"),
        ([], {"toml": f"[[logins]]\norigin = '{SITE}'\nheaders = ['A: hush']"}, "headers must be"),
        ([], {"toml": f"[[logins]]\norigin = '{SITE}'\nheaders.A.env = 'UNSET_'"}, "UNSET_ is not set"),
        ([], {"toml": f"[[logins]]\norigin = '{SITE}/wiki'\nheaders.A = 'hush'"}, "has no path"),
        ([], {"toml": "[[logins]]\norigin = 'https://a:hush@x.test'"}, "password"),
        ([], {"toml": "[logins]\npassword = 'hush'"}, "double brackets"),
        ([], {"toml": "[crawl]\nproxy = 'a:hush@p'"}, r"belongs under \[network\]"),
    ],
)
def test_a_mistake_is_explained_without_its_value(args, options, words):
    for name, text in {"junk": "sid=hush", "json": '[{"value": "hush"}]', "good": COOKIES}.items():
        Path(name).write_text(text)
    with pytest.raises(RingcrawlError, match=words) as caught:
        given(*args, **options)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    "data",
    [
        COOKIES.replace("\n", "\r\n").encode("utf-8-sig"),
        COOKIES.encode("utf-16"),
        COOKIES.replace("\t", "    ").encode(),
        COOKIES.replace("TRUE", "true").replace("example", "Example").replace("\t0\t", "\t\t").encode(),
        COOKIES.split("\n", 2)[2].rstrip().encode("utf-8-sig"),
    ],
)
def test_a_cookie_file_may_be_saved_in_many_ways(data):
    Path("c.txt").write_bytes(data)
    assert saved_cookies("c.txt") == parse(COOKIES)


def test_a_secure_cookie_is_not_for_http():
    assert [cookie.name for cookie in cookies_for("http://wiki.example.com", parse(COOKIES))] == ["empty"]


def test_a_ca_may_be_der_or_lie_beside_its_key():
    ca = trustme.CA()
    pem = ca.cert_pem.bytes().decode()
    Path("ca.der").write_bytes(ssl.PEM_cert_to_DER_cert(pem))
    Path("ca.pem").write_text(f"\ufeff# Büro\n{ca.private_key_pem.bytes().decode()}{pem}", newline="\r\n")
    assert given("--ca", "ca.der").ca == given("--ca", "ca.pem").ca == pem
