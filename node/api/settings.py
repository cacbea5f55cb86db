"""The keywords of `crawl`, for editors and type checkers. `config/settings.py` checks the values."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict


@dataclass(frozen=True)
class Login:
    """What is sent to one origin, such as https://wiki.example.com, and to no other."""

    origin: str
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    cookies: str | os.PathLike[str] = field(default="", repr=False)  # a file that a browser has exported


class Settings(TypedDict, total=False):
    """docs/reference.md describes them."""

    scope: Literal["prefix", "page", "host", "domain", "any"]
    include: list[str]
    exclude: list[str]
    filters: list[str]
    max_depth: int | None
    max_pages: int | None
    max_pages_per_host: int | None
    strategy: str
    sitemaps: bool
    ignore: Sequence[Literal["nofollow", "noindex", "robots"]]
    allow_actions: list[str]
    delay: float
    outside_delay: float
    host_concurrency: int
    connections: int
    address_connections: int
    timeout: float
    retries: int
    max_size: int
    types: list[str]
    type_sizes: list[str]
    requisites: bool
    probe: bool
    user_agent: str
    allow_networks: list[str]
    networks: list[str]
    # Those of the built-in plug-ins:
    keywords: list[str]
    examples: list[str]
    tunnel: int
    forms: bool
    languages: list[str]
    pagerank_every: int
    watch: bool
    policy: str
    min_interval: float
    max_interval: float
    budget: float
    versions: int
    render: list[str]
    index: bool
    query_log: bool
    semantic: bool
    semantic_model: str
    avoid_traps: bool
    # As for `LocalRing`:
    cluster: dict[str, Any]
    refresh: bool
    request_log: str | os.PathLike[str]
    logins: Sequence[Login]
    ca: str | os.PathLike[str]
    proxy: str
    no_proxy: Sequence[str]
    proxy_resolves: Sequence[str]
    without: Collection[Literal["login", "ca", "proxy"]]
