"""From settings and a data folder to a core that is ready to run."""

import secrets
import time
from pathlib import Path

import msgspec

from ringcrawl.node.common import registry
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.access import Access
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.config.settings import FILES, SHARED, Config, CrawlSettings, PeerSettings
from ringcrawl.node.engine.core import Core
from ringcrawl.node.frontier.scope import login_fact
from ringcrawl.node.frontier.sweep import ALL_PAGES
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import STORE
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.transport import ring_id
from ringcrawl.ring.view import Member, MemberState


class Launch(msgspec.Struct, frozen=True, kw_only=True):
    """All that one node process is told."""

    config: Config
    me: PeerSettings
    folder: str
    workers: int  # parser processes, at most
    reuse: bool = False  # accept a folder that was filled under another secret or other seeds
    access: Access = msgspec.field(default_factory=Access)
    log_level: str = "info"
    request_log: str = ""  # a path, or - for standard output
    # For the nodes of a local ring:
    rerun: bool = False  # the settings replace the ring's, and transient failures are tried again
    refresh_pass: int = 0  # the number of the refresh pass that this run is to make or finish
    leaving: bool = False
    descriptor: int | None = None  # a socket that already listens at the node's address


def open_core(launch: Launch, now: float) -> Core:
    config, me, began = launch.config, launch.me, time.monotonic()
    store = Store(connect(Path(launch.folder) / STORE))
    now += time.monotonic() - began  # a migration may take long
    seeded = set((store.meta("seeds") or "").split())
    _claim(store, launch)
    state = MemberState.LEAVING if launch.leaving else MemberState.UP
    member = Member(
        me.name, incarnation=0, state=state, store=store.meta("id"), address=me.address, zone=me.zone, weight=me.weight
    )
    listed = [
        Member(
            peer.name,
            incarnation=0,
            state=MemberState.UP,
            store="",
            address=peer.address,
            zone=peer.zone,
            weight=peer.weight,
        )
        for peer in config.peers
    ]
    files = {key: getattr(config.crawl, key) for key in FILES}
    core = Core(store, member, listed, config.cluster, now, time.time(), files)
    if (digests := str(registry.digests(config.crawl))) != (
        store.meta("digests") or str(registry.digests(CrawlSettings()))
    ):
        core.rules.sweep.invalidate(ALL_PAGES)
        store.set_meta("digests", digests)
    if launch.rerun:
        core.membership.start_if_alone(now)
        core.gaps.none_ran_alone()

    # The ring's settings may have been changed since this file was written, so only an edit overrides them.
    values = {name: getattr(config.crawl, name) for name in SHARED}
    before = msgspec.json.decode(store.meta("settings") or b"{}")
    if before and launch.rerun:
        core.configure(values | {"paused": False, "round": core.rules.round + 1})
    elif before:
        core.configure({name: value for name, value in values.items() if value != before.get(name, value)})
    # "lap" is the stored name of the refresh pass's number.
    if launch.rerun and (launch.refresh_pass or core.rules.serial("refreshing") is not None):
        core.configure(
            {"refreshing": bool(launch.refresh_pass), "lap": launch.refresh_pass or core.rules.values.get("lap", 0)}
        )
    scripted = [origin for logins in core.rules.hooks.logins for origin in logins()]
    if before and (origins := [*(login.origin for login in launch.access.logins), *scripted]):
        number = core.rules.round + (not launch.rerun)
        core.configure({"round": number, "logins": core.rules.logins | dict.fromkeys(origins, number)})
    for origin in (*(login.origin for login in launch.access.logins if login.has_credentials), *scripted):
        core.put(login_fact(origin))
    core.propose(config.crawl)
    store.set_meta("settings", msgspec.json.encode(values))
    # A seed that has been in the file all along is not given anew by a restart.
    seeds = map(parse_seed, config.crawl.seeds)
    core.add_seeds(seed for seed in seeds if not (seed.url in seeded and store.forgotten.era_of(seed.url)))
    return core


def _claim(store: Store, launch: Launch) -> None:
    """Refuse a folder that belongs to another node or another crawl."""
    folder, cluster, seeds = launch.folder, launch.config.cluster, launch.config.crawl.seeds
    if store.meta("id") is None:
        for key, value in {"id": secrets.token_hex(8), "name": launch.me.name, "key": cluster.key}.items():
            store.set_meta(key, value)
    if (name := store.meta("name")) != launch.me.name:
        raise RingcrawlError(f"{folder} holds the data of node {name}, not {launch.me.name}; choose another --data")
    if (key := store.meta("key")) != cluster.key:
        raise RingcrawlError(f'{folder} holds a crawl with key = "{key}", which cannot be changed to "{cluster.key}"')
    urls, earlier = {parse_seed(text).url for text in seeds}, set((store.meta("seeds") or "").split())
    other_secret = store.meta("ring") not in (None, ring_id(cluster.secret))
    other_seeds = urls and not urls & earlier and not all(map(store.forgotten.era_of, earlier))
    if not launch.reuse and (other_secret or other_seeds):
        raise RingcrawlError(
            f"{folder} holds a different crawl, with {'another secret' if other_secret else 'other seeds'}; "
            "choose another --data, or pass --reuse to carry on with what it holds"
        )
    store.set_meta("ring", ring_id(cluster.secret))
    store.set_meta("cluster", msgspec.json.encode(msgspec.structs.replace(cluster, secret="")))
    store.set_meta("seeds", " ".join(sorted(urls | earlier)))
