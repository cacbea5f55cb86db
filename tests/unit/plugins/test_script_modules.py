"""The modules beside a script are part of it."""

import sys
from pathlib import Path

import pytest

from ringcrawl import RingcrawlError
from ringcrawl.node.plugins.script.loading import describe, load, read

FILES = {
    "shop.py": "import json, shop_prices\ndef parse(page):\n    from shop_parts.a import name\n    return name(page)",
    "shop_prices.py": "import shop_loose.rates as rates",
    "shop_loose/rates.py": "import shop_prices",
    "shop_parts/__init__.py": "from . import b, csv",
    "shop_parts/a.py": "from .c.d import KEY\ndef name(page):\n    return page[KEY]",
    "shop_parts/b.py": "",
    "shop_parts/csv.py": "",
    "shop_parts/c/d.py": "from ..e import *",
    "shop_parts/e.py": "KEY = 'old'",
}


def write(folder, files):
    for name, text in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return read(f"{folder}/shop.py")


def test_the_digest_covers_what_is_imported_and_nothing_else():
    digest = write("here", FILES).digest
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") + "\r\n" for name, text in FILES.items()}
    assert write("there", saved | dict.fromkeys(["other.py", "shop_parts/other.py", "json.py"], "(")).digest == digest
    for name, text in FILES.items():
        assert write("here", FILES | {name: f"{text}\nX = 1"}).digest != digest, name


def test_a_module_that_is_no_python_is_named():
    with pytest.raises(RingcrawlError, match=r"b\.py, line 2"):
        write("here", FILES | {"shop_parts/b.py": "\n("})


def test_an_edit_does_not_reach_a_running_crawl_and_an_error_has_the_modules_line(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    source = write("here", FILES)
    write("here", {"shop_parts/e.py": "KEY = 'new'"})
    with pytest.raises(KeyError) as caught:
        load(source).parse({})
    assert describe(caught.value, source) == "shop_parts/a.py, line 3: KeyError: 'old'"
