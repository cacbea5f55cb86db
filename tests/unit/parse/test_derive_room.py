"""A little markup cannot make a derived field many times larger than the page."""

import pytest

from ringcrawl.node.parse.derive.details import derive

URL = "https://example.com/"
BASE = f'<base href="/{"b" * 1900}/">'
TIMES, MOST = 10_000, 5_000_000


@pytest.mark.parametrize(
    ("page", "told"),
    [
        (f"{BASE}<main><p>" + "<a href=x>word</a> " * TIMES, "links are too many"),
        (f"{BASE}<main><p>" + "<img src=x alt=word> " * TIMES, "links are too many"),
        ("<main>" + "<ol start=999999999><li>x" * 47 + "word<br>" * 2 * TIMES, "nest too deeply"),
        ("<main>" + "<blockquote>" * 95 + "<pre>" + "word\n" * 5 * TIMES, "nest too deeply"),
    ],
    ids=["links", "images", "lists", "quotations"],
)
def test_markdown_is_bounded_and_keeps_its_text(page, told):
    found = derive(URL, page, None, ["markdown"], {}, {})
    assert len(found["markdown"]) < 1.3 * MOST and told in found["error"]
    assert found["markdown"].count("word") == page.count("word")


def test_many_links_of_the_usual_length_all_stay():
    page = "<main><p>" + "".join(f"<a href={n}>word</a> " for n in range(TIMES))
    found = derive(URL + "folder/" * 20, page, None, ["markdown"], {}, {})
    assert found["markdown"].count("](https:") == TIMES and "error" not in found


def test_matches_inside_each_other_are_bounded():
    found = derive(URL, "<p>a</p>" + "<div>" * 250 + "word " * TIMES, None, [], {"all": "div", "other": "p"}, {})
    assert 0 < sum(map(len, found["fields"]["all"])) < MOST and "the field all" in found["error"]
    assert found["fields"]["other"] == ["a"]


def test_a_base_that_the_crawl_would_ignore_is_ignored():
    page = f'<base href="/{"b" * 100_000}/"><link rel=canonical href=x>'
    assert derive(URL, page, None, ["canonical"], {}, {}) == {"canonical": URL + "x"}
