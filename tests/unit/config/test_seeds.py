import csv
import io
import random
import re
import zipfile

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.seeds import Seed, parse_seed, read_seeds

A, B = "https://a.test/", "https://b.test/x"


@pytest.fixture
def read(tmp_path):
    def read(content, name="seeds.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [seed.url for seed in read_seeds(str(tmp_path / name))]

    return read


@pytest.mark.parametrize(
    ("text", "url", "guessed"),
    [
        (" HTTP://Example.com/a/../b?utm_source=x#top ", "http://example.com/b", False),
        ("example.com", "https://example.com/", True),
        ("example.com:8443/docs", "https://example.com:8443/docs", True),
        ("example.com/@ann?next=http://b.test", "https://example.com/@ann?next=http://b.test", True),
        ("example.com:80", "http://example.com/", False),
        ("bücher.test", "https://xn--bcher-kva.test/", True),
        ("localhost:8000", "http://localhost:8000/", False),
        ("localhost", "http://localhost/", False),
        ("192.168.1.5/wiki", "http://192.168.1.5/wiki", False),
        ("[::1]:8000", "http://[::1]:8000/", False),
        ("93.184.216.34", "https://93.184.216.34/", True),
        ("intranet:8080", "https://intranet:8080/", True),
        ("http://intranet", "http://intranet/", False),
    ],
)
def test_seed_forms(text, url, guessed):
    assert parse_seed(text) == Seed(url, guessed)


@pytest.mark.parametrize(
    "text",
    [
        *("ftp://a.test/", "file:///etc/hosts", "javascript:go()", "https://", "https//a.test", "a.test:99999"),
        *("docs", "", "two words.test", "ann@a.test", "12.5", "2024", "01.02.2024", "n.a.", "absent.txt"),
        *("./a.test", "a.test,b.test", "https://a.test,b.test", "https://a.test/ https://b.test/"),
    ],
)
def test_what_is_no_seed_is_named(text):
    with pytest.raises(RingcrawlError) as error:
        parse_seed(text)
    assert repr(text) in str(error.value)


@pytest.mark.parametrize("start", ["https://", "ftp://", ""])
@pytest.mark.parametrize("password", ["hunter2", "hunter2/#x", "x/hunter2 x"])
def test_passwords_are_refused_and_not_shown(start, password):
    with pytest.raises(RingcrawlError, match=r"a\.test") as error:
        parse_seed(f"{start}ann:{password}@a.test/")
    assert "hunter2" not in str(error.value)


def test_a_file_given_as_a_seed_gets_a_hint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.sites").touch()
    with pytest.raises(RingcrawlError, match=r"use -i my\.sites"):
        parse_seed("my.sites")


@pytest.mark.parametrize(
    "content",
    [
        f"# mine, all of them\n\n{A}  # first\n  b.test/x",
        f"Website\n{A}\n{B}\n",
        f'"url"\n"{A}"\n"{B}"\n',
        f"'{A}'\n\"{B}\"\n",
        f"'{A}',\n'{B}'\n",
        f"“{A}”\n‘{B}’\n",
        f"name,url\n'Ann','{A}'\n'Bob','{B}'\n",
        f"{A},1\n{B},2\n",
        f"{A},\n{B},\n",
        f"url,note\n{A}\n{B},new\nTotal,2\n",
        f"Ann\t{A}\nBob\t{B}\n",
        f"sep=;\nName;Adresse\nAnn, Ltd;{A}\nBob;{B}\n",
        f"Our sites,,\n,,\n#,Name,Link\n#1,Ann,{A}\n#2,Nobody,\n#3,Node.js,{B}\nTotal,3,\n",
        f'note,url\n"two\n# lines",{A}\n# skip,"https://c.test/\nnote,url\nx,{B}\n',
        f"Logo URL,Website\n{B}.png,{A}\n{A}y.png,{B}\n",
        f"referrer,url\n{B},{A}\n{A},{B}\n",
        f"site.name,site.url\nAnn,{A}\nBob,{B}\n",
        f"report.final\nname,url\nAnn,{A}\nBob,{B}\n",
        f"name,url\n#1 shop,{A}\nB,{B}\n",
        f"name;url\n#tag;{A}\n# off;https://c.test/\n#N/A;{B}\n",
        f"url,name\n{A},Ann\n#https://c.test/,https://d.test/\n{B},Bob\n",
        f"名称,网址\n甲,{A}\n乙,{B}\n",
    ],
)
def test_file_forms(read, content):
    assert read(content) == [A, B]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, end):
    content = f"name;url{end}Café Müller;{A}menü{end}".encode(encoding)
    assert read(content) == [A + "men%C3%BC"]


def test_commas_in_a_list_are_part_of_the_url(read):
    urls = [A + "@1,2;z", A + "@3,4;z"]
    assert read("\n".join(urls), "seeds.txt") == urls
    assert read("\n".join([*urls, B])) == [*urls, B]
    assert read("\n".join(["url", *urls]), "seeds") == urls


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.txt", f"{A}\n\noops\n", r"s\.txt: line 3: 'oops'"),
        ("s.txt", f"oops\n{A}\n", "line 1: 'oops'"),
        ("s.txt", f"homepage-typo\n{A}\n", "line 1: 'homepage-typo'"),
        ("s.txt", f"{A}\n{B} Bob\n{A}", "line 2: .*Bob"),
        ("s.csv", f"name,url\nAnn,oops\nBob,{B}\n", "line 2: 'oops'"),
        ("s.csv", f"Ann,ftp://a.test\nBob,{B}\n", "line 1: 'ftp://a.test'"),
        ("s.csv", f'url,name\n{A},"Ann\n{B},Bob\n', "line 2: .*quote"),
        ("s.csv", f"A,htp:/a\nB,{B}\n", "line 1: 'htp:/a'"),
        ("s.csv", f"A,a.test:99999\nB,{B}\n", "line 1: 'a.test:99999'"),
        ("s.csv", f'name,url\n"Ann,{A}\nBob,{B}\n', "line 2: .*quote"),
        ("s.csv", f'name,url\nAnn,"{A}\nBob,{B}\n', "line 2: .*quote"),
        ("s.csv", f'name,url\n"Ann,{A}\n"Bob",{B}\n', "line 2: .*quote"),
        ("s.csv", f"from,to\n{A},{B}\n", "columns 1 and 2"),
        ("s.txt", f"{A},{B}\n{A},{B}\n", "columns 1 and 2"),
        ("s", f"{A},1\n{B},2\n", "cannot tell"),
        ("s.txt", "# nothing\n", "no seeds"),
        ("s.txt", "", "no seeds"),
        ("s.csv", "url\n", "no seeds"),
    ],
)
def test_mistakes(read, name, content, message):
    with pytest.raises(RingcrawlError, match=message):
        read(content, name)


def test_quotes_in_a_list(read):
    assert read(f"\"{A}\"  # first\n'{A}a,b c'\n{A}o'\n", "s.txt") == [A, A + "a,b%20c", A + "o'"]


def test_all_bad_lines_are_named_within_a_bound(read):
    with pytest.raises(RingcrawlError) as error:
        read(f'{A}\noops\n{B} Bob\n"{A}\n{B}\nftp://a.test/\n', "s.txt")
    assert re.findall(r"s\.txt: line (\d+)", str(error.value)) == ["2", "3", "4", "6"]
    with pytest.raises(RingcrawlError, match="line 102 is bad too") as error:
        read(f"{A}\n" + "oops\n" * 500, "s.txt")
    assert len(str(error.value).splitlines()) == 101


def test_a_workbook_and_a_missing_file(read, tmp_path):
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("sheet.xml", A)
    with pytest.raises(RingcrawlError, match=r"s\.xlsx.*CSV"):
        read(workbook.getvalue(), "s.xlsx")
    with pytest.raises(RingcrawlError, match=r"absent\.txt"):
        list(read_seeds(str(tmp_path / "absent.txt")))


def test_standard_input_is_streamed(monkeypatch):
    stream = io.BytesIO(f"{A}é\n".encode() * 1_000_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    assert next(read_seeds("-")) == Seed(A + "%C3%A9", False)
    assert stream.tell() < 2_000_000


def test_any_table_gives_its_url_column(read):
    rng = random.Random(1)
    fillers = ["", "Ann", "Bob, Ltd; Inc", 'say "hi"', "12.5", "1,5", "ann@a.test", "two\nlines", "01.02.2024"]
    for _ in range(500):
        width = rng.randint(2, 5)
        column = rng.randrange(width)
        urls = [f"https://h{n}.test/{rng.choice(['', 'a,b', 'a;b=1', '?q=1'])}" for n in range(rng.randint(1, 6))]
        rows = [["Weekly report"]] * rng.randrange(2)
        for value in [rng.choice(["URL", "Company website"]), *urls]:
            rows.append([rng.choice(fillers) if value in urls else "other" for _ in range(width)])
            rows[-1][column] = value
        text = io.StringIO()
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting).writerows(rows)
        assert read(text.getvalue()) == urls, text.getvalue()
