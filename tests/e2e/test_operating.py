"""What docs/cluster.md tells an operator to do."""

import json
import os
import re
import shutil
import signal
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import yaml

import ringcrawl
from ringcrawl.node.client import remote
from tests.support.command import SECRET, by_url, free_address, pages, plant, run, start, until
from tests.support.rings import crawling
from tests.support.web import Reply, Web, in_turn, page

ROOT = Path(__file__).parents[2]


def containers():
    """Each service's arguments and variables, with a loopback address for its name and a folder for its volume."""
    image = dict(line.split(" ", 1) for line in (ROOT / "Dockerfile").read_text().splitlines())
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert json.loads(image["ENTRYPOINT"]) == ["ringcrawl"]
    hosts = {name: free_address().partition(":")[0] for name in services}
    for name, service in services.items():
        volume, mounted = service["volumes"][0].split(":")
        variables = dict([image["ENV"].split("=")]) | service["environment"]
        assert variables["RINGCRAWL_DATA"].startswith(f"{mounted}/")
        for key, value in variables.items():
            value = re.sub(r"\$\{RINGCRAWL_SECRET:.*\}", SECRET, value).replace(mounted, os.path.abspath(volume))
            variables[key] = re.sub(r"=(\w+):", lambda match: f"={hosts[match[1]]}:", value)
        yield name, json.loads(image["CMD"]), variables


def test_the_compose_files_ring_runs_on_variables_alone_and_logs_its_requests():
    with Web() as web:
        site, nodes = web.site, {}
        site["/"] = page("/flaky", "/gone", "/?token=hush")
        site["/flaky"] = in_turn(Reply(status=500), page())
        for name, arguments, env in containers():
            own = {"RINGCRAWL_DELAY": "0", "RINGCRAWL_MAX_PAGES": "4", "RINGCRAWL_REQUEST_LOG": "-", "TZ": "XXX-2"}
            level = {"RINGCRAWL_LOG_LEVEL": "WARNING"} if name == "c" else {}
            nodes[name] = start(*arguments, env=env | own | level)
        assert "max_pages" not in run("seed", site.url(), env=env).err
        run("wait", env=env)
        assert "max_pages" not in run("seed", site.url(), env=env).err
        assert "max_pages (4) is reached" in run("seed", site.url("/late"), env=env).err
        assert pages(by_url(run("export", env=env).out)) == {site.url(), site.url("/flaky")}
        run("stop", env=env)
        lines = [json.loads(line) for node in nodes.values() for line in node.finish().out.splitlines()]
    assert Counter(line["url"] for line in lines) == Counter(x.url.replace("hush", "***") for x in web.log)
    assert all((line["kind"] == "sitemap") == line["url"].endswith("sitemap.xml") for line in lines)
    kinds = {(line["kind"], line["status"]) for line in lines if line["kind"] != "sitemap"}
    assert kinds == {("robots", 404), ("page", 200), ("page", 404), ("page", 500), ("retry", 200)}
    assert re.match(r"\d{4}-\d\d-\d\dT[\d:]{8}\+02:00 INFO a listens at ", nodes["a"].err)
    assert " INFO " not in nodes["c"].err


def test_a_backup_of_a_running_ring_restores_one_node_or_all():
    (statement,) = re.findall(r'"(VACUUM INTO .*)"', (ROOT / "docs/cluster.md").read_text())

    def restore(name):
        (ring.folder / name).mkdir()
        shutil.copy(f"{name}.sqlite", ring.folder / name / "store.sqlite")
        ring.start(name)

    with crawling() as (ring, vines):
        ring.run("pause")
        ring.until(lambda status: status.replicated and not any(node.active for node in status.nodes), "quiet")
        for name in "abc":
            with closing(sqlite3.connect(ring.folder / name / "store.sqlite")) as db:
                db.execute(re.sub("'.*'", f"'{name}.sqlite'", statement))
        ring.run("resume")
        vines.grow()

        ring.lose("b")
        restore("b")
        vines.cut()
        assert ring.until_ended().incomplete is None
        ring.until_replicated(b="up")
        assert ring.bodies("b") >= {url for url, names in ring.holders(vines.urls).items() if "b" in names}

        ring.lose(*"abc")
        for name in "abc":
            restore(name)
        ring.until_up(*"abc")
        ring.run("resume")
        assert ring.until_ended().incomplete is None
        assert pages(ring.export()) == vines.urls


def test_a_local_crawl_outlasts_a_stall_of_its_node(monkeypatch):
    monkeypatch.setattr(remote, "ANSWER", 0.5)
    with Web() as web:
        urls = plant(web, 20)
        stream = ringcrawl.crawl(urls[0], data="data", delay=0.05, request_log="requests")
        found = [next(stream).url]
        children = (int(pid) for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split())
        (node,) = (pid for pid in children if b"runtime.child" in Path(f"/proc/{pid}/cmdline").read_bytes())
        os.kill(node, signal.SIGSTOP)
        threading.Timer(5, os.kill, [node, signal.SIGCONT]).start()
        assert sorted([*found, *(page.url for page in stream)]) == sorted(urls)
    until(lambda: len(Path("requests").read_text().splitlines()) == len(web.log))
