"""Two pages change equally often, and one's changes move a logged query's results. Which is revisited more?

A real ring of two peers watches them on loopback, once under each policy.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.tables import measures
from tests.support.command import LOOPBACK, Cluster
from tests.support.web import Web, page

_CHANGE, _LEARN, _COUNT = 1.5, 12.0, 12.0  # seconds
_FILLER = "The river runs past the old mill and under the stone bridge to the sea. "


def _changing(name: str, words: tuple[str, str]) -> str:
    return page(title=name, text=f"The {name} has {words[int(time.monotonic() / _CHANGE) % 2]} today. {_FILLER}")


def visits(policy: str, folder: Path) -> tuple[int, int]:
    ring = Cluster("ab", folder=folder, delay=0, allow_networks=LOOPBACK)
    with ring.config.open("a") as file:
        file.write(f'\n[refresh]\npolicy = "{policy}"\nmin_interval = 0.05\nmax_interval = 600\nbudget = 21600\n')
    with Web() as web, ring:
        site = web.site
        site["/"] = page("/mover", "/idler", "/still", title="Home", text=_FILLER * 5)
        site["/mover"] = lambda _: _changing("mover", ("an otter", "a heron"))
        site["/idler"] = lambda _: _changing("idler", ("an otter in sunshine", "an otter in drizzle"))
        site["/still"] = page(title="still", text="Far away lives an otter. " + "Nothing happens up on the moor. " * 30)
        ring.run("seed", site.url("/"))
        ring.run("wait")
        ring.run("search", "otter")
        ring.run("set", "--watch")
        time.sleep(_LEARN)
        begin = len(site.log)
        time.sleep(_COUNT)
        targets = site.targets[begin:]
    return targets.count("/mover"), targets.count("/idler")


def main() -> None:
    rows = []
    for policy in ("impact", "history"):
        with tempfile.TemporaryDirectory() as folder:
            mover, idler = visits(policy, Path(folder))
        rows += [(f"{policy}: visits to the page that moves results", mover), (f"{policy}: to the other", idler)]
    print(measures(rows))


if __name__ == "__main__":
    main()
