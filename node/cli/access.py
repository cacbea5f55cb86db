"""The flags for sites behind a login."""

import sys
from collections.abc import Iterable
from typing import Any

import click
import msgspec

from ringcrawl.node.cli.common import F, say
from ringcrawl.node.common import urls
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import logins
from ringcrawl.node.config.access import Access
from ringcrawl.node.config.cookie_file import cookies_for
from ringcrawl.node.config.proxies import DIRECT
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.config.settings import Config, LoginSettings, NetworkSettings, Variable

_NETWORK = ("ca", "proxy", "no_proxy", "proxy_resolves")


def access_flags(command: F) -> F:
    """Adds the options whose values `take_access` takes."""
    options = (
        click.option("--header", multiple=True, metavar="'NAME: VALUE'", help="Send this to the seed's origin only."),
        click.option("--auth", metavar="USER[:PASSWORD]", help="Basic auth for the seed's origin only."),
        click.option("--cookies", metavar="FILE", help="A cookies.txt file, for the seeds' origins only."),
        click.option("--ca", metavar="FILE", help="Also trust these certificates."),
        click.option(
            "--proxy",
            metavar="URL",
            help="http://[USER:PASSWORD@]HOST:PORT, or '' for none. [default: $http_proxy, $https_proxy]",
        ),
        click.option("--no-proxy", multiple=True, metavar="HOST", help="Reach this host, *.domain or range directly."),
        click.option(
            "--proxy-resolves", multiple=True, metavar="HOST", help="A host or *.domain that only the proxy resolves."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def network_of(flags: dict[str, Any], base: NetworkSettings) -> NetworkSettings:
    """`base`, with the flags on top. An empty one clears a list, or asks for no proxy."""
    given = {key: value for key in ("ca", "proxy") if (value := flags[key])}
    given |= {key: [*filter(None, flags[key])] for key in ("no_proxy", "proxy_resolves") if flags[key]}
    return msgspec.structs.replace(base, **given | ({"proxy": DIRECT} if flags["proxy"] == "" else {}))


def take_access(flags: dict[str, Any], file: Config, seeds: Iterable[str]) -> Access:
    """What the file and the flags give; the flags are popped. `seeds` are as typed, and none if a file has any."""
    headers, auth, cookies = flags.pop("header"), flags.pop("auth"), flags.pop("cookies")
    network = network_of({key: flags.pop(key) for key in _NETWORK}, file.network)
    tables, seeds = list(file.logins), list(seeds)
    if headers or auth is not None or cookies is not None:
        if cookies == "":
            raise RingcrawlError("--cookies needs the name of a file")
        origin, *others = _origins(seeds, several=not headers and auth is None)
        if others and cookies:
            saved = logins.saved_cookies(cookies)
            origin, *others = [each for each in (origin, *others) if cookies_for(each, saved)] or [origin]
            tables += (LoginSettings(origin=each, cookies=cookies) for each in others)
        user, password = (None, None) if auth is None else _user_and_password(auth, origin)
        tables.append(
            LoginSettings(origin=origin, headers=_headers(headers), user=user, password=password, cookies=cookies or "")
        )
    return logins.build(tables, network)


def _origins(texts: list[str], several: bool) -> list[str]:
    """Cookies name their own hosts, so they alone can be given for `several`."""
    seeds = list(map(parse_seed, texts))
    origins = list(dict.fromkeys(urls.origin(seed.url) for seed in seeds))
    if not origins or (len(origins) > 1 and not several):
        raise RingcrawlError(
            "--header, --auth and --cookies go to the origin of the URLs on the command line, "
            + (f"but they have several ({origins[0]}, {origins[1]})" if origins else "so name one there, without -i")
            + "; or give each origin its [[logins]] table in a --config file"
        )
    if guess := next((urls.origin(seed.url) for seed in seeds if seed.guessed), None):
        say(f"The login goes to {guess} and never over http. If the site has no https, write the URL with http://.")
    return origins


def _headers(lines: Iterable[str]) -> dict[str, str | Variable]:
    headers: dict[str, str] = {}
    for name, colon, value in (line.partition(":") for line in lines):
        if not colon:
            raise RingcrawlError("write --header as 'NAME: VALUE', in quotes")
        name = next((other for other in headers if other.lower() == name.strip().lower()), name.strip())
        joint = "; " if name.lower() == "cookie" else ", "
        headers[name] = headers[name] + joint + value.strip() if name in headers else value
    return {**headers}


def _user_and_password(auth: str, origin: str) -> tuple[str, str]:
    user, colon, password = auth.partition(":")
    if not colon:
        if not (user and sys.stdin and sys.stdin.isatty()):
            raise RingcrawlError("write --auth as USER:PASSWORD; the password is asked for only at a terminal")
        password = click.prompt(f"Password for {origin}", hide_input=True, err=True)
    return user, password
