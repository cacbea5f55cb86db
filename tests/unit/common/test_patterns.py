import random
import re

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.patterns import Patterns, SlowPatternError, check_pattern

PIECES = r"a b / \d \w . + * ? {2} {1,3} {,2} {e} {id} \{ [ab{] (a|b) (?=a) (?<!b) (a)\1 $ ^ \b *+ (?i:A)"
SLOW, LONG = r"/(\w|\w\w)+$", "http://a.test/" + "a" * 80 + ".html?"


def test_patterns_mean_what_they_mean_in_python():
    rng = random.Random(1)
    for _ in range(1500):
        pattern = "".join(rng.choices(PIECES.split(), k=rng.randint(1, 5)))
        try:
            usual = re.compile(pattern)
        except re.error:
            continue
        for _ in range(5):
            url = "".join(rng.choices(["a", "b", "/", "1", "{e}", "{id}"], k=rng.randint(1, 6)))
            assert bool(Patterns([pattern]).first(url)) == bool(usual.search(url)), (pattern, url)


def test_a_match_outweighs_a_pattern_that_runs_out_of_time():
    assert Patterns([SLOW, r"\.html"]).first(LONG) == r"\.html"
    with pytest.raises(SlowPatternError, match="ran out of time"):
        Patterns([SLOW, r"\.pdf"]).first(LONG)


@pytest.mark.parametrize("pattern", ["a{99999999}", "((a{999}){999}){999}", "(" * 2000 + ")" * 2000])
def test_a_pattern_that_cannot_be_compiled_in_good_time_is_refused(pattern):
    with pytest.raises(RingcrawlError, match="exclude pattern"):
        check_pattern("exclude", pattern)
    check_pattern("exclude", r"/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/\w{64}")
