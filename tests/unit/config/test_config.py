import re
from pathlib import Path

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import files
from ringcrawl.node.config.settings import ClusterSettings, Config, CrawlSettings, PeerSettings, split_address

ROOT = Path(__file__).parents[3]
SECRET = "a secret of enough length"
PEER = '[[peers]]\nname = "a"\naddress = "10.0.0.1:7401"\n'


@pytest.fixture(autouse=True)
def no_secret_variable(monkeypatch):
    monkeypatch.delenv("RINGCRAWL_SECRET", raising=False)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "my.toml").write_bytes(text.encode(encoding))
        return files.load(tmp_path / "my.toml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(load, encoding):
    found = load('[crawl]\r\nseeds = "example.com/é"\r\ndelay = 2\r\nmax_size = "1.5 MiB"\r\n', encoding)
    assert found == Config(crawl=CrawlSettings(seeds=["example.com/é"], delay=2.0, max_size=1_572_864))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[crawl\n", "line 1"),
        ("[crawl]\nmax_dept = 3", "'max_dept'; did you mean max_depth?"),
        ("[crawler]", "did you mean crawl?"),
        ("delay = 3", "belongs under [crawl]"),
        ("crawl = 3", "must be a table"),
        ("[crawl]\nscope = host", "text needs quotes"),
        ('[crawl]\nscope = "site"', "not 'site'"),
        ("[crawl]\ndelay = nan", "delay must be a number from 0 to 86400, not nan"),
        ("[crawl]\ntimeout = inf", "timeout must be"),
        ("[crawl]\nmax_pages = true", "max_pages must be a whole number from 1 up"),
        ('[crawl]\nmax_size = "1 GiB"', "at most 100 MiB"),
        ('[crawl]\nexclude = ["\\.pdf$"]', "single quotes"),
        ('[crawl]\nexclude = ["\\bold"]', "single quotes"),
        ('[crawl]\ninclude = ["*.html"]', "include pattern '*.html'"),
        ("[crawl]\ninclude = [1]", "list of strings"),
        ('[crawl]\nseeds = ["ftp://a.test"]', "seeds: 'ftp://a.test'"),
        ('[crawl]\nallow_networks = ["lan"]', "'lan'"),
        ('[crawl]\nuser_agent = "bot\\nX: 1"', "user_agent"),
        ("[cluster]\nfailure_timeout = 0.5", "failure_timeout"),
        ('[peers]\nname = "a"', "double brackets"),
        ('[[peers]]\nname = "a"', "entry 1: needs `address`"),
        (PEER.replace('"a"', '"../a"'), "'../a'"),
        (PEER.replace("10.0.0.1", "0.0.0.0"), "listen"),
        (PEER + "weight = 0", "weight"),
        (PEER + PEER.replace("7401", "7402"), "the name 'a'"),
        (PEER + PEER.replace('"a"', '"b"'), "the address '10.0.0.1:7401'"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(RingcrawlError, match=r"my\.toml.*" + re.escape(message)):
        load(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(RingcrawlError, match=r"absent\.toml"):
        files.load(tmp_path / "absent.toml")


@pytest.mark.parametrize("value", ['"31415"', "31415", "31415x", '"31415\\q"', '""', f'"{files.PLACEHOLDER}"'])
def test_a_bad_secret_is_refused_and_not_shown(load, value):
    with pytest.raises(RingcrawlError) as error:
        files.require_ring(load(f"[cluster]\nsecret = {value}\n{PEER}"), Path("my.toml"))
    assert "31415" not in str(error.value)


def test_the_variable_overrides_the_secret(load, monkeypatch):
    monkeypatch.setenv("RINGCRAWL_SECRET", SECRET)
    found = load(f'[cluster]\nsecret = "short"\n{PEER}')
    files.require_ring(found, Path("my.toml"))
    assert found.cluster.secret == SECRET
    assert SECRET not in repr(found)
    with pytest.raises(RingcrawlError, match="lists no"):
        files.require_ring(load(""), Path("my.toml"))


@pytest.mark.parametrize(
    ("key", "texts", "value"),
    [
        ("max_depth", ["0"], 0),
        ("max_depth", ["None"], None),
        ("delay", ["1", "0.25"], 0.25),
        ("sitemaps", ["off"], False),
        ("scope", ["host"], "host"),
        ("exclude", ["a{1,2}", "b"], ["a{1,2}", "b"]),
        ("exclude", [""], []),
        ("allow_networks", ["10.0.0.0/8", "fd00::1"], ["10.0.0.0/8", "fd00::1"]),
        ("max_size", ["1048576"], 1_048_576),
        ("max_size", ["10 MiB"], 10_485_760),
        ("max_size", ["10MB"], 10_000_000),
        ("max_size", ["500k"], 500_000),
    ],
)
def test_flags(key, texts, value):
    assert files.from_text(key, texts) == value


@pytest.mark.parametrize(
    ("key", "text"), [("max_depth", "-1"), ("retries", "none"), ("delay", "1,5"), ("max_size", "1.5"), ("include", "(")]
)
def test_a_bad_flag_is_named_with_its_value(key, text):
    with pytest.raises(RingcrawlError, match=f"--{key.replace('_', '-')}.*{re.escape(text)}"):
        files.from_text(key, [text])


def test_addresses():
    assert split_address("[fd00::1]:80") == ("fd00::1", 80)
    assert split_address("0.0.0.0:7401") == ("0.0.0.0", 7401)
    assert PeerSettings(name="a", address="Box.lan:1").zone == "box.lan"
    for bad in "box", "box:0", "box:65536", "::1:80", "[box]:80", "tcp://box:80", "10.0.0.256:80", ":80":
        with pytest.raises(RingcrawlError, match=re.escape(bad)):
            split_address(bad)


def test_the_robots_token():
    assert CrawlSettings().agent == "ringcrawl"
    assert CrawlSettings(user_agent="MyBot (+https://a.test/bot)").agent == "MyBot"


def test_the_example_is_the_template():
    peers = [PeerSettings(name=name, address=f"127.0.0.1:{7401 + n}") for n, name in enumerate("abc")]
    assert (ROOT / "cluster.example.toml").read_text() == files.template(files.PLACEHOLDER, peers)


def test_the_template_shows_the_true_defaults(load):
    peers = [PeerSettings(name="a", address="[::1]:1", listen="[::]:2", zone="rack 1", weight=2)]
    text = files.template(SECRET, peers)
    cluster = ClusterSettings(secret=SECRET)
    assert load(text) == Config(cluster=cluster, peers=peers)
    limits = CrawlSettings(max_depth=3, max_pages=1000, max_pages_per_host=100)
    live = load(re.sub(r"(?m)^# (\w+ = |\[)", r"\1", text))
    assert (live.cluster, live.peers, live.crawl) == (cluster, peers, limits)
    assert (len(live.logins), live.network.proxy) == (1, "http://proxy.example.com:3128")
