"""The words and numbers of documents stay what they were."""

import io
import zipfile

import pytest

from tests.support import files
from tests.unit.parse.test_files import read

RUNS = [("10", 0), ("1", 1), ("2", 1), (" 101", 0), ("2", -1), (" 1", 0), ("st", 1), (" H", 0), ("2", -1), ("O", 0)]
WORD = f'xmlns:w="{files.OOXML}/wordprocessingml/2006/main"'
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "style")
)


def runs(template, plain, raised, lowered):
    return "".join(template.format((plain, raised, lowered)[shift], text) for text, shift in RUNS)


def changed(body, old, new, more=()):
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        parts = {name: archive.read(name).decode().replace(old, new) for name in archive.namelist()}
    return files.zipped(parts | dict(more))


def documents():
    run = '<r><rPr>{}</rPr><t xml:space="preserve">{}</t></r>'
    lowered, raised = (f'<vertAlign {WORD} w:val="{way}script"/>' for way in ("sub", "super"))
    styles = f'<w:styles {WORD}><w:style w:styleId="Up"><w:rPr>{raised}</w:rPr></w:style></w:styles>'
    for way in (raised, f'<rStyle {WORD} w:val="Up"/>'):
        yield changed(
            files.docx("@"), "<t>@</t></r>", "</r>" + runs(run, "", way, lowered), {"word/styles.xml": styles}
        )
    yield changed(files.xlsx("@"), "<t>@</t>", runs(run, "", raised, lowered).replace("w:val", "val"))
    slide = runs('<a:r><a:rPr baseline="{}"/><a:t>{}</a:t></a:r>', 0, 30000, -25000)
    yield changed(files.pptx("@"), "<a:r><a:t>@</a:t></a:r>", slide)
    yield (r"{\rtf1\ansi " + runs(r"{{{}\fs20 {}}}", "", r"\super", r"\sub") + r"\par}").encode()
    style = '<style:style style:name="{0}" style:family="text">'
    style += '<style:text-properties style:text-position="{0} 58%"/></style:style>'
    spans = runs('<text:span text:style-name="{}">{}</text:span>', "none", "super", "sub")
    content = (
        f"<office:document-content {ODF}><office:automatic-styles>{style.format('super')}{style.format('sub')}"
        f"</office:automatic-styles><office:body><office:text><text:p>{spans}</text:p></office:text></office:body>"
        "</office:document-content>"
    )
    with zipfile.ZipFile(odt := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
        archive.writestr("content.xml", content)
    yield odt.getvalue()


@pytest.mark.parametrize("body", list(documents()), ids=["docx", "docx-style", "xlsx", "pptx", "rtf", "odt"])
def test_raised_and_lowered_numbers_stay_apart(body):
    assert read(body).text.startswith("10^12 101_2 1st H2O")


@pytest.mark.parametrize("start", ["A", "\U00020000"])
@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (RUNS, "10^12 101_2 1st H2O"),
        ([("10", 0), ("-3", 1), ("kg ", 0), ("1", 1), ("23 men", 0)], "10^-3kg 1 23 men"),
        ([("1", 0), ("2", 0), ("3", None), ("4", 0)], "1234"),
    ],
)
def test_a_pdf_keeps_them_apart_too(start, pieces, text):
    drawn = (
        f"/F {12 if shift == 0 else 8} Tf {2 * (shift or 0)} Ts <{piece.encode('utf-16-be').hex()}> Tj"
        for piece, shift in pieces
    )
    body = files.pdf(f"{start} ", more=" ".join(drawn)).replace(b"UniGB-UCS2-H", b"UniGB-UTF16-H")
    assert read(body).text.partition(" ")[2] == text


@pytest.mark.parametrize(
    ("type", "encoding"),
    [
        *(
            ("application/json", encoding)
            for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32", "utf-8-sig")
        ),
        ("application/ld+json; charset=ISO-8859-1", "utf-8"),
        ("application/json; charset=ISO-8859-1", "latin-1"),
    ],
)
def test_json_is_unicode_unless_its_bytes_are_not(type, encoding):
    assert read('{"name": "café"}'.encode(encoding), type).text == '{"name": "café"}'


def test_a_filled_form_keeps_its_values():
    fields = [
        "/FT/Tx/T(f1)/TU(Name:)/V<feff674e>",
        "/FT/Ch/T(Berth)/V(North)",
        "/FT/Btn/T(Insured)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>",
        "/FT/Btn/T(Pets)/V/Off/AS/Off/AP<</N<</Yes 4 0 R>>>>",
        "/FT/Ch/T(Flags)/Ff 2097152/Opt[[(de)(Germany)][(fr)(France)][(it)(Italy)]]/V[(de)(it)]",
        "/FT/Tx/T(Empty)",
        "/FT/Tx/T(Password)/Ff 8192/V(secret)",
        "/FT/Tx/T(Hidden)/F 2/V(7)",
    ]
    references = " ".join(f"{n + 7} 0 R" for n in range(len(fields)))
    widgets = "".join(f"{n} 0 obj\n<</Subtype/Widget/Rect[0 0 9 9]{f}>>\nendobj\n" for n, f in enumerate(fields, 7))
    body = files.pdf("Permit").decode().replace("/Catalog", f"/Catalog/AcroForm<</Fields[{references}]>>")
    body = body.replace("/Annots[", f"/Annots[{references}").replace("trailer", widgets + "trailer")
    assert read(body.encode()).text == "Permit\nName: 李\nBerth: North\nInsured: Yes\nFlags: Germany, Italy"


@pytest.mark.parametrize("type", ["application/json", "text/plain", "text/javascript", "text/css"])
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_quoted_meta_does_not_choose_the_encoding(type, encoding):
    text = '{"snippet": "<META charset=windows-1251>", "name": "这座大桥建于上世纪六十年代，是重要的通道"}'
    assert read(text.encode(encoding), type).text == text
