"""Long questions, pasted messages, and the answers to POSTs."""

import random

from ringcrawl.node.plugins.search.index import Index
from ringcrawl.node.plugins.search.layout import Doc, analyse
from ringcrawl.node.plugins.search.menus import menu_lines
from ringcrawl.node.plugins.search.merge import search
from ringcrawl.node.plugins.search.messages import Search

SITE = "http://example.org/"


def searcher(folder, texts):
    index = Index(folder, writable=True)
    for name, text in texts.items():
        index.put(analyse(Doc(SITE + name, 0, "", text)))
    index.commit()
    return lambda query, **options: search(Search(query, **options), lambda request: [index.answer(request)], 1)


def filler(seed, count):
    rng = random.Random(seed)
    return " ".join(f"w{rng.randrange(2000)}" for _ in range(count))


def test_a_page_on_the_subject_beats_a_long_one_that_happens_to_have_every_word(tmp_path):
    asked = ["heat", "flows", "across", "thin", "composite", "slabs", "quickly"]
    texts = {str(n): filler(n, 100) for n in range(30)}
    texts["subject"] = " ".join(f"{word} {filler(word, 15)}" for word in asked[-2::-1])
    texts["everything"] = " ".join(f"{word} {filler(word, 45)}" for word in asked)
    hits = searcher(tmp_path, texts)(" ".join(asked)).hits
    assert [hit.url for hit in hits] == [SITE + "subject", SITE + "everything"]


def test_quotes_that_leave_nothing_are_pointed_out(tmp_path):
    find = searcher(tmp_path, {"errors": "no entry for host"})
    found = find('no entry for host "10.1.2.3"')
    assert not found.hits and "quotes" in found.note
    assert find('"no entry"').note is None and find("zebra").note is None


def test_pages_are_found_that_resemble_the_answer_to_a_post(tmp_path):
    find = searcher(tmp_path, {"form#POST-1a": "otters and beavers", "form": "a form", "river": "otters swim"})
    assert [hit.url for hit in find("", like=f"{SITE}form#POST-1a").hits] == [SITE + "river"]


def test_a_menu_may_be_longer_than_its_page_but_one_left_open_holds_the_content():
    assert "Guides and reports" in menu_lines("<main><nav><div>Guides and reports</div></nav><p>Hello</main>", [])
    assert "Hello to you all" not in menu_lines("<main><nav><div>Guides</div><p>Hello to you all</main>", [])
