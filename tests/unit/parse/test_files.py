import gzip
import io
import json
import random
import zipfile
from types import SimpleNamespace

import pytest

from ringcrawl.node.common import extras
from ringcrawl.node.common.kinds import KINDS, UNDECIDED
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.parse import office, pdf, prose
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.parse.sniff import possible_kinds
from ringcrawl.protocol.records import Flag
from tests.support import files

WORDS = "春天的故事 *x*"
SAMPLES = {
    "pdf": files.pdf(WORDS, "标题"),
    "word": files.docx(WORDS, "标题"),
    "excel": files.xlsx(WORDS, "标题"),
    "powerpoint": files.pptx(WORDS, "标题"),
    "image": files.image("PNG"),
    "audio": files.mp3(3, "歌"),
    "video": b"\0\0\0\x10ftypisom\0\0\0\0",
    "flash": files.swf("动画"),
    "font": b"wOF2\0\1\0\0",
    "other": files.zipped({"a.txt": "word/document.xml", "b.docx": files.docx("x")}),
}
XLS = files.xls(WORDS, "标题")


def read(body, type=None, *, cut=None, coding="", sizes=None, known=True):
    length = len(body) if known else None
    sent = Document(
        "http://site.test/f", type, coding, [], None, body[:cut], cut or 10**7, "r", False, False, 0.5, length
    )
    sent.sizes = sizes or {}
    parsed = parse(sent)
    content = {"file": {}} | json.loads(unpack(parsed.content))
    return SimpleNamespace(**content, error=parsed.error, kind=parsed.kind, flags=parsed.flags)


@pytest.mark.parametrize("type", [None, "text/html", "text/plain", "application/zip", "image/gif", "application/pdf"])
def test_content_beats_the_header(type):
    assert {kind: read(body, type).kind for kind, body in SAMPLES.items()} == {kind: kind for kind in SAMPLES}
    assert all(possible_kinds("", type or "", body[:4096]) == {kind} for kind, body in SAMPLES.items())


@pytest.mark.parametrize(
    ("body", "type", "kind"),
    [
        (b"\n<!DOCTYPE html><title>Gone</title>", "application/pdf", "html"),
        (b"<?xml version='1.0'?><Error/>", "video/mp4", "xml"),
        (b"<b>Warning</b>\n" + SAMPLES["pdf"], "application/pdf", "pdf"),
        (b"<!-- a --><svg/>", "text/xml", "image"),
        (b"a,b\n1,2", "application/vnd.ms-excel", "text"),
        (b"#EXTM3U", "audio/x-mpegurl", "other"),
        (b"f()", "application/x-javascript", "script"),
        (b"a{}", "text/css", "style"),
        *((start + b" is a word", "text/plain", "text") for start in (b"BMW", b"ID3", b"FWS", b"OggS", b"GIF89")),
    ],
)
def test_kinds_without_a_signature(body, type, kind):
    assert read(body, type).kind == kind


def test_a_start_that_does_not_tell_rules_nothing_out():
    assert possible_kinds("http://a/x", "", XLS[:1024]) == {UNDECIDED}
    assert possible_kinds("http://a/x.XLS?v=1", "", XLS[:1024]) == {"excel"}
    assert possible_kinds("http://a/x.xls", "application/msword", XLS[:1024]) == {UNDECIDED}
    assert possible_kinds("http://a/x", "text/html", b"") == set(KINDS)


@pytest.mark.parametrize(
    ("body", "form", "text"),
    [
        (SAMPLES["pdf"], "pdf", WORDS),
        (SAMPLES["word"], "docx", f"{WORDS}\na\tb"),
        (SAMPLES["excel"], "xlsx", f"{WORDS}\t42"),
        (SAMPLES["powerpoint"], "pptx", WORDS),
        (XLS, "xls", WORDS),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_documents_give_plain_text_and_a_title(body, form, text):
    page = read(body)
    assert (page.error, page.title, page.text) == (None, "标题", text)
    assert (page.file["format"], page.file["bytes"]) == (form, len(body))


def test_titles_without_properties():
    assert read(files.pptx("Plan", "PowerPoint Presentation")).title == "Plan"
    assert read("\ufeff\r\n# 通知\r\n正文".encode(), "text/plain").title == "通知"
    assert read(b"word " * 100, "text/plain").title is None
    assert (
        read("<书><title>红楼\n 梦</title></书>".replace("书", "book").encode("gbk"), "text/xml;charset=gbk").title
        == "红楼 梦"
    )
    assert read("<?xml version='1.0'?><书><标题>梦</标题></书>".encode(), "text/xml").title == "梦"


def test_a_pdfs_links_are_followed():
    assert [link["url"] for link in read(files.pdf("x", link="/next")).links] == ["http://site.test/next"]


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<33><33>]"
BAD = {
    "the PDF is encrypted": files.pdf("x", trailer=LOCK),
    "the PDF is corrupt": b"%PDF-1.7\nnothing",
    "the document is encrypted": files.ole({"EncryptionInfo": b"\4\0\4\0", "EncryptedPackage": b"x"}),
    "the document is corrupt": SAMPLES["word"][:-200],
    "the image is corrupt": SAMPLES["image"][:-200],
    "the image has more than": files.pixel_bomb(),
    "the recording is corrupt": SAMPLES["video"],
    "the Flash file is corrupt": SAMPLES["flash"][:9],
}


@pytest.mark.parametrize("error", BAD)
def test_bad_files_get_a_plain_error(error):
    page = read(BAD[error], "application/msword")
    assert page.error.startswith(error)
    assert page.text is None


def test_limits_of_unpacking_and_text(monkeypatch):
    monkeypatch.setattr(prose, "MOST_TEXT", 10)
    page = read(files.docx("x" * 11))
    assert (page.text, page.error) == ("x" * 10, "the text is longer than 10 characters")
    monkeypatch.setattr(office, "MOST_UNPACKED", 2**20)
    assert read(files.docx("x" * 2**20)).error == "the document unpacks to more than 1 MiB"


def test_a_sheet_past_anydocs_limit_is_read():
    page = read(files.xlsx("a</t></is></c>" + "<x/>" * 2_100_000 + '<c r="C1" t="inlineStr"><is><t>'))
    assert (page.error, page.text.split()) == (None, ["a", "42"])


def test_damage_never_raises():
    rng = random.Random(5)
    for whole in [*SAMPLES.values(), XLS, files.image("JPEG"), files.image("WEBP"), files.wav(1)] * 12:
        body = bytearray(whole[: rng.choice([None, rng.randint(1, len(whole))])])
        for _ in range(rng.randint(1, 5)):
            body[rng.randrange(min(len(body), 2000))] = rng.randrange(256)
        assert read(bytes(body)).kind in KINDS


@pytest.mark.parametrize(
    ("form", "options"),
    [
        *((form, {}) for form in ("png", "jpeg", "gif", "bmp", "webp")),
        ("webp", {"lossless": True}),
        ("webp", {"xmp": b"x"}),
    ],
)
def test_images_whole_and_cut(form, options):
    body = files.image(form, **options)
    facts = {"format": form, "bytes": len(body), "width": 120, "height": 80}
    whole, cut = read(body), read(body, cut=2000)
    assert (whole.file, whole.error, cut.file) == (facts, None, facts)
    assert "cut off" in cut.error


def test_svg():
    page = read(b'<svg width="100%" viewBox="0 0 30,20"><title>Map</title></svg>', "image/svg+xml")
    assert (page.title, page.file["width"], page.file["height"]) == ("Map", 30, 20)


@pytest.mark.parametrize("cut", [None, 20_000])
def test_recordings_tell_their_whole_duration(cut):
    song = read(body := files.mp3(30, "歌"), cut=cut)
    speed = 2 * (cut or len(body))
    duration = pytest.approx(30, abs=0.1)
    assert song.file == {
        "format": "mp3",
        "bytes": len(body),
        "duration": duration,
        "tags": {"title": "歌"},
        "download_speed": speed,
    }
    assert read(files.wav(5), cut=cut).file["duration"] == 5


def test_what_cannot_be_known_of_a_cut_file_is_left_out():
    assert not {"bytes", "duration"} & read(files.mp3(30, "歌"), cut=20_000, known=False).file.keys()
    assert "bytes" not in read(gzip.compress(SAMPLES["image"]), cut=9000, coding="gzip").file


def test_flash():
    facts = {"format": "swf", "width": 550, "height": 400, "duration": 2.5, "tags": {"title": "动画"}}
    assert read(SAMPLES["flash"]).file.items() >= facts.items()


def test_the_limit_after_decompression_follows_the_kind():
    sound = gzip.compress(body := files.wav(5))
    assert "(9,000 bytes)" in read(sound, coding="gzip", sizes={"audio": 9000}).error
    assert read(sound, coding="gzip", cut=9000, sizes={"audio": 10**6}).file["bytes"] == len(body)
    assert read(sound, coding="gzip", sizes={"audio": 0}).flags == Flag.UNWANTED


@pytest.mark.parametrize(("kind", "extra"), [("pdf", "documents"), ("word", "documents"), ("audio", "media")])
def test_a_missing_extra_is_named(kind, extra, monkeypatch):
    monkeypatch.setattr(extras, "installed", lambda _: False)
    page = read(SAMPLES[kind])
    assert f"'{extra}'" in page.error
    assert (page.kind, page.flags, page.file["bytes"]) == (kind, Flag.UNREAD, len(SAMPLES[kind]))


def test_headers_and_footers_follow_the_text():
    def part(tag, runs):
        return f'<{tag} xmlns="{files.OOXML}/wordprocessingml/2006/main"><p><r>{runs}</r></p></{tag}>'

    with zipfile.ZipFile(body := io.BytesIO(files.docx("Body")), "a") as archive:
        for number in (1, 2):
            archive.writestr(f"word/header{number}.xml", part("hdr", "<t>Ann L</t><t>ee</t><tab/><t>555 0100</t>"))
        archive.writestr("word/footer1.xml", part("ftr", "<t>Draft</t><instrText>PAGE</instrText>"))
    found = read(body.getvalue())
    assert (found.title, found.text) == ("Body", "Body\na\tb\nAnn Lee 555 0100\nDraft")


def test_a_pdf_whose_links_are_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(pdf, "_MOST_LINKS", 0)
    assert "more than 0 links" in read(files.pdf("Text", link="http://site.test/a")).error


def test_the_header_of_an_open_document_follows_its_text():
    names = " ".join(
        f'xmlns:{name[0]}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "style")
    )
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
        text = "<o:body><o:text><t:p>Body</t:p></o:text></o:body>"
        archive.writestr("content.xml", f"<o:document-content {names}>{text}</o:document-content>")
        archive.writestr(
            "styles.xml", f"<o:document-styles {names}><s:header><t:p>Ann<t:s/>Lee</t:p></s:header></o:document-styles>"
        )
    assert read(body.getvalue()).text == "Body\nAnn Lee"
