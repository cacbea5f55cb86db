"""A stored response in each of the forms that are asked of it, from its headers to the text that readers see."""

import re
from typing import NamedTuple

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.kinds import LARGEST
from ringcrawl.node.common.packing import unpack
from ringcrawl.protocol.records import Body

_FOLD = re.compile(rb"\r?\n[ \t]+")
_CONTROLS = bytes(byte for byte in [*range(0x20), 0x7F] if byte not in b"\t\r\n")
_CONTROLS_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))


def header_fields(head: bytes) -> list[tuple[bytes, bytes]]:
    """The headers that follow a status line, in order, with names in lower case."""
    fields = head.partition(b"\n")[2]
    if b"\n " in fields or b"\n\t" in fields:
        fields = _FOLD.sub(b" ", fields)
    headers = []
    for line in fields.translate(_CONTROLS_TO_SPACES).splitlines():
        name, colon, value = line.partition(b":")
        if colon and (name := name.strip().lower()):
            headers.append((name, value.strip()))
    return headers


def joined_headers(head: bytes) -> dict[str, str]:
    """By names in lower case. The values of a repeated header are joined by commas."""
    values: dict[str, list[str]] = {}
    for name, value in header_fields(head):
        values.setdefault(name.decode("latin-1"), []).append(value.decode(errors="replace"))
    return {name: ", ".join(several) for name, several in values.items()}


class StoredResponse(NamedTuple):
    """Nothing is cached: each call unpacks the body anew. A `limit` is in bytes, and cuts off what lies beyond it."""

    body: Body
    content_type: str = ""  # the result's. This and the URL serve to tell the text's encoding.
    url: str = ""

    @property
    def headers(self) -> dict[str, str]:
        return joined_headers(self.body.head)

    @property
    def payload(self) -> bytes:
        """As the server sent it, so still compressed if `body.encoding` says so."""
        return unpack(self.body.data) if self.body.packed else self.body.data

    def decoded(self, limit: int = LARGEST) -> bytes:
        """The payload with its Content-Encoding undone, as far as that can be done."""
        return inflate(self.payload, self.body.encoding, limit)[0]

    def shown(self) -> tuple[str, str, bytes]:
        """What a parser is to read, as Content-Type, Content-Encoding and bytes: `Body.dom`, if there is one."""
        if self.body.dom:
            return "text/html; charset=utf-8", "", unpack(self.body.dom)
        return self.content_type, self.body.encoding, self.payload

    def text(self, limit: int = LARGEST) -> str:
        """What `shown` gives, as text. For a page that is its HTML. The limit does not apply to `Body.dom`."""
        from w3lib.encoding import html_to_unicode

        if self.body.dom:
            return unpack(self.body.dom).decode()
        return html_to_unicode(self.content_type, self.decoded(limit), url=self.url)[1].replace("\0", "")
