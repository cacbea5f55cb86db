"""Seeds as people give them: typed, listed in a file, or saved from a spreadsheet."""

import codecs
import io
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import BinaryIO, NamedTuple

from w3lib.encoding import html_to_unicode

from ringcrawl.node.common import urls
from ringcrawl.node.common.addresses import seed_may_allow
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.tasks import is_template, template_key, template_of
from ringcrawl.node.common.templates import Template
from ringcrawl.node.config.seed_files import unquoted, url_cells
from ringcrawl.protocol.records import MAX_URL

_BLOCK = 1 << 20
_NAMED = 100  # bad lines of one file
_PARTS = re.compile(r"(?:(https?):[/\\]*|([a-z][a-z0-9+-]*):(?=[/\\]|[^\d@][^@]*$)|//)?([^/\\?#]*)", re.IGNORECASE)
_AUTHORITY = re.compile(r"(\[[^\]]+\]|[\w.\-\x80-\U0010ffff]+)(?::(\d+))?")
_IPV4 = re.compile(r"[\d.]+")
_FILE_NAME = re.compile(r"\.(?:txt|csv|tsv|xlsx?|ods|jsonl?|toml|xml|html?|php|pdf|jpe?g|png|lst|url)$", re.IGNORECASE)
_SECOND_URL = re.compile(r"\shttps?://", re.IGNORECASE)
_PASSWORD = re.compile(r"((?:\w+://)?+[^:]*:).*@", re.DOTALL)
_BRACES = re.compile(r'\{[^{}"]*\}')
_COMMA = "\uffff"  # stands for a comma within braces while a file is split into cells


class Seed(NamedTuple):
    url: str  # or, for a template, the key of its task
    guessed: bool  # No scheme was given, so http is worth a try if https fails.


def parse_seed(text: str) -> Seed:
    """The seed that a command-line argument or a setting names."""
    if "://" not in text and os.path.isfile(text):
        raise RingcrawlError(f"{text!r} is a file, not a URL; to read seeds from it, use -i {text}")
    return parse_text(text)


def parse_text(text: str) -> Seed:
    """A URL or a template, wherever it stood."""
    text = unquoted(text.strip())
    if "{" not in text:
        return _parse(text)
    if len(text) > MAX_URL:
        raise _refusal(text, f"has more than {MAX_URL} characters")
    try:
        template = Template.read(text)
    except RingcrawlError as error:
        raise _refusal(text, str(error)) from None
    if not template.placeholders:
        return _parse(text)
    longest = max(map(_parse, template.samples()), key=lambda seed: len(seed.url))
    if len(task_seed(longest, template, template.size).url) > MAX_URL:
        raise _refusal(text, "is too long for a template; split it, or list its URLs in a file")
    return task_seed(_parse(template.at(0)), template, 0)


def task_seed(member: Seed, template: Template, start: int) -> Seed:
    return Seed(template_key(member.url, template, start), member.guessed)


def members(template: Template, indices: Iterable[int]) -> Iterator[Seed]:
    """The template's URLs at these indices. Each value was checked alone, so a rare invalid combination is skipped."""
    for index in indices:
        with suppress(RingcrawlError):
            if len((seed := _parse(template.at(index))).url) <= MAX_URL:
                yield seed


def spelt_out(seed: Seed) -> Iterator[Seed]:
    """The seed itself, or a template's members."""
    if not is_template(seed.url):
        return iter([seed])
    template = template_of(seed.url)[0]
    return members(template, range(template.size))


def is_normal(url: str) -> bool:
    """Whether `parse_text` could have given this."""
    try:
        again = parse_text(template_of(url)[0].text).url if is_template(url) else urls.normalise(url)
    except (RingcrawlError, ValueError):
        return False
    return again == url and len(url) <= MAX_URL


def read_seeds(path: str) -> Iterator[Seed]:
    """The seeds in a list or table, in order and in flat memory. The path "-" is standard input.

    Bad lines are reported together, at the end.
    """
    name = "standard input" if path == "-" else path
    found = False
    problems: list[str] = []
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            for number, cell in url_cells(map(_shielded, _lines(stream)), name, _is_seed):
                if isinstance(seed := _seed_in(cell) if isinstance(cell, str) else cell, Seed):
                    found = True
                    yield seed
                elif len(problems) < _NAMED:
                    problems.append(f"line {number}: {seed}")
                else:
                    raise RingcrawlError(f"line {number} is bad too; the rest was not read")
    except OSError as error:
        raise RingcrawlError(f"cannot read {name}: {error.strerror}") from None
    except RingcrawlError as error:
        problems.append(str(error))
    if problems:
        raise RingcrawlError("\n".join(f"{name}: {problem}" for problem in problems))
    if not found:
        raise RingcrawlError(f"{name} holds no seeds; give one URL a line, or a table with a column of URLs")


def _lines(stream: BinaryIO) -> Iterator[str]:
    """Lines that end in LF, in the encoding of the first block's whole lines."""
    head = stream.read(_BLOCK)
    encoding, sample = html_to_unicode(None, head if len(head) < _BLOCK else head[: max(map(head.rfind, b"\r\n")) + 1])
    if "\0" in sample or sample.startswith(("PK\3\4", "%PDF-", "{\\rtf")):
        raise RingcrawlError("this is not plain text; unpack it, or save it as CSV (UTF-8) if it is a spreadsheet")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
    rest = ""
    for block in itertools.chain([head], iter(lambda: stream.read(_BLOCK), b""), [b""]):
        *lines, rest = (rest + decoder.decode(block, final=not block).replace("\ufeff", "")).split("\n")
        for line in lines:
            yield line + "\n"
        if len(rest) > _BLOCK:
            raise RingcrawlError("a line has over a million characters; give one URL a line")
    yield rest + "\n"


def _shielded(line: str) -> str:
    return _BRACES.sub(lambda match: match[0].replace(",", _COMMA), line) if "{" in line else line


def _seed_in(cell: str) -> Seed | RingcrawlError:
    try:
        return parse_text(cell.replace(_COMMA, ","))
    except RingcrawlError as error:
        return error


def _is_seed(text: str) -> bool:
    # A malformed template is still in the column of URLs, and is reported when it is read.
    template = "{" in text and unquoted(text.strip()).lower().startswith(("http://", "https://"))
    return template or isinstance(_seed_in(text), Seed)


def _parse(text: str) -> Seed:
    text = text.strip()
    if not text.isascii():
        text = text.strip("\u200b\u200e\u200f\ufeff")
        if "\ufffd" in text:
            raise _refusal(text, "holds a character that could not be read; save the file as UTF-8")
    parts = _PARTS.match(text)
    assert parts
    scheme, other, authority = parts.groups()
    if other:
        raise _refusal(text, f"has the scheme {other}; only http and https can be crawled")
    if "@" in authority:
        if scheme or ":" in authority.removeprefix("mailto:").partition("@")[0]:
            raise _refusal(
                text, "holds a user name or password, which cannot be used; leave it out, and log in with --auth"
            )
        raise _refusal(text, "is an e-mail address, not a URL")
    if " " in text and _SECOND_URL.search(text):
        raise _refusal(text, "is more than a URL; give each URL alone")
    seed = None
    if not scheme:
        seed = _guess(text.removeprefix("//"), authority)
    elif _AUTHORITY.fullmatch(authority) and (url := urls.normalise(text)):
        seed = Seed(url, False)
    if seed is None:
        raise _refusal(text, "is not a URL such as https://example.com/docs/ or example.com")
    return seed


def _guess(text: str, authority: str) -> Seed | None:
    """The seed for text without a scheme, if that starts with something like a host."""
    match = _AUTHORITY.fullmatch(authority)
    url = urls.normalise("https://" + text)
    if not match or not url:
        return None
    written, port = match.groups()
    host = urls.hostname(url)
    if _IPV4.fullmatch(host) and host != written:
        return None  # To a URL parser, 12.5 is the address 12.0.0.5.
    if port == "443":
        return Seed(url, False)
    if port == "80" or seed_may_allow(host):
        return Seed(urls.normalise("http://" + text) or url, False)
    if _FILE_NAME.search(host):
        raise _refusal(text, "looks like the name of a file, not a URL; a file of seeds is given with -i")
    labels = host.removesuffix(".").split(".")
    named = len(labels) > 1 and all(labels) and (len(labels[-1]) > 1 or labels[-1].isdigit())
    return Seed(url, True) if named or port or written.startswith("[") else None


def _refusal(text: str, reason: str) -> RingcrawlError:
    if secret := _PASSWORD.match(text):
        text = f"{secret[1]}***@{text[secret.end() :]}"
    return RingcrawlError(f"{text[:200]!r} {reason}")
