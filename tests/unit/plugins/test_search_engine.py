"""The engine without sockets: indexes in folders, and messages that pass through their encoding."""

import random
from datetime import UTC, datetime
from functools import partial

import msgspec
import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search.analysis import Offsets, bare, fold, words
from ringcrawl.node.plugins.search.index import Index
from ringcrawl.node.plugins.search.layout import Doc, analyse
from ringcrawl.node.plugins.search.menus import languages, menu_lines
from ringcrawl.node.plugins.search.merge import search
from ringcrawl.node.plugins.search.messages import Search, ShardReply, ShardRequest
from ringcrawl.node.plugins.search.several import merged


def sent(message, kind):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=kind)


def ask(indexes, request):
    return [sent(index.answer(sent(request, ShardRequest)), ShardReply) for index in indexes]


def find(indexes, query, copies=2, **options):
    return search(Search(query, **options), partial(ask, indexes), copies)


def names(indexes, query, **options):
    return [hit.url.rpartition("/")[2] for hit in find(indexes, query, **options).hits]


def filled(folder, docs):
    index = Index(folder, writable=True)
    for doc in docs:
        index.put(analyse(doc))
    index.commit()
    return index


def ring(folder, docs, copies=2):
    return [filled(folder / str(n), [doc for doc in docs if (doc.host_id - n) % 3 < copies]) for n in range(3)]


def doc(name, text, title="", host="example.org", site=0, **more):
    return Doc(f"http://{host}/{name}", site, title, text, **more)


def prose(seed, count):
    rng = random.Random(seed)
    return " ".join(f"w{int(2000 ** rng.random())}" for _ in range(count))


def day(*date):
    return int(datetime(*date, tzinfo=UTC).timestamp()) * 1000


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    docs = [
        doc("cat", "The red cat was running home", languages=["en"], date=day(2024, 3, 1)),
        doc("dog", "A dog runs to the cat, red with rage", host="www.example.org", date=day(2025, 1, 31), site=1),
        doc("docs/bird", "A red bird", type="pdf", anchors=["feathered", "friend"], date=day(2023, 12, 31)),
        doc("cpp", "Modern C++17 configuration, see http://other.net/c", host="notexample.org:81", site=2),
        doc("c", "Plain C with init, dump and a path to join", host="other.net", site=2),
        doc("sharp", "C# calls os.path.join, pg_dump and __init__", host="other.net", site=2),
        doc("hans", "这个搜索引擎使用Python编写，产品和服务都好", languages=["zh"], host="cn.net", site=1),
        doc("hant", "Straße ﬁn… 網絡爬蟲與搜索引擎，她穿著和服", languages=["zh"], host="cn.net", site=1),
        doc("ja", "東京でコンピューターを買いました。검색엔진을 만들다", host="jp.net"),
        doc("fr", "Un cafe\u0301 à ＰＡＲＩＳ \x1b[31m \ud800", host="fr.net"),
    ]
    return ring(tmp_path_factory.mktemp("small"), docs)


CASES = {
    "run": "cat dog",
    "red cat": "cat dog bird",
    "red AND cat": "cat dog",
    "what is the cat": "cat dog",
    '"red cat" dog': "cat",
    "(dog OR bird) cat": "dog",
    '"red cat"': "cat",
    "“red cat”": "cat",
    '"red cat': "cat dog bird",
    "dog OR bird": "dog bird",
    "red AND NOT (dog OR bird)": "cat",
    "red -dog": "cat bird",
    'red -"red cat"': "dog bird",
    "run) bird(": "cat dog bird",
    "bird zebra": "bird",
    "bird AND zebra": "",
    "feathered": "bird",
    '"feathered friend"': "",
    "configuraton~": "cpp",
    "brid~": "bird",
    "brid": "bird",
    '"brid"': "",
    "C++": "cpp",
    "c#": "sharp",
    "os.path.join()": "sharp",
    "pg_dump": "sharp",
    "__init__": "sharp",
    "http://other.net/c": "c cpp",
    "site:example.org": "cat dog bird",
    "SITE:https://Example.org/docs": "bird",
    "site:notexample.org:81": "cpp",
    "red -site:www.example.org": "cat bird",
    "dog OR bird type:pdf": "bird",
    "plain zebra site:other.net OR site:example.org": "c",
    "type:documents": "bird",
    "lang:zh": "hans hant",
    "red after:2024": "cat dog",
    "red before:2024-03-01": "bird",
    "date:2025-01": "dog",
    "date:2023..2024-03-01": "cat bird",
    "引擎": "hans hant",
    "引擎 -网络": "hans",
    "引擎 －网络": "hans",
    "paris -à": "",
    "「搜索引擎使用」": "hans",
    "「引擎搜索」": "",
    "example.org/docs/bird": "bird",
    "notexample.org:81/cpp": "cpp",
    "http://example.org/%63at?utm_source=x#top": "cat",
    "网络爬虫": "hant",
    "這個 python編寫": "hans",
    "穿着": "hant",
    "蟲": "hant",
    "ｺﾝﾋﾟｭｰﾀｰ 東京": "ja",
    "검색": "ja",
    "CAFÉ paris": "fr",
    "strasse": "hant",
}


@pytest.mark.parametrize("query", CASES)
def test_the_language(small, query):
    assert sorted(names(small, query)) == sorted(CASES[query].split())


def test_a_url_without_a_scheme_may_have_either(tmp_path):
    one = [filled(tmp_path, [Doc("https://a.org/tea", 0, "", "green tea"), doc("more", "tea leaves")])]
    assert names(one, "a.org/tea") == ["tea"]
    assert names(one, "like:a.org/tea") == names(one, "", like="a.org/tea") == ["more"]


def test_the_short_cut_for_ascii_finds_the_same_words():
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choices([*"ab1 +#_.\x1f\x7f", "++", "x" * 40], k=8))
        assert [*words(text), "引"] == words(f"{text} 引")


def test_words_of_one_page_alone_do_not_crowd_out_its_likeness(tmp_path):
    docs = [doc(str(n), "parts list " + " ".join(f"p{n}x{k}" for k in range(60))) for n in range(5)]
    index = filled(tmp_path, [*docs, docs[0]])
    assert sorted(names([index], "like:example.org/0")) == ["1", "2", "3", "4"]


def test_orders(small):
    assert names(small, "red", sort="date") == ["dog", "cat", "bird"]
    assert names(small, "和服") == ["hant", "hans"]
    assert names(small, "http://other.net/c")[0] == "c"
    assert find(small, "bird zebra").note and not find(small, "bird").note


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("网络 strasse", ["Straße", "網絡"]),
        ("cafe paris", ["café", "ＰＡＲＩＳ"]),
        ('"cats was run"', ["cat was running"]),
        ("configuraton~ c++", ["C++", "configuration"]),
    ],
)
def test_highlights_are_in_the_original_text(small, query, marked):
    (hit,) = find(small, query).hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == marked
    assert hit.snippet.isprintable()


@pytest.mark.parametrize(
    "query",
    ["", "NOT", "-cat", "🙂", "a " * 5000, "(" * 999 + "a", "type:cake", "after:soon", "date:9999", "like:no.org/x"],
    ids=lambda query: query[:12],
)
def test_plain_refusals(small, query):
    with pytest.raises(RingcrawlError):
        find(small, query)


def test_anything_typed_gives_results_or_a_message(small):
    pieces = [*'"()-~:*\\/+#_.%[ \0\ud800🙂İ\u0301ﷺ', " ", " ", " OR ", " NOT ", " AND ", "~9", "http://", "..", "2024"]
    pieces += ["site:", "like:", "lang:", "date:", "foo:", "red", "cat", "引擎", "example.org/", "の", "x" * 300]
    rng = random.Random(1)
    answered = 0
    for _ in range(600):
        try:
            hits = find(small[:1], "".join(rng.choices(pieces, k=rng.randint(1, 9)))).hits
        except RingcrawlError as error:
            str(error).encode()
        else:
            answered += 1
            assert all(0 <= a < b <= len(hit.snippet) for hit in hits for a, b in hit.highlights)
    assert answered > 300


def test_three_nodes_agree_with_one_and_pages_have_no_gaps(tmp_path):
    docs = [doc(n, prose(n, 20 * (1 + n % 3) ** 2) + " all", prose(-n, 3), site=n % 3) for n in range(300)]
    gone = [doc(f"gone{n}", "w3 w5 w8") for n in range(100)]
    one, three = [filled(tmp_path / "one", docs)], ring(tmp_path, docs + gone)
    for index in three:
        for page in gone:
            index.drop(page.url)
        index.commit()
    for query in ("w3", "w5 w8", "w20 OR w40", "w2 w30"):
        assert names(one, query) == names(three, query) == names(three[1:], query)
    for sort in ("relevance", "date"):
        pages = [find(three, "all", sort=sort, offset=offset, limit=47) for offset in range(0, 300, 47)]
        assert sorted(hit.url for page in pages for hit in page.hits) == sorted(doc.url for doc in docs)
        assert [(page.total, page.more) for page in pages] == [(300, True)] * 6 + [(300, False)]


def test_duplicates_collapse_across_nodes(tmp_path):
    text, menu = prose(1, 300), prose(2, 1500)
    docs = [
        doc("a", f"copy {text}"),
        *(doc(f"a{n}", f"copy {text}", site=1) for n in range(100)),
        doc("near", f"copy {text} seen on Monday", site=2),
        doc("other", f"copy {prose(3, 900)}", site=1),
        doc("print", "canon canon", canonical="http://example.org/main", site=1),
        doc("main", "canon in other words"),
        *(doc(f"home{n}", f"template {n}", canonical="http://example.org/") for n in range(2)),
        *(doc(f"t{n}", f"template x{n}", f"T{n}", canonical="http://example.org/main") for n in range(5, 10)),
        *(doc(f"m{n}", f"menu {menu} {prose(n + 9, 15)}", "Shop", site=n) for n in range(3)),
    ]
    three = ring(tmp_path, docs, copies=1)
    assert sorted(names(three, "copy", copies=1)) == ["a", "other"]
    assert names(three, "canon", copies=1) == ["main"]
    assert len(names(three, "template", copies=1)) == 7
    assert len(names(three, "menu", copies=1)) == 3


def test_importance_likeness_and_replacing(tmp_path):
    docs = [
        doc("tea", "green tea leaves brewed in a pot"),
        doc("copy", "green tea leaves brewed in a pot"),
        doc("more", "black tea leaves brewed in a cup", importance=9),
        doc("car", "a green car in a street"),
    ]
    one = [index := filled(tmp_path, docs)]
    assert names(one, "brewed") == ["more", "tea"]
    assert names(one, "like:example.org/tea") == names(one, "", like=docs[0].url) == ["more", "car"]
    assert names(one, "like:example.org/tea -black") == ["car"]
    index.put(analyse(doc("car", "a van")))
    index.commit()
    index.close()
    one = [Index(tmp_path, writable=False)]
    assert (names(one, "street"), names(one, "van")) == ([], ["car"])


def test_a_title_as_typed_beats_its_relatives(tmp_path):
    docs = [doc(n, f"table tables {n}", f"Table {n}", anchors=["table"]) for n in range(80)]
    docs.append(doc("sought", prose(1, 50), "5.2. Tables — The manual of a product"))
    assert names([filled(tmp_path, docs)], "tables")[0] == "sought"


def test_words_at_the_end_of_a_very_long_text_are_found(tmp_path):
    text = "the same words again 引擎和搜索 " * 80_000 + "a quokka ends it"
    index = filled(tmp_path, [doc("manual", text)])
    (hit,) = find([index], "quokka", copies=1).hits
    assert hit.snippet.endswith("a quokka ends it")


def test_pages_with_all_the_words_that_matter_come_first(tmp_path):
    docs = [
        doc("all", f"{prose(1, 20)} prune {prose(2, 60)} roses"),
        doc("stuffed", "roses " * 30),
        doc("asking", "how do I how do I prune " + prose(3, 60)),
        doc("chatter", "how do I"),
    ]
    found = names([filled(tmp_path, docs)], "How do I prune roses?")
    assert found[0] == "all" and sorted(found) == ["all", "asking", "stuffed"]


@pytest.fixture(scope="module")
def manuals(tmp_path_factory):
    docs = [
        doc("tar", "Unpack with tar -xzf archive, or tar -C folder --column"),
        doc("sql", "ALTER COLUMN price SET NOT NULL; CREATE OR REPLACE VIEW; a price IS NOT TRUE", site=1),
        doc("java", "The archive of a Java column", site=2),
        doc("de", "Die Häuser der Straße haben Überwachungen", "Große Häuser", languages=["de"], site=1),
        doc("fr", "Les réseaux privés sont configurés", languages=["fr"], site=2),
        doc("ru", "Настройка новых ядер и пакетов", languages=["ru"]),
        doc("mixed", "Viele Wälder. The ponies were jumping", languages=["de", "en"], site=2),
        doc("server", "メールサーバを設定します", languages=["ja"]),
        doc("long", "プリンターとビール", languages=["ja"]),
    ]
    return ring(tmp_path_factory.mktemp("manuals"), docs, copies=1)


@pytest.mark.parametrize(
    ("query", "found", "excluded"),
    [
        ("tar -xzf", "tar", []),
        ("tar -C folder", "tar", []),
        ("tar -O2 qqqq -xzf", "tar", []),
        ("archive -column", "", ["-column"]),
        ("SET NOT NULL", "sql", []),
        ("IS NOT TRUE", "sql", []),
        ("CREATE OR REPLACE VIEW zebra", "sql", []),
        ("archive -java", "tar", ["-java"]),
        ("column NOT JAVA", "tar sql", ["NOT JAVA"]),
        ('archive -"xzf" -(red cat)', "java", ['-"xzf"', "-(red cat)"]),
        ("java -xzf", "java", ["-xzf"]),
    ],
)
def test_pasted_text_is_told_from_exclusions(manuals, query, found, excluded):
    assert names(manuals, query, copies=1) == found.split()
    assert find(manuals, query, copies=1).excluded == excluded


@pytest.mark.parametrize(
    ("query", "found", "marked"),
    [
        ("Haus", "de", "Häuser"),
        ("Haeuser", "de", "Häuser"),
        ("ueberwachung", "de", "Überwachungen"),
        ("réseau", "fr", "réseaux"),
        ('"reseaux prives"', "fr", "réseaux privés"),
        ("новый", "ru", "новых"),
        ("wald lang:en", "mixed", "Wälder"),
        ("pony lang:de", "mixed", "ponies"),
        ("サーバー", "server", "サーバ"),
        ('"プリンタと"', "long", "プリンターと"),
    ],
)
def test_words_are_stemmed_in_each_language_of_their_page(manuals, query, found, marked):
    (hit,) = find(manuals, query, copies=1, exact=True).hits
    assert hit.url.endswith(found) and [hit.snippet[start:end] for start, end in hit.highlights] == [marked]


def test_a_word_is_corrected_only_if_no_node_has_it(manuals):
    for typed, meant in [
        ("rachive -java", "archive -java"),
        ("tar -xzf Fodler?", "tar -xzf folder?"),
        ("java.colunm", "java.column"),
        ("пакеотв", "пакетов"),
    ]:
        results = find(manuals, typed, copies=1)
        assert results.corrected == meant and results.hits == find(manuals, meant, copies=1).hits != []
    assert find(manuals, "price", copies=1).corrected is None  # though another node has "privés"
    assert not find(manuals, "rachive", copies=1, exact=True).hits


def test_a_snippet_is_from_the_content_and_says_where(tmp_path):
    markup = """<div class=navbar>Otters and more</div><main><h1>Otters</h1><p>Große  Straße… the otter swims</p>
        <ul><li><a href=/x>Otter facts</a></ul></main><p>Otter shop"""
    menus = menu_lines(markup, ["Otter facts", "Otters"]) - {""}
    assert menus == {"Otters and more", "Otter facts", "Otter shop"}
    text = "Otters and more\nGroße  Straße… the otter swims\nOtter facts\nOtter shop"
    one = [filled(tmp_path, [doc("a", text, "Große Otters", menus=menus)])]
    (hit,) = find(one, "otter").hits
    assert (hit.snippet, text[slice(*hit.match)]) == ("Große Straße… the otter swims", "otter")
    assert hit.title_highlights == [(6, 12)]
    assert "shop" in find(one, "shop").hits[0].snippet


def test_offsets_lead_back_from_the_bare_text():
    rng = random.Random(1)
    for _ in range(300):
        before, after = ("".join(rng.choices("aé ßﬁ\u0301\u00adİ網Σ…½Ｑ", k=rng.randrange(9))) for _ in "ab")
        text = f"{before}xyz {after}"
        start, offsets = bare(text).index("xyz"), Offsets(text)
        assert text[offsets[start] : offsets[start + 3]] == "xyz"
        assert fold(text) == "".join(map(fold, text))


def test_a_half_translated_page_has_both_languages():
    german = "Die Pakete werden geprüft, bevor sie an den nächsten Rechner im Netz weitergeleitet werden können.\n"
    english = "The packets are checked before they can be passed on to the next machine of the network.\n"
    assert languages((german + english) * 5, "de") == ["de", "en"]
    assert languages(german * 50 + english, "de") == ["de"]


def test_hosts_are_preferred_and_hidden(tmp_path):
    docs = [doc(n, f"otter {prose(n, 20)}", host="big.org") for n in range(80)]
    one = [filled(tmp_path, [*docs, doc("mine", f"otter {prose(99, 30)}", host="www.small.org")])]
    assert "mine" not in names(one, "otter")
    assert names(one, "otter", prefer=("small.org",))[0] == "mine"
    assert names(one, "otter", hide=("big.org",)) == ["mine"]


def test_several_crawls_give_one_list_and_agree_on_corrections(tmp_path):
    docs = {
        "a": [doc("a1", "otter", "Otter"), doc("a2", f"otter vacuum {prose(1, 50)}")],
        "b": [doc("b", "otter outer")],
    }
    indexes = {name: [filled(tmp_path / name, own)] for name, own in docs.items()}
    crawls = {name: partial(search, ask=partial(ask, own), copies=1) for name, own in indexes.items()}

    def found(query, **options):
        results = merged(crawls, Search(query, **options))
        return results.corrected, [(hit.crawl, hit.url.rpartition("/")[2]) for hit in results.hits]

    assert found("otter") == (None, [("a", "a1"), ("b", "b"), ("a", "a2")])
    assert found("otter", offset=1, limit=1) == (None, [("b", "b")])
    assert found("outer") == (None, [("b", "b")])
    assert found("vaccum") == ("vacuum", [("a", "a2")])
