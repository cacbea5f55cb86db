"""A folder with a small copy of each image, and an index of them."""

import hashlib
import io
import re
import sys
from urllib.parse import unquote

import msgspec
from PIL import ImageOps

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.target import Target
from ringcrawl.node.parse.image import opened
from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.store.response import StoredResponse

SIDE = 256
INDEX = "index.jsonl"


def check(options: Options, target: Target) -> None:
    target.check(folder=True)


def write(export: Export, target: Target) -> int:
    written = skipped = 0
    # An export of what has changed adds to the folder, and so to its index.
    update = export.options.selection.since is not None
    with target.folder(update=update) as folder, (folder / INDEX).open("wb") as index:
        earlier = _entries(target) if update else {}
        for found in export.found(bodies=True):
            url, result, body = found.page.key, found.page.result, found.body
            if not (result and result.kind == "image" and body):
                continue
            if not (data := StoredResponse(body).decoded()):
                continue  # it was not downloaded
            try:
                picture, ending, (width, height) = thumbnail(data)
            except UnreadableError:
                skipped += 1
                continue
            name = f"{_stem(url)}.{ending}"
            (folder / name).write_bytes(picture)
            index.write(msgspec.json.encode({"url": url, "file": name, "width": width, "height": height}) + b"\n")
            earlier.pop(url, None)
            written += 1
        index.writelines(earlier.values())
    if skipped:
        noun = "image" if skipped == 1 else "images"
        print(f"Skipped {skipped:,} {noun}: corrupt, cut off, too large, or in a format such as SVG.", file=sys.stderr)
    return written


def thumbnail(data: bytes) -> tuple[bytes, str, tuple[int, int]]:
    """The file, its name's ending and its size. It is upright, and has none of the image's metadata but its colours."""
    with opened(data) as image:
        image.draft(None, (2 * SIDE, 2 * SIDE))
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
        # Converting 16 bits to 8 would clip nearly all to white.
        small = image.convert("I").point(lambda value: value / 256) if image.mode.startswith("I;16") else image
        small = small.convert("RGBA" if small.has_transparency_data else "RGB")
        small.thumbnail((SIDE, SIDE))
        small = ImageOps.exif_transpose(small)
        small.info.clear()
        form, ending = ("PNG", "png") if small.mode == "RGBA" else ("JPEG", "jpg")
        small.save(output := io.BytesIO(), form, quality=85, icc_profile=profile)
    return output.getvalue(), ending, small.size


def _stem(url: str) -> str:
    name = unquote(url.partition("?")[0].rpartition("/")[2]).rsplit(".", 1)[0]
    words = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40].rstrip("-") or "image"
    return f"{words}-{hashlib.sha256(url.encode()).hexdigest()[:20]}"


def _entries(target: Target) -> dict[str, bytes]:
    """The lines of the folder's present index, by URL."""
    assert target.path
    path = target.path / INDEX
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
        return {msgspec.json.decode(line)["url"]: line + b"\n" for line in lines if line.strip()}
    except (msgspec.DecodeError, KeyError, TypeError):
        raise RingcrawlError(f"{path} is no index of thumbnails; export without --since to make a new one") from None
