"""Binary formats, known by their first bytes. Each pattern is strict enough that no ordinary text matches it."""

import re

PDF = "application/pdf"
FLASH = "application/x-shockwave-flash"
ZIP = "application/zip"
OLE = "application/x-ole-storage"  # the container of Office's old formats, and of its encrypted new ones
DOC, XLS, PPT = "application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
_OPEN = "application/vnd.oasis.opendocument."

# The first that matches wins.
_SIGNATURES = (
    (rb"(?:\xef\xbb\xbf)?\s{0,1000}+%PDF-\d", PDF),
    (rb"\{\\rtf", "application/rtf"),
    (rb"PK\x03\x04.{26}mimetypeapplication/vnd.oasis.opendocument.text", _OPEN + "text"),
    (rb"PK\x03\x04.{26}mimetypeapplication/vnd.oasis.opendocument.spreadsheet", _OPEN + "spreadsheet"),
    (rb"PK\x03\x04.{26}mimetypeapplication/vnd.oasis.opendocument.presentation", _OPEN + "presentation"),
    (rb"PK\x03\x04", ZIP),
    (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", OLE),
    (rb"\x89PNG\r\n\x1a\n", "image/png"),
    (rb"\xff\xd8\xff", "image/jpeg"),
    (rb"GIF8[79]a.{0,7}[\x00-\x08\x80-\xff]", "image/gif"),
    (rb"RIFF....WEBP", "image/webp"),
    (rb"BM.{12}[\x0c-\x7c]\0\0\0", "image/bmp"),
    (rb"II[*+]\0|MM\0[*+]", "image/tiff"),
    (rb"\0\0\0.ftypavi[fs]", "image/avif"),
    (rb"\0\0\0.ftyp(?:hei[cxms]|m[is]f1)", "image/heic"),
    (rb"\0\0\0\x0cjP  ", "image/jp2"),
    (rb"\0\0\0\x0cJXL ", "image/jxl"),
    (rb"\0\0\x01\0[^\0]\0", "image/x-icon"),
    (rb"8BPS\0\x01", "image/vnd.adobe.photoshop"),
    (rb"ID3[\x02-\x04]\0|\xff[\xe2\xe3\xf2\xf3\xfa-\xfd]", "audio/mpeg"),
    (rb"\xff[\xf0\xf1\xf8\xf9]", "audio/aac"),
    (rb"fLaC[\0\x80]", "audio/flac"),
    (rb"(?:RIFF|RF64)....WAVE", "audio/wav"),
    (rb"FORM....AIF[FC]", "audio/aiff"),
    (rb"MThd\0\0\0\x06", "audio/midi"),
    (rb"#!AMR(?:-WB)?\n", "audio/amr"),
    (rb"\0\0\0.ftypM4[ABP] ", "audio/mp4"),
    (rb"\0\0\0.ftyp|\0...(?:moov|mdat|wide)\0", "video/mp4"),
    (rb"OggS\0.{0,500}\x80theora", "video/ogg"),
    (rb"OggS\0", "audio/ogg"),
    (rb"\x1a\x45\xdf\xa3(?!.{0,4000}\x86.V_).{0,3000}\x86.A_", "audio/webm"),
    (rb"\x1a\x45\xdf\xa3", "video/webm"),
    (rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11.{0,4000}\xc0\xef\x19\xbc\x4d\x5b", "video/x-ms-wmv"),
    (rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11.{0,4000}\x40\x9e\x69\xf8\x4d\x5b", "audio/x-ms-wma"),
    (rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "video/x-ms-asf"),
    (rb"RIFF....AVI ", "video/x-msvideo"),
    (rb"FLV\x01", "video/x-flv"),
    (rb"\.RMF\0", "video/x-realmedia"),
    (rb"\0\0\x01[\xb3\xba]|G\x40[\0\x11].{185}G", "video/mpeg"),
    (rb"[FCZ]WS[\x01-\x40]...[\x00-\x08]", FLASH),
    (rb"wOF[F2](?:\0\x01\0\0|OTTO|true)|OTTO\0|ttcf\0|\0\x01\0\0\0[\x01-\x40]", "font/sfnt"),
    (rb"Rar!\x1a\x07|7z\xbc\xaf\x27\x1c|\xfd7zXZ\0|\x7fELF", "application/octet-stream"),
)
_ANY = re.compile(b"|".join(b"(%b)" % pattern for pattern, _ in _SIGNATURES), re.DOTALL)

_PARTS = {b"word": DOCX, b"xl": XLSX, b"ppt": PPTX}
_LISTED_PART = re.compile(
    rb"PK\x01\x02.{42}(word|xl|ppt)/(?:document|workbook|presentation)\d?\.(?:xml|bin)", re.DOTALL
)
_STORED_PART = re.compile(rb"PK\x03\x04.{26}(word|xl|ppt)/", re.DOTALL)
_PACKAGE_STARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"customXml/", b"word/", b"xl/", b"ppt/")
_CLASSES = {b"\x06\x09\x02\0": DOC, b"\x20\x08\x02\0": XLS, b"\x10\x08\x02\0": XLS, b"\x10\x8d\x81\x64": PPT}
_STREAMS = {"PowerPoint Document": PPT, "WordDocument": DOC, "Workbook": XLS}


def signature(body: bytes) -> str | None:
    match = _ANY.match(body)
    return _SIGNATURES[match.lastindex - 1][1] if match and match.lastindex else None


def office_type(container: str, body: bytes) -> str | None:
    """The Office type in a ZIP or OLE file; the container's own if it holds none; None if these bytes do not tell."""
    return _in_zip(body) if container == ZIP else _in_ole(body)


def _in_zip(body: bytes) -> str | None:
    end = body.rfind(b"PK\x05\x06", -66_000)
    size, offset = (int.from_bytes(body[at : at + 4], "little") for at in (end + 12, end + 16))
    # The offset tells the file's own directory from that of a ZIP file which is stored inside it.
    if end > 0 and (offset == 2**32 - 1 or 0 <= end - offset - size < 100):
        part = _LISTED_PART.search(body, offset if offset < end else 0)
        return _PARTS[part[1]] if part else ZIP
    if not body.startswith(_PACKAGE_STARTS, 30):
        return ZIP
    part = _STORED_PART.search(body)
    return _PARTS[part[1]] if part else None


def _in_ole(body: bytes) -> str | None:
    # The root's class comes first, because an embedded document brings its own streams.
    sector = 4096 if body[30:31] == b"\x0c" else 512
    root = sector * (1 + int.from_bytes(body[48:52], "little"))
    if found := _CLASSES.get(body[root + 80 : root + 84]):
        return found
    return next((found for name, found in _STREAMS.items() if f"{name}\0".encode("utf-16-le") in body), None)
