"""The members that this machine last saw, so that a ring is still found when the peers in its file are gone."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ringcrawl.node.config.settings import Config
from ringcrawl.protocol.transport import ring_id
from ringcrawl.ring.view import Member, MemberState


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "ringcrawl")


def _path(config: Config) -> Path:
    name = " ".join([ring_id(config.cluster.secret), *sorted(peer.address for peer in config.peers)])
    return state_folder() / hashlib.sha256(name.encode()).hexdigest()[:32]


def recall(config: Config) -> list[str]:
    try:
        return _path(config).read_text().split()
    except (OSError, ValueError):
        return []


def remember(config: Config, members: Iterable[Member]) -> None:
    """Does nothing on a machine without a writable home folder."""
    addresses = sorted(
        {m.address for m in members if m.state != MemberState.REMOVED} - {p.address for p in config.peers}
    )
    if addresses != recall(config):
        path = _path(config)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text("\n".join(addresses))
            draft.replace(path)
