"""nginx, serving a folder at each address."""

import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import trustme

from benchmarks.rings import until

PORT = 8000
EVERY_ADDRESS = "*"
_CONFIG = """
daemon off; master_process off; user root; pid nginx.pid; error_log error.log;
events { worker_connections 8192; multi_accept on; }
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    log_format brief '$status $connection $body_bytes_sent $scheme://$http_host $request_uri';
    access_log access.log brief; log_not_found off;
    types { text/html html; text/plain txt; } charset utf-8;
    gzip_static always; gunzip on; keepalive_requests 100000; keepalive_timeout KEEP_ALIVE;
    ssl_protocols TLSv1.2 TLSv1.3;
    SERVERS
}
"""


class Request(NamedTuple):
    status: str
    connection: str
    size: str
    origin: str
    path: str


class Server(NamedTuple):
    seeds: list[str]
    authority: Path  # the certificate that signed all the hosts'
    log: Path

    def take_requests(self) -> list[Request]:
        """Those that were answered since the last call."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return [Request(*line.split(" ", 4)) for line in lines]


def seed(host: str, scheme: str = "http") -> str:
    return f"{scheme}://{host}:{PORT}/index.html"


@contextmanager
def serve(
    folder: Path, roots: Mapping[str, Path], scheme: str = "http", *, keep_alive: bool = True
) -> Iterator[Server]:
    folder.mkdir()
    authority, blocks = trustme.CA(), []
    authority.cert_pem.write_to_path(folder / "authority.pem")
    for host, root in roots.items():
        listen = f"listen {host}:{PORT} backlog=4096"
        if scheme == "https":
            authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(folder / f"{host}.pem")
            listen += f" ssl; ssl_certificate {host}.pem; ssl_certificate_key {host}.pem"
        blocks.append(f'server {{ {listen}; root "{root}"; }}')
    config = _CONFIG.replace("KEEP_ALIVE", "600" if keep_alive else "0")
    (folder / "nginx.conf").write_text(config.replace("SERVERS", "\n".join(blocks)))
    with running(["nginx", "-p", str(folder), "-c", "nginx.conf"], [*roots][-1].replace(EVERY_ADDRESS, "127.0.0.1")):
        yield Server([seed(host, scheme) for host in roots], folder / "authority.pem", folder / "access.log")


@contextmanager
def running(command: list[str], host: str) -> Iterator[None]:
    """Run a server, from when it listens at `host`."""

    def listens() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{command} exited with {process.returncode}")
        with socket.socket() as probe:
            return probe.connect_ex((host, PORT)) == 0

    with subprocess.Popen(command) as process:
        try:
            until(listens, f"{command} to listen", 30, 0.05)
            yield
        finally:
            process.kill()
