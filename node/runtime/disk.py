"""What a node does when its disk runs out of space."""

import asyncio
import logging
import shutil
import sqlite3
from contextlib import suppress

from ringcrawl.protocol import messages
from ringcrawl.protocol.endpoint import Endpoint
from ringcrawl.ring.heartbeat import Heartbeat
from ringcrawl.ring.view import MemberState

log = logging.getLogger("ringcrawl")

FLOOR = 256 * 2**20  # bytes left free; an eighth of a disk that is too small for that
_LOOK = 1.0  # seconds between looks at a full disk


def shortage(folder: str, paused: bool = False) -> str | None:
    """Why a node with this folder must pause, if it must. It goes on only with room to spare, or it would flap."""
    usage = shutil.disk_usage(folder)
    floor = min(FLOOR, usage.total // 8)
    enough = floor * 3 // 2
    short = usage.free < (enough if paused else floor)
    return f"paused until its disk has {enough / 2**20:.0f} MiB free" if short else None


def is_full(error: sqlite3.Error | OSError, folder: str) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL or bool(shortage(folder))


async def sit_out(name: str, folder: str, endpoint: Endpoint, stopped: asyncio.Event) -> None:
    """After a write has failed: stay out of the ring until there is space, and tell any command why."""
    reason = f"{name} has left the ring because its disk is full, and returns when there is space in {folder}"
    log.warning("%s. All that was committed is kept", reason)
    refusal = messages.encode(messages.Refusal(reason, transient=True, sick=True))

    async def answer() -> None:
        while True:
            route, data = await endpoint.receive()
            with suppress(messages.MalformedError):
                message = messages.decode(data)
                if isinstance(message, Heartbeat) and _has_removed(message, name):
                    log.info("removed from the ring")
                    stopped.set()
                elif route.label and isinstance(message, messages.Stop):
                    endpoint.reply(route, messages.encode(messages.Done()))
                    stopped.set()
                elif route.label:
                    endpoint.reply(route, refusal)

    answering = asyncio.create_task(answer())
    try:
        while not stopped.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), _LOOK)
            if not shortage(folder, paused=True):
                return
    finally:
        answering.cancel()


def _has_removed(heartbeat: Heartbeat, name: str) -> bool:
    return any(member.name == name and member.state == MemberState.REMOVED for member in heartbeat.table)
