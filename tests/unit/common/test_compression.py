import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.packing import zstd

TEXT = " ".join(map(str, random.Random(1).choices(range(10**6), k=60_000))).encode()
CODINGS = [
    ("gzip", lambda data: gzip.compress(data, 1)),
    ("deflate", lambda data: zlib.compress(data, 1)),
    ("deflate", lambda data: zlib.compress(data, 1, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=2)),
    ("zstd", zstd.compress),
]
each_coding = pytest.mark.parametrize(("label", "compress"), CODINGS)


@each_coding
def test_the_limit_is_exact(label, compress):
    assert inflate(compress(TEXT), label, len(TEXT)) == (TEXT, None)
    body, error = inflate(compress(TEXT), label, len(TEXT) - 1)
    assert body == TEXT[:-1]
    assert "max_size" in error


@each_coding
def test_a_bomb_is_never_unpacked(label, compress):
    bomb = compress(bytes(30_000_000))
    tracemalloc.start()
    body, error = inflate(bomb, label, 100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert body == bytes(100_000)
    assert "max_size" in error
    assert peak < 2_000_000


@each_coding
def test_a_cut_off_stream_gives_its_start(label, compress):
    body, error = inflate(compress(TEXT)[:-1000], label, 10**7)
    assert TEXT.startswith(body)
    assert len(body) > len(TEXT) / 2
    assert "cut off" in error


@each_coding
def test_trailing_junk_is_ignored(label, compress):
    assert inflate(compress(b"page") + b"\r\n<!-- cached -->", label, 100) == (b"page", None)


@each_coding
def test_damage_never_raises(label, compress):
    rng = random.Random(2)
    for _ in range(100):
        data = bytearray(compress(TEXT[:500]))
        data[rng.randrange(len(data))] = rng.randrange(256)
        assert len(inflate(bytes(data), label, 600)[0]) <= 600


def test_a_wrong_checksum_keeps_the_page():
    assert inflate(gzip.compress(b"page")[:-8] + bytes(8), "gzip", 100) == (b"page", "the gzip data is damaged")


@pytest.mark.parametrize(("label", "compress"), [CODINGS[0], CODINGS[4]])
def test_members_are_joined(label, compress):
    assert inflate(compress(b"ab") * 5000, label, 10**6) == (b"ab" * 5000, None)


def test_layers_are_undone_last_first():
    assert inflate(brotli.compress(gzip.compress(b"page")), "X-GZIP, identity,br", 100) == (b"page", None)
    assert inflate(b"x", "gzip," * 6, 100) == (b"", "the body is compressed more than 5 times over")


@pytest.mark.parametrize("label", ["", "identity", "utf-8", "none"])
def test_other_labels_leave_the_body_alone(label):
    assert inflate(b"page", label, 4) == (b"page", None)
    assert inflate(b"page", label, 3) == (b"pag", "the body is larger than max_size (3 bytes)")


def test_an_empty_body_is_no_error():
    assert inflate(b"", "deflate", 10) == (b"", None)
