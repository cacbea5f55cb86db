import io
import json
from pathlib import Path

from PIL import Image

from ringcrawl.node.export.thumbnails import thumbnail
from tests.support import files
from tests.support.command import export, page_hits, run
from tests.support.web import Reply, Web, page

PHOTO = "/..%2F%E7%85%A7.png"


def test_types_sizes_and_thumbnails():
    song = files.mp3(60, "歌")
    served = {
        "/report": files.pdf("春天", "Report"),
        "/letter": files.docx("Dear"),
        "/song": song,
        PHOTO: files.image("PNG", (600, 300)),
        "/bomb.png": files.pixel_bomb(),
    }
    with Web() as web:
        (site,) = web.sites
        site["/"] = page(*served)
        site["*"] = lambda request: Reply(served.get(request.target, b""), type="application/octet-stream")
        crawl = ("crawl", site.url(), "--delay", 0, "--data", "data", "--no-sitemaps")
        run(*crawl, "--types", "pdf,audio", "--type-sizes", "audio=50k")
        first = export("--data", "data")
        run(*crawl, "--types", "document,media,image", "--type-sizes", "audio=1M")
        second, hits = export("--data", "data"), page_hits(web)
    report, letter, cut = (first[site.url(path)] for path in ("/report", "/letter", "/song"))
    assert (report["type"], report["title"], report["text"], report["file"]["pages"]) == ("pdf", "Report", "春天", 1)
    assert (letter["type"], letter["text"], "types" in letter["error"]) == ("word", None, True)
    assert ("50,000" in cut["error"], cut["file"]["bytes"], round(cut["file"]["duration"])) == (True, len(song), 60)
    assert cut["file"]["download_speed"] > 0
    assert (second[site.url("/letter")]["title"], second[site.url("/song")]["error"]) == ("Dear", None)
    assert [hits[site.url(path)] for path in ("/", "/report", "/letter", "/song")] == [1, 1, 2, 2]

    assert "Skipped 1 image" in run("export", "--data", "data", "--format", "thumbnails", "-o", "small").err
    run("export", "--data", "data", "--format", "thumbnails", "-o", "small", "--since", "2999-01-01")
    (entry,) = map(json.loads, Path("small/index.jsonl").read_text().splitlines())
    assert entry["url"] == site.url(PHOTO)
    assert {path.name for path in Path("small").glob("[!.]*")} == {"index.jsonl", entry["file"]}
    with Image.open(Path("small", entry["file"])) as small:
        assert small.size == (256, 128)


def shrunk(picture, form, **options):
    picture.save(output := io.BytesIO(), form, **options)
    return Image.open(io.BytesIO(thumbnail(output.getvalue())[0]))


def test_a_thumbnail_is_upright_and_has_no_exif():
    picture, exif = Image.new("RGB", (1024, 512)), Image.Exif()
    picture.paste("white", (0, 0, 512, 512))
    exif[0x112] = 6
    small = shrunk(picture, "JPEG", exif=exif)
    assert (small.size, small.getpixel((64, 10)), dict(small.getexif())) == ((128, 256), (255, 255, 255), {})


def test_a_thumbnail_keeps_transparency_and_tone():
    assert shrunk(Image.new("P", (9, 9)), "GIF", transparency=0).getpixel((0, 0))[3] == 0
    assert shrunk(Image.new("I;16", (9, 9), 32768), "PNG").getpixel((0, 0)) == (128, 128, 128)
    assert shrunk(Image.new("CMYK", (9, 9)), "JPEG").getpixel((0, 0)) == (255, 255, 255)
