"""From [[logins]] and [network] to an `Access`. No message quotes a value, since any may be a secret."""

import base64
import os
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from w3lib.encoding import html_to_unicode

from ringcrawl.node.common import urls
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import cookie_file, proxies
from ringcrawl.node.config.access import Access, GivenCookie, Login
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.config.settings import MIB, LoginSettings, NetworkSettings, Variable

_LARGEST_FILE = 32 * MIB
_LARGEST_LOGIN = 64 * 1024
_MOST_COOKIES = 300
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----", re.ASCII)
_OURS = ("host", "connection", "content-length", "transfer-encoding", "te", "upgrade", "accept-encoding", "range")
_ELSEWHERE = {"user-agent": "use the setting user_agent", "proxy-authorization": "put the login in the proxy's URL"}


def build(logins: Sequence[LoginSettings], network: NetworkSettings | None = None) -> Access:
    """Reads the files and variables that are named, and the proxy variables.

    Of two logins for an origin, the later adds to the earlier.
    """
    network = network or NetworkSettings()
    found: dict[str, Login] = {}
    for settings in logins:
        origin = origin_of(settings.origin)
        with _about(f"the login for {origin}"):
            found[origin] = _login(settings, found.get(origin) or Login(origin))
    if chosen := proxies.choose(_value(network.proxy), network.no_proxy, network.proxy_resolves):
        chosen.seeds.update(map(urls.hostname, (origin + "/" for origin in found)))
    return Access(logins=list(found.values()), ca=_certificates(network.ca) if network.ca else "", proxy=chosen)


def origin_of(text: str) -> str:
    url = parse_seed(text).url
    origin = urls.origin(url)
    if url != origin + "/":
        raise RingcrawlError(f"a login's origin has no path, since it holds for the whole site; write {origin}")
    return origin


def saved_cookies(path: str) -> list[cookie_file.SavedCookie]:
    text = html_to_unicode(None, _read(path))[1]
    with _about(path):
        return cookie_file.parse(text)


def _login(settings: LoginSettings, earlier: Login) -> Login:
    headers = dict(_header(name, _value(value).strip()) for name, value in settings.headers.items())
    if settings.user is not None or settings.password is not None:
        if settings.user is None or settings.password is None:
            raise RingcrawlError("give both user and password")
        user, password = _value(settings.user), _value(settings.password)
        if ":" in user or not (user + password).isprintable():
            raise RingcrawlError("the user holds a colon, or the user or password a control character")
        if "authorization" in map(str.lower, headers):
            raise RingcrawlError("give a user and password or an Authorization header, not both")
        headers["Authorization"] = _basic(f"{user}:{password}".encode())
    cookies = list(earlier.cookies)
    if settings.cookies:
        cookies += (fitting := cookie_file.cookies_for(earlier.origin, saved_cookies(settings.cookies)))
        if not fitting:
            raise RingcrawlError(
                f"{settings.cookies} holds no cookie for it; they are for other hosts, for https only, or have expired"
            )
    # These join the jar, so that the site can renew them.
    for name in [name for name in headers if name.lower() == "cookie"]:
        pairs = (pair.partition("=") for pair in headers.pop(name).split(";") if pair.strip())
        cookies += (
            GivenCookie(key.strip(), value.strip()) if sign and key.strip() else _bare() for key, sign, value in pairs
        )
    if not (headers or cookies):
        raise RingcrawlError("give it headers, a user and password, or cookies")
    headers = dict({name.lower(): (name, value) for name, value in (earlier.headers | headers).items()}.values())
    size = sum(len(cookie.name + cookie.value) for cookie in cookies) + sum(map(len, (*headers, *headers.values())))
    if size > _LARGEST_LOGIN or len(cookies) > _MOST_COOKIES:
        raise RingcrawlError(f"it has more than {_LARGEST_LOGIN // 1024} KiB, or more than {_MOST_COOKIES} cookies")
    return Login(earlier.origin, headers, cookies)


def _bare() -> GivenCookie:
    raise RingcrawlError("write the header Cookie as NAME=VALUE; NAME=VALUE")


def _header(name: str, value: str) -> tuple[str, str]:
    if not _TOKEN.fullmatch(name):
        raise RingcrawlError("a header's name must be one word of letters, digits and dashes, such as X-Api-Key")
    if name.lower() in (*_OURS, *_ELSEWHERE):
        raise RingcrawlError(f"the header {name} cannot be given; {_ELSEWHERE.get(name.lower(), 'leave it out')}")
    if not value or not value.isprintable():
        raise RingcrawlError(f"the header {name} is empty, or holds a line break or another control character")
    return name, value


def _value(value: str | Variable) -> str:
    if isinstance(value, str):
        return value
    if not (text := os.environ.get(value.env, "").strip("\r\n")):
        raise RingcrawlError(f"the environment variable {value.env} is not set")
    return text


def _basic(pair: bytes) -> str:
    return "Basic " + base64.b64encode(pair).decode()


def _certificates(path: str) -> str:
    """Only the certificates of a PEM or DER file, without any key that lies beside them."""
    data = _read(path)
    try:
        blocks = [base64.b64decode(block) for block in _PEM.findall(html_to_unicode(None, data)[1])] or [data]
        pem = "".join(map(ssl.DER_cert_to_PEM_cert, blocks))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise RingcrawlError(f"{path} holds no valid certificate; give the authority's, as PEM or DER") from None
    return pem


def _read(path: str) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        # As with curl, someone may give the cookie itself.
        name = "the file that was named (its name has an = sign: is it a cookie?)" if "=" in path else path
        raise RingcrawlError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    if len(data) > _LARGEST_FILE:
        raise RingcrawlError(f"{path} is larger than {_LARGEST_FILE // MIB} MiB")
    return data


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except RingcrawlError as error:
        raise RingcrawlError(f"{subject}: {error}") from None
