"""The logins, CA and proxy of a local crawl's last run, without their values. The next must not silently lack them."""

from collections.abc import Collection
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.access import Access

FILE = "needs.txt"
KINDS = ("login", "ca", "proxy")
_NAMED = 5


def renew(data: Path, access: Access, without: Collection[str]) -> None:
    """Refuse a run that lacks what the last one had, unless it does so on purpose; else note what this one has."""
    path, given = data / FILE, access.needs()
    if missing := [need for need in _read(data) if need not in given and _kind(need) not in without]:
        flags = " ".join(f"--without {kind}" for kind in dict.fromkeys(map(_kind, missing)))
        raise RingcrawlError(
            f"the crawl in {data} ran with {' and '.join(missing[:_NAMED])}, which it does not store. "
            f"Give that again, or go on with {flags}"
        )
    if given:
        path.write_text("\n".join(given) + "\n")
    else:
        path.unlink(missing_ok=True)


def logins(data: Path) -> list[str]:
    """The origins that the last run had a login for."""
    return [need.rpartition(" ")[2] for need in _read(data) if _kind(need) == "login"]


def _read(data: Path) -> list[str]:
    path = data / FILE
    return [line for line in path.read_text(errors="replace").splitlines() if line.strip()] if path.exists() else []


def _kind(need: str) -> str:
    return next((kind for kind in KINDS if need.lower().startswith(f"a {kind}")), KINDS[0])
