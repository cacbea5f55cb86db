from pathlib import Path

import pytest

from ringcrawl.node.cli.peers import node
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import environment


@pytest.fixture
def load(monkeypatch):
    def load(toml=None, **variables):
        for key, value in variables.items():
            monkeypatch.setenv(f"RINGCRAWL_{key}", value)
        Path("my.toml").write_text(toml or "")
        return environment.load(Path("my.toml") if toml else None)

    return load


def test_variables_alone(load):
    Path("secret").write_text("\ufeffa-long-enough-secret\r\n")
    config = load(
        PEERS="a=one:7401, b=[fd00::2]:7401",
        SECRET_FILE="secret",
        REPLICAS="3",
        SITEMAPS="no",
        MAX_SIZE="500k",
        MIN_INTERVAL="5",
        DELAY="",
        SEEDS="http://a.test/x,y http://b.test/",
        ALLOW_NETWORKS="10.0.0.0/8,192.168.0.0/16",
        EXCLUDE="[a-z]{1,3} x",
        INCLUDE="""['\\.html$', "b"]""",
        KEYWORDS="hash ring, gossip",
        PROXY="http://proxy.test:3128",
        LOGINS='[{origin = "http://a.test", user = "u", password = {env = "RINGCRAWL_SECRETS"}}]',
        SECRETS="a password",
    )
    crawl = config.crawl
    assert [peer.address for peer in config.peers] == ["one:7401", "[fd00::2]:7401"]
    assert (config.cluster.secret, config.cluster.replicas) == ("a-long-enough-secret", 3)
    assert (crawl.sitemaps, crawl.max_size, crawl.min_interval, crawl.delay) == (False, 500_000, 5, 1)
    assert (crawl.seeds, len(crawl.allow_networks)) == (["http://a.test/x,y", "http://b.test/"], 2)
    assert (crawl.exclude, crawl.include) == (["[a-z]{1,3} x"], ["\\.html$", "b"])
    assert crawl.keywords == ["hash ring", "gossip"]
    assert (config.network.proxy, config.logins[0].user) == ("http://proxy.test:3128", "u")


def test_a_variable_beats_the_file_and_another_programs_is_left_alone(load):
    config = load("[crawl]\ndelay = 3\nmax_depth = 2\nretries = 7", DELAY="0.5", MAX_DEPTH="none", SERVICE_HOST="x")
    assert (config.crawl.delay, config.crawl.max_depth, config.crawl.retries) == (0.5, None, 7)
    assert environment.unknown(config) == ["RINGCRAWL_SERVICE_HOST"]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"MAX_PAGE": "3"}, "RINGCRAWL_MAX_PAGE is no .* did you mean RINGCRAWL_MAX_PAGES"),
        ({"PEER": "a=b:1"}, "did you mean RINGCRAWL_PEERS"),
        ({"delay": "1"}, "did you mean RINGCRAWL_DELAY"),
        ({"REPLICAS": "two"}, "RINGCRAWL_REPLICAS: replicas must be a whole number"),
        ({"SCOPE": "all"}, "RINGCRAWL_SCOPE: scope must be"),
        ({"EXCLUDE": "("}, "RINGCRAWL_EXCLUDE"),
        ({"INCLUDE": '["a"'}, "RINGCRAWL_INCLUDE is not a valid TOML array"),
        ({"PEERS": "one:7401"}, "RINGCRAWL_PEERS: write the peer"),
        ({"PEERS": "b=two:7401"}, "list different peers"),
        ({"SECRET": "x", "SECRET_FILE": "y"}, "not both"),
        ({"SECRET_FILE": "absent"}, "RINGCRAWL_SECRET_FILE: cannot read"),
    ],
)
def test_mistakes_name_the_variable(load, variables, words):
    with pytest.raises(RingcrawlError, match=words):
        load('[[peers]]\nname = "a"\naddress = "one:7401"', **variables)


def test_every_option_of_a_node_is_a_known_variable(load):
    assert environment.unknown(load(**{option.name.upper(): "" for option in node.params})) == []
