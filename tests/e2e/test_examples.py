"""The programs in examples/."""

import subprocess
import sys
from pathlib import Path

import ringcrawl
from tests.support.shop import PASSWORD, Shop, orders
from tests.support.web import Web, page

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_shop(monkeypatch):
    with Web() as web:
        Shop(web.site, products=6)
        for name, value in {"URL": web.site.url(), "USER": "ann", "PASSWORD": PASSWORD}.items():
            monkeypatch.setenv(f"SHOP_{name}", value)
        pages = ringcrawl.crawl(web.site.url(), scope="page", script=EXAMPLES / "shop.py", delay=0)
        items = sorted((item for each in pages for item in each.items), key=str)
    assert items == [{"name": f"Kettle {n}", "price": n + 0.5, "stock": n} for n in range(6)]


def test_the_paged_api():
    with Web() as web:
        web.site["/"], web.site["/api"] = page(), orders
        out = subprocess.check_output([sys.executable, EXAMPLES / "paged_api.py", web.site.url()], text=True)
    assert out.splitlines() == [str({"order": n}) for n in range(6)]
