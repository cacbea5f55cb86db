"""Which user of this machine is at the other end of a loopback connection."""

import ipaddress
import os
import struct
from contextlib import suppress
from pathlib import Path

_TABLES = Path("/proc/net/tcp"), Path("/proc/net/tcp6")

Address = tuple[str, int]


def is_other_user(client: Address, server: Address) -> bool:
    """Neither this process's user nor root. Only Linux tells; elsewhere the answer is no."""
    if not _TABLES[0].exists():
        return False
    for table in _TABLES:
        with suppress(FileNotFoundError):
            for _, local, remote, *_, user, _, inode in (
                row.split()[:10] for row in table.read_text().splitlines()[1:]
            ):
                # A socket that has been closed has no inode, and is listed as root's.
                if (
                    local.endswith(f":{client[1]:04X}")
                    and inode != "0"
                    and (_read(local), _read(remote)) == (client, server)
                ):
                    return int(user) not in (0, os.getuid())
    return True


def _read(written: str) -> Address:
    """The kernel writes an address as 32-bit words in the machine's byte order."""
    host, port = written.split(":")
    words = struct.iter_unpack(">I", bytes.fromhex(host))
    address = ipaddress.ip_address(b"".join(struct.pack("=I", *word) for word in words))
    return str(getattr(address, "ipv4_mapped", None) or address), int(port, 16)
