"""Broken sitemaps and feeds keep all their entries."""

import pytest

from tests.unit.parse.test_parse import read

COUNT = 2100  # deeper than the parser nests
DAMAGE = ["<br>", "<b><i>", "</p>", "</a></b></c></d>", "<a href=x>y</a>", "1 < 2", "\x01", "]]>", "<a b='1' b='2'>"]
SHAPES = {
    "rss": ("<rss><channel>", "<item><description>{damage}</description><link>/{n}</link></item>", "</channel></rss>"),
    "atom": ("<feed xmlns='urn:a'>", "<entry><summary>{damage}</summary><link href='/{n}'/></entry>", "</feed>"),
    "sitemap": ("<urlset>", "<url><loc>/{n}</loc>{damage}</url>", "</urlset>"),
    "between entries": ("<urlset>", "<url><loc>/{n}</loc></url>{damage}", "</urlset>"),
    "unclosed entries": ("<urlset>", "<url><loc>/{n}</loc>{damage}", ""),
    "joined files": ("", "<?xml version='1.0'?><urlset><url><loc>/{n}</loc>{damage}</url></urlset>", ""),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_damage_loses_an_entry(shape):
    head, entry, tail = SHAPES[shape]
    for damage in DAMAGE:
        count = COUNT if damage == "<br>" else 300
        page = read(head + "".join(entry.format(n=n, damage=damage) for n in range(count)) + tail, "text/xml")
        assert (list(page.outlinks), page.error) == ([f"/{n}" for n in range(count)], None), damage
