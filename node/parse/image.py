"""An image's format and size, through Pillow."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.recording import pixel_size, tracks_of
from ringcrawl.node.parse.signatures import signature

MOST_PIXELS = 128_000_000
# Not all that Pillow knows: it would hand PostScript to another program.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP", "ICO", "TIFF", "JPEG2000", "PSD", "PPM")
_UNDECODED = ("image/heic", "image/jxl")


@contextmanager
def opened(body: bytes) -> Iterator[Image.Image]:
    """Whatever goes wrong with the image, also while it is in use, is an UnreadableError."""
    Image.init()
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS // 2  # Pillow refuses at twice its limit
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(body), formats=[name for name in _FORMATS if name in Image.OPEN]) as image,
        ):
            yield image
    except Image.DecompressionBombError:
        raise UnreadableError(f"the image has more than {MOST_PIXELS:,} pixels") from None
    except Exception:  # decoders raise all sorts
        raise UnreadableError("the image is corrupt, or in a format that cannot be read") from None


def read(page: Reading, body: bytes) -> None:
    try:
        with opened(body) as image:
            form = "jpeg" if image.format == "MPO" else str(image.format).lower()
            page.file |= {"format": form, "width": image.width, "height": image.height}
            if not page.failure:
                _check(image)
    except UnreadableError:
        signed = signature(body) or ""
        if signed and "width" not in page.file:
            page.file["format"] = signed.removeprefix("image/").replace("x-icon", "ico")
            # Pillow opens no bomb, no HEIC, and no WebP or AVIF file that is cut off.
            page.file |= _webp_size(body) if signed == "image/webp" else pixel_size(tracks_of(body), "Image")
        if signed not in _UNDECODED:
            raise


def _webp_size(body: bytes) -> dict[str, int]:
    chunk, bits = body[12:16] if len(body) >= 30 else b"", int.from_bytes(body[20:30], "little")
    if chunk == b"VP8X":
        return {"width": (bits >> 32 & 0xFFFFFF) + 1, "height": (bits >> 56) + 1}
    if chunk == b"VP8L":
        return {"width": (bits >> 8 & 0x3FFF) + 1, "height": (bits >> 22 & 0x3FFF) + 1}
    return {"width": bits >> 48 & 0x3FFF, "height": bits >> 64 & 0x3FFF} if chunk == b"VP8 " else {}


def _check(image: Image.Image) -> None:
    """Find damage as cheaply as the format allows."""
    if image.format == "PNG":
        image.verify()
    else:
        image.draft(None, (1, 1))
        image.load()
