"""A network namespace with only loopback: no request can leave it, and no other traffic is counted."""

import os
import resource
import socket
import subprocess

_ENTERED = "BENCHMARK_NAMESPACE"


def enter(command: list[str]) -> None:
    """Replace this process with `command` in a new namespace. Returns only when called from inside it."""
    if _ENTERED not in os.environ:
        environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        environment |= {_ENTERED: "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
        user = ["--map-root-user"] if os.geteuid() else []
        os.execvpe("unshare", ["unshare", "--net", *user, *command], environment)
    if any(name != "lo" and _is_up(name) for _, name in socket.if_nameindex()):
        raise SystemExit(f"this network namespace has more than loopback; unset {_ENTERED}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _is_up(interface: str) -> bool:
    return bool(subprocess.check_output(["ip", "link", "show", "dev", interface, "up"]))


def address(number: int) -> str:
    """A loopback address for each number, which a crawler takes for a host of its own."""
    return f"127.{1 + number // 62500}.{number // 250 % 250}.{1 + number % 250}"
