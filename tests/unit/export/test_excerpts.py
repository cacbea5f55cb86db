from contextlib import closing

import pytest

from ringcrawl.node.export.excerpts import Excerpts
from ringcrawl.node.export.sorting import unsorted_digest

POSTS = {
    "/quay": "# Quay\n\nIt is not **safe** to [swim](/rules).\n\nThe limit is 50 boats.\n\n## Fees\n\nNone.",
    "/fuel": "# Fuel\n\nSold at nine.",
}
QUAY, FUEL = "## [Quay](/quay)\n\n", "## [Fuel](/fuel)\n\nSold at nine.\n\n"


def left_out(pages):
    with closing(Excerpts()) as excerpts:
        for url, markdown in pages.items():
            excerpts.add(url, "", markdown)
        return {url for url in pages if excerpts.leave_out(url)}


@pytest.mark.parametrize(
    "entries",
    [
        FUEL + POSTS["/quay"].replace("# Quay", QUAY),
        QUAY + "It is not safe to swim. The limit\u2026 [Continue reading](/quay#more)",
        QUAY + "It is not safe [\u2026]\n\n" + FUEL + "1 [2](/2026/05/) [Older](/2026/05/)",
    ],
)
def test_an_archive_is_left_out(entries):
    assert left_out({"/2026/05/": f"# May\n\n{entries}"} | POSTS) == {"/2026/05/"}


@pytest.mark.parametrize(
    "entries",
    [
        "",
        "A month of storms.\n\n" + FUEL,
        FUEL + "42",
        FUEL + "The limit is 50 boats.",
        FUEL + "![](/pump.jpg)",
        FUEL + "## [Gone](/gone)",
        FUEL.replace("[Fuel]", "[Cheap fuel]"),
        QUAY + "safe to swim.",
        QUAY + "The limit is 5",
        QUAY + "It is not safe to [swim](/elsewhere).",
        "- [Quay](/quay)\n- [Fuel](/fuel)",
    ],
)
def test_anything_of_its_own_keeps_a_page(entries):
    assert not left_out({"/2026/05/": f"# May\n\n{entries}"} | POSTS)


def test_of_two_pages_that_quote_each_other_one_stays():
    assert left_out({"/tag/a": "# A\n[B](/tag/b)\nText.", "/tag/b": "# B\n[A](/tag/a)\nText."}) == {"/tag/a"}


def test_a_heading_keeps_a_page_whose_url_is_not_an_archives():
    assert not left_out({"/recall": f"# Do not use\n\n{FUEL}"} | POSTS)


@pytest.mark.parametrize(
    ("title", "one", "other", "same"),
    [
        ("", "| [Name](/a?up) |\n| x |\n| y |", "| [Name](/a?down) |\n| y |\n| x |", True),
        ("Index of /a", "```\nx 1\ny 2\n```", "```\ny 2\nx 1\n```", True),
        ("", "| Name |\n| [x](/a?id=1) |", "| Name |\n| [x](/a?id=2) |", False),
        ("", "Monday\n- open\nFriday\n- closed", "Monday\n- closed\nFriday\n- open", False),
        ("", "1. x\n2. y", "1. y\n2. x", False),
    ],
)
def test_sorted_copies(title, one, other, same):
    assert (unsorted_digest("/a", title, one) == unsorted_digest("/a?sort=down", title, other)) == same
    assert unsorted_digest("/a", title, one) != unsorted_digest("/b", title, one)
    assert unsorted_digest("/a?route=out", title, one) != unsorted_digest("/a?route=back", title, other)
