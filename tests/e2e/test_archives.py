"""WARC, CDXJ and WACZ from one crawl of an awkward site, read back with warcio."""

import gzip
import hashlib
import io
import json
import random
import struct
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import brotli
import pytest
from warcio.archiveiterator import ArchiveIterator

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.packing import pack
from ringcrawl.node.export.cdxj import surt
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Export, Options
from tests.support.command import COMMAND, run
from tests.support.web import Raw, Reply, Web, page, redirect

TEXT = page(title="Café", text="words " * 50).encode()
NOISE = random.Random(1).randbytes(2000).hex().encode()
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
EXACT = {
    "/plain": Reply(TEXT, headers=[("X-Name", b"caf\xe9"), ("X-Name", "中")]),
    "/gzip": Reply(gzip.compress(TEXT), headers={"Content-Encoding": "gzip"}),
    "/moved": redirect("/plain"),
    "/gone": Reply(TEXT, 404),
}
MENDED = {
    "/chunked": CHUNKED + b"5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (TEXT[:5], len(TEXT) - 5, TEXT[5:]),
    "/sloppy": b"junk http/1.1  200\nContent-Type :\n text/html\nno colon\nX-Nul: a\0b\n \n\n" + TEXT,
    "/br": Reply(brotli.compress(TEXT), headers={"Content-Encoding": "br"}),
    "/zstd": Reply(pack(TEXT), headers={"Content-Encoding": "zstd"}),
    "/twice": Reply(gzip.compress(gzip.compress(TEXT)), headers={"Content-Encoding": "gzip, x-gzip"}),
}
CUT = {
    "/large": Reply(NOISE),
    "/broken": OK + b"Content-Length: 900\r\n\r\n" + TEXT,
    "/slow": Raw(CHUNKED + b"2\r\nab\r\n", then="keep"),
}
SKIPPED = {"/image": Reply(b"\x89PNG\r\n\x1a\n" + bytes(50), type="image/png")}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives")
    with Web() as web:
        web.site.routes = EXACT | MENDED | CUT | SKIPPED
        web.site["/"] = page(*web.site.routes, title="Home")
        limits = ("--max-size", 3000, "--types", "text", "--timeout", 1, "--retries", 0, "--delay", 0)
        run("crawl", web.site.url(), *limits, "--data", folder / "data", "-o", folder / "site.warc.gz")
    return SimpleNamespace(data=folder / "data", warc=folder / "site.warc.gz", url=web.site.url)


def write(crawl, name, form, **options):
    with Stopped(crawl.data) as stopped:
        return Output(name, form, Options(**options)).write(Pages(stopped))


def read(data, kind="response", raw=False):
    """Each record of a kind by its URL, with its decoded payload or its whole block."""
    records = ArchiveIterator(io.BytesIO(data), no_record_parse=raw, check_digests=not raw and "raise")
    return {
        record.rec_headers["WARC-Target-URI"]: (record, record.content_stream().read())
        for record in records
        if record.rec_type == kind
    }


def check_index(index, warc, name):
    lines = index.splitlines()
    assert lines == sorted(lines) and len(lines) == len(read(warc))
    for line in lines:
        key, stamp, text = line.decode().split(" ", 2)
        entry = json.loads(text)
        [(url, (record, _))] = read(warc[int(entry["offset"]) :][: int(entry["length"])]).items()
        assert (key, entry["url"], entry["filename"]) == (surt(url), url, name)
        assert entry["digest"] == record.rec_headers["WARC-Payload-Digest"]
        assert entry["status"] == record.http_headers.get_statuscode()
        assert stamp == "".join(filter(str.isdigit, record.rec_headers["WARC-Date"][:19]))


def test_warcio_check_passes(crawl):
    command = [sys.executable, "-c", "from warcio.cli import main; main()", "check", "-v", crawl.warc]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert report.count("digest pass") == 1 + 2 * len(["/", *EXACT, *MENDED, *CUT])


def test_each_response_has_its_request(crawl):
    data = crawl.warc.read_bytes()
    responses, requests = read(data), read(data, "request")
    assert set(responses) == set(requests) == set(map(crawl.url, ["/", *EXACT, *MENDED, *CUT]))
    for url, (request, _) in requests.items():
        assert request.rec_headers.protocol == "WARC/1.1"
        assert request.rec_headers["WARC-Concurrent-To"] == responses[url][0].rec_headers["WARC-Record-ID"]
        assert crawl.url(request.http_headers.statusline.split()[0]) == url


def test_well_formed_responses_keep_every_byte(crawl):
    blocks = read(crawl.warc.read_bytes(), raw=True)
    assert {target: blocks[crawl.url(target)][1] for target in EXACT} == {t: bytes(r) for t, r in EXACT.items()}


def test_other_heads_describe_their_payload(crawl):
    responses = read(crawl.warc.read_bytes())
    for record, payload in (responses[crawl.url(target)] for target in MENDED):
        head = record.http_headers
        assert (payload, head.protocol, head.get_statuscode()) == (TEXT, "HTTP/1.1", "200")
        assert head["Content-Type"].startswith("text/html") and head["Content-Length"] in (None, str(len(TEXT)))
        assert head["Content-Encoding"] is head["Transfer-Encoding"] is None
    assert responses[crawl.url("/zstd")][0].http_headers["X-Crawler-Content-Encoding"] == "zstd"


def test_cut_bodies_say_why(crawl):
    cut = {
        url: (reason, payload, int(record.http_headers["Content-Length"]))
        for url, (record, payload) in read(crawl.warc.read_bytes()).items()
        if (reason := record.rec_headers["WARC-Truncated"])
    }
    assert cut == {
        crawl.url("/large"): ("length", NOISE[:3000], 3000),
        crawl.url("/broken"): ("disconnect", TEXT, len(TEXT)),
        crawl.url("/slow"): ("time", b"ab", 2),
    }


def test_the_index_finds_each_record(crawl):
    check_index(Path(f"{crawl.warc}.cdxj").read_bytes(), crawl.warc.read_bytes(), "site.warc.gz")
    assert write(crawl, "a b.warc", "warc", selection=Selection(["3xx", "404"])) == 2
    plain = Path("a b.warc").read_bytes()
    assert plain.startswith(b"WARC/1.1\r\nWARC-Type: warcinfo\r\n")
    check_index(Path("a b.warc.cdxj").read_bytes(), plain, "a b.warc")


def test_standard_output(crawl):
    out = subprocess.run([*COMMAND, "export", "--format", "warc", "--data", crawl.data], capture_output=True).stdout
    assert read(out).keys() == read(crawl.warc.read_bytes()).keys()
    assert not list(Path().glob("*.cdxj"))


def test_wacz(crawl):
    write(crawl, "site.wacz", "wacz")
    with zipfile.ZipFile("site.wacz") as package:
        files = {name: package.read(name) for name in package.namelist()}
        assert package.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
    digest = json.loads(files.pop("datapackage-digest.json"))
    hashes = {name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in files.items()}
    assert digest == {"path": "datapackage.json", "hash": hashes["datapackage.json"]}
    resources = json.loads(files.pop("datapackage.json"))["resources"]
    assert {r["path"]: (r["hash"], r["bytes"]) for r in resources} == {n: (hashes[n], len(files[n])) for n in files}
    check_index(files["indexes/index.cdx"], files["archive/data.warc.gz"], "data.warc.gz")
    header, *pages = map(json.loads, files["pages/pages.jsonl"].splitlines())
    titles = {entry["url"]: entry["title"] for entry in pages}
    assert header["format"] == "json-pages-1.0" and crawl.url("/gone") not in titles
    assert (titles[crawl.url("/")], titles[crawl.url("/br")]) == ("Home", "Café")


@pytest.mark.parametrize("limit", [zipfile.ZIP64_LIMIT, 3000, 10])
def test_the_directory_of_a_wacz_tells_where_each_member_starts(crawl, monkeypatch, limit):
    """ReplayWeb.page reads a member's header only if the directory has extra fields for it."""
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", limit)
    write(crawl, "site.wacz", "wacz")
    data = Path("site.wacz").read_bytes()
    with zipfile.ZipFile("site.wacz") as package:
        assert package.testzip() is None
        for member in package.infolist():
            (local,) = struct.unpack_from("<H", data, member.header_offset + 28)
            assert len(member.extra) == (28 if min(member.file_size, member.header_offset) > limit else local)


@pytest.mark.parametrize(("name", "form"), [("site.warc.gz", "warc"), ("site.wacz", "wacz")])
def test_an_interrupted_export_leaves_the_earlier_one(crawl, monkeypatch, name, form):
    def interrupted(self):
        yield next(self.pages.all(False, True))
        raise KeyboardInterrupt

    write(crawl, name, form)
    before = {path: path.read_bytes() for path in Path().glob("*site*")}
    monkeypatch.setattr(Export, "captures", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(crawl, name, form)
    assert {path: path.read_bytes() for path in Path().glob("*site*")} == before


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www2.example.com/", "com,example)/"),
        ("http://127.0.0.1:81/A//b/?y=2&X=1&x-=0", "1,0,0,127:81)/a/b?x=1&x-=0&y=2"),
        ("http://[::1]:81/%E4%B8%AD%20%2C%2525", "::1:81)/%e4%b8%ad%20,%25"),
        (f"http://example.com/a?PHPSESSID={'f' * 32}&b=1", "com,example)/a?b=1"),
    ],
)
def test_keys_are_those_of_pywb(url, key):
    assert surt(url) == key
