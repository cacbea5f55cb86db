"""Audio and video, through MediaInfo."""

import io
import json
import re
from contextlib import suppress
from typing import Any

from pymediainfo import MediaInfo

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.prose import field
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.signatures import signature

Track = dict[str, Any]

_TAGS = {
    "Title": "title",
    "Director": "artist",  # what MediaInfo calls the artist of a WAV or AVI file
    "ARTIST": "artist",
    "Performer": "artist",
    "ALBUM": "album",
    "Album": "album",
    "Album_Performer": "album_artist",
    "Composer": "composer",
    "Genre": "genre",
    "Recorded_Date": "date",
    "Track_Position": "track",
    "Comment": "comment",
    "Description": "description",
    "Copyright": "copyright",
}
_FORMATS = {"MPEG-4": "mp4", "Wave": "wav", "Flash Video": "flv", "Windows Media": "asf", "ADTS": "aac"}
_TIMED_AT_THE_END = ("Ogg", "MPEG-PS", "MPEG-TS", "MPEG Video", "ADTS")
_NUMBER = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?")


class _Start(io.BytesIO):
    """The start of a file, with the whole file's size: from that, MediaInfo works out how long a stream runs."""

    def __init__(self, body: bytes, size: int) -> None:
        super().__init__(body)
        self._size = size

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return super().seek(self._size if whence == io.SEEK_END else min(offset, self._size))


def tracks_of(body: bytes, size: int = 0) -> list[Track]:
    """The first track is about the file as a whole."""
    speed = 1 if signature(body) == "audio/aac" else 0.5  # bare AAC has no duration until all its frames are counted
    report = MediaInfo.parse(_Start(body, size or len(body)), output="JSON", full=False, parse_speed=speed)
    try:
        return list(json.loads(report, strict=False)["media"]["track"])
    except (ValueError, TypeError, KeyError):
        return []


def pixel_size(tracks: list[Track], kind: str) -> dict[str, int]:
    sizes = [(_number(track, "Width"), _number(track, "Height")) for track in tracks if track["@type"] == kind]
    width, height = max(sizes, default=(0, 0))
    return {"width": int(width), "height": int(height)} if width and height else {}


def read(page: Reading, body: bytes) -> None:
    tracks = tracks_of(body, page.file.get("bytes", 0))
    general = tracks[0] if tracks else {}
    if form := general.get("Format"):
        layer = next((track.get("Format_Profile", "") for track in tracks[1:]), "")[-1:] or "3"
        page.file["format"] = "mp" + layer if form == "MPEG Audio" else _FORMATS.get(form) or field(form).lower()
    if duration := _duration(page, tracks, len(body)):
        page.file["duration"] = round(duration, 3)
    page.file |= pixel_size(tracks, "Video")
    written = general.get("extra", {}) | general
    if tags := {name: tag for key, name in _TAGS.items() if (tag := _tag(str(written.get(key) or "")))}:
        page.file["tags"] = tags
        page.title = tags.get("title")
    if not any(track["@type"] in ("Audio", "Video") for track in tracks):
        raise UnreadableError("the recording is corrupt, or in a format that cannot be read")
    if any(track.get("Encryption") for track in tracks):
        raise UnreadableError("the recording is encrypted")
    if general.get("extra", {}).get("IsTruncated") == "Yes":
        raise UnreadableError("the recording is cut off")


def _duration(page: Reading, tracks: list[Track], received: int) -> float:
    """Of the whole recording, or 0: never that of the part which was downloaded."""
    duration = max((_number(track, "Duration") for track in tracks), default=0)
    if not (page.failure and duration):
        return duration
    if tracks[0].get("Format") == "MPEG Audio":
        rate = max(_number(track, "BitRate") for track in tracks) / 8
        if duration * rate <= 1.05 * received:  # no header gave the length
            missing: int = page.file.get("bytes", 0) - received
            return duration + missing / rate if missing > 0 and rate else 0
    return 0 if tracks[0].get("Format") in _TIMED_AT_THE_END else duration


def _tag(text: str) -> str:
    with suppress(UnicodeError):  # WAV, AVI and AIFF name no encoding; MediaInfo takes Latin-1, and most write UTF-8
        text = text.encode("latin-1").decode()
    return field(text)


def _number(track: Track, key: str) -> float:
    match = _NUMBER.fullmatch(str(track.get(key)))
    return float(match[0]) if match else 0
