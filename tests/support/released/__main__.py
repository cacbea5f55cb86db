"""Has the release that wrote store format 2 make the fixtures. It is taken from this repository's history."""

import io
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.command import PATIENCE, plant, until
from tests.support.released import ANYWHERE, AS_BEFORE, HERE, KILLED_HOSTS, PAGES, REFRESHED_HOSTS, FixedWeb, shop

COMMIT = "8423971"


def start(source, *args):
    command, env = [sys.executable, "-P", "-m", "node", *args], os.environ | {"PYTHONPATH": str(source)}
    return subprocess.Popen(command, cwd=source, env=env, start_new_session=True)


def killed(source):
    with FixedWeb(KILLED_HOSTS) as web:
        urls = plant(web, PAGES, wait=0.1)
        crawl = start(source, "crawl", urls[0], *ANYWHERE, "--allow-networks", "127.84.1.0/24", "--nodes", "3")
        until(lambda: len(web.log) > PAGES // 2)
        os.killpg(crawl.pid, signal.SIGKILL)
        crawl.wait()


def refreshed(source):
    with FixedWeb(REFRESHED_HOSTS) as web:
        for day in (1, 2, 3):
            shop(web, day)
            refresh = ["--refresh"] * (day > 1)
            assert start(source, "crawl", web.site.url("/"), *AS_BEFORE, *refresh).wait(PATIENCE) == 0
    assert start(source, "search", "gannets").wait(PATIENCE) == 0


def main():
    history = subprocess.run(["git", "archive", COMMIT], cwd=HERE.parent.parent, check=True, capture_output=True)
    for make in (killed, refreshed):
        with tempfile.TemporaryDirectory() as source, tarfile.open(HERE / f"{make.__name__}.tar.xz", "w:xz") as archive:
            subprocess.run(["tar", "x"], cwd=source, input=history.stdout, check=True)
            make(source)
            for path in sorted((data := Path(source, "ringcrawl-data")).rglob("*")):
                if path.is_file() and path.suffix != ".log":
                    # A bare entry names no user and no time.
                    member, content = tarfile.TarInfo(str(path.relative_to(data))), path.read_bytes()
                    assert source.encode() not in content
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))


main()
