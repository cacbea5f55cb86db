"""Small files of each kind, made from nothing."""

import io
import random
import struct
import wave
import zipfile
import zlib

from PIL import Image

OOXML = "http://schemas.openxmlformats.org"
RELATION = f"{OOXML}/officeDocument/2006/relationships"


def pdf(text, title="", link="", trailer="", more=""):
    """One page, in a Chinese font that readers know without its being embedded. `more` draws more text."""
    stream = f"BT /F 12 Tf 20 100 Td <{text.encode('utf-16-be').hex()}> Tj {more} ET"
    font = "/Type/Font/BaseFont/STSong-Light"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>"
        f"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>]>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        f"<<{font}/Subtype/Type0/Encoding/UniGB-UCS2-H/DescendantFonts[<<{font}/Subtype/CIDFontType0"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>",
        f"<</Title<feff{title.encode('utf-16-be').hex()}>>>",
    ]
    numbered = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{numbered}trailer<</Root 1 0 R/Info 6 0 R{trailer}>>\n%%EOF".encode()


def zipped(parts):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def _relation(kind, target):
    entry = f'<Relationship Id="r1" Type="{RELATION}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{entry}</Relationships>'


def _package(title, parts):
    common = {
        "[Content_Types].xml": f'<Types xmlns="{OOXML}/package/2006/content-types"/>',
        "_rels/.rels": _relation("officeDocument", next(iter(parts))),
        "docProps/core.xml": f'<p xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{title}</dc:title></p>',
    }
    return zipped(common | parts)


def docx(text, title=""):
    paragraph = f"<p><r><rPr><b/></rPr><t>{text}</t></r></p>"
    cells = "".join(f"<tc><p><r><t>{cell}</t></r></p></tc>" for cell in "ab")
    body = f"<body>{paragraph}<tbl><tr>{cells}</tr></tbl></body>"
    return _package(
        title, {"word/document.xml": f'<document xmlns="{OOXML}/wordprocessingml/2006/main">{body}</document>'}
    )


def xlsx(text, title=""):
    names = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    row = f'<row r="1"><c r="A1" t="inlineStr"><is><t>{text}</t></is></c><c r="B1"><v>42</v></c></row>'
    parts = {
        "xl/workbook.xml": f'<workbook {names}><sheets><sheet name="S" sheetId="1" r:id="r1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relation("worksheet", "sheet.xml"),
        "xl/sheet.xml": f"<worksheet {names}><sheetData>{row}</sheetData></worksheet>",
    }
    return _package(title, parts)


def pptx(text, title=""):
    names = f'xmlns="{OOXML}/presentationml/2006/main" xmlns:a="{OOXML}/drawingml/2006/main" xmlns:r="{RELATION}"'
    shape = f"<sp><txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody></sp>"
    parts = {
        "ppt/presentation.xml": f'<presentation {names}><sldIdLst><sldId r:id="r1"/></sldIdLst></presentation>',
        "ppt/_rels/presentation.xml.rels": _relation("slide", "slide.xml"),
        "ppt/slide.xml": f"<sld {names}><cSld><spTree>{shape}</spTree></cSld></sld>",
    }
    return _package(title, parts)


def ole(streams):
    """A compound file. Each stream is padded to 4,096 bytes, the least that is stored in whole sectors."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, right, child, start, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", name, len(name), kind, 1, none, right, child, start, size)

    table, entries = [0xFFFFFFFD, end], entry("Root Entry", 5, none, 1, end, 0)
    for number, name in enumerate(streams, 1):
        entries += entry(name, 2, number + 1 if number < len(streams) else none, none, len(table), 4096)
        table += [*range(len(table) + 1, len(table) + 8), end]
    head = struct.pack("<16x5H10x9I", 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end, 0, end, 0, 0)
    head = (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + head).ljust(512, b"\xff")
    sectors = struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + entries.ljust(512, b"\0")
    return head + sectors + b"".join(content.ljust(4096, b"\0") for content in streams.values())


def xls(text, title):
    def record(kind, content=b""):
        return struct.pack("<HH", kind, len(content)) + content

    def begin(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    book = begin(5) + record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"S") + record(10)
    sheet = begin(16) + record(0x204, struct.pack("<6xHB", len(text), 1) + text.encode("utf-16-le")) + record(10)
    name = title.encode("gbk") + b"\0"
    values = struct.pack("<10I", 40 + len(name), 2, 1, 24, 2, 32, 2, 936, 30, len(name)) + name
    summary = struct.pack("<H22xI16xI", 0xFFFE, 1, 48) + values
    return ole({"Workbook": book + sheet, "\x05SummaryInformation": summary})


def image(form, size=(120, 80), mode="RGB", **options):
    noise = Image.frombytes("RGB", size, random.Random(1).randbytes(3 * size[0] * size[1]))
    noise.convert(mode).save(output := io.BytesIO(), form, **options)
    return output.getvalue()


def pixel_bomb():
    header = b"IHDR" + struct.pack(">II5B", 50_000, 50_000, 8, 2, 0, 0, 0)
    small = image("PNG")
    return small[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:]


def wav(seconds):
    with wave.open(output := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000 * seconds))
    return output.getvalue()


def mp3(seconds, title):
    """Silence at 128 kbit/s and 48 kHz, with no header that gives its length."""
    text = b"\1" + title.encode("utf-16")
    tag = b"TIT2" + struct.pack(">IH", len(text), 0) + text
    return b"ID3\3\0\0" + len(tag).to_bytes(4) + tag + b"\xff\xfb\x94\0".ljust(384, b"\0") * (seconds * 125 // 3)


def swf(title):
    """550 by 400 pixels, and 60 frames at 24 a second."""
    about = f'<rdf:RDF xmlns:rdf="r" xmlns:dc="d"><dc:title>{title}</dc:title></rdf:RDF>\0'.encode()
    movie = bytes.fromhex("7800055f00000fa000 0018 3c00") + struct.pack("<HI", 77 << 6 | 63, len(about)) + about
    return b"CWS\x09" + struct.pack("<I", 8 + len(movie)) + zlib.compress(movie)
