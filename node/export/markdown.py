"""A text corpus: one Markdown file for each page, with YAML front matter."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

from ringcrawl.node.export.corpus import why_left_out
from ringcrawl.node.export.details import Record, compared
from ringcrawl.node.export.names import file_name
from ringcrawl.node.export.record import fields, wording
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.target import Target

_DETAILS = ("language", "description", "keywords", "published", "canonical")
# What JSON leaves as it is, but YAML refuses or takes for a line's end.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_COPY = "  - "
_TIME_LINE = 3  # `fetched_at` follows "---", `url` and `title`


def check(options: Options, target: Target) -> None:
    target.check(folder=True)


def write(export: Export, target: Target) -> int:
    assert target.path
    options, update = export.options, export.options.selection.since is not None
    selection = options.selection.counting_as_changed(_orphans(export, target.path)) if update else options.selection
    options = replace(options, selection=selection, details=(*_DETAILS, *options.details, "markdown"))
    count, gone = 0, list[str]()
    with (
        target.folder(update=update, gone=gone) as draft,
        compared(replace(export, options=options)) as (records, duplicates),
    ):
        for record in records:
            url = record.found.page.key
            name = file_name(url, ".md")
            if reason := why_left_out(record, duplicates):
                export.left_out[reason] += 1
                if update and (target.path / name).exists():
                    gone.append(name)
                continue
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            with (draft / name).open("x", encoding="utf-8") as file:
                more = record.more(options) | {"duplicate_of": duplicates.varies(url)}
                file.writelines(_lines(record, more, duplicates.copies(url)))
            if _differs_only_in_time(draft / name, target.path / name):
                shutil.copyfile(target.path / name, draft / name)  # an equal file is not replaced
            count += 1
    return count


def _differs_only_in_time(new: Path, old: Path) -> bool:
    if not old.is_file():
        return False
    with suppress(PermissionError), new.open("rb") as ours, old.open("rb") as theirs:
        lines = enumerate(zip_longest(ours, theirs, fillvalue=b""))
        return all(a == b or (number == _TIME_LINE and b.startswith(b"fetched_at: ")) for number, (a, b) in lines)
    return False


def _lines(record: Record, more: dict[str, Any], copies: Iterable[str]) -> Iterator[str]:
    known, stored = fields(record.found), wording(record.found)
    text, own = more.pop("markdown") or stored.text or "", more.pop("fields", {})
    if more.get("json_ld"):
        more["json_ld"] = json.dumps(more["json_ld"], ensure_ascii=False)  # not all of JSON is YAML
    matter = {"url": known["url"], "title": stored.title or ""}
    matter |= {name: known[name] for name in ("fetched_at", "type", "error")}
    matter["post"] = known.get("post")
    text = text.strip("\n") + "\n"
    matter |= {"content_hash": f"sha256:{sha256(text.encode()).hexdigest()}", "score": known.get("score")} | more
    yield "---\n"
    shown = {name: value for name, value in matter.items() if value or value == 0 or name == "title"}
    yield from (f"{name}: {_quoted(value)}\n" for name, value in shown.items())
    if own:
        yield "fields:\n"
        yield from (f"  {_quoted(name)}: {_quoted(values)}\n" for name, values in own.items())
    for number, copy in enumerate(copies):
        yield ("" if number else "duplicates:\n") + f"{_COPY}{_quoted(copy)}\n"
    yield "---\n\n"
    yield text


def _quoted(value: object) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _orphans(export: Export, folder: Path) -> Iterator[str]:
    """The duplicates of the pages that have changed. They have no file, and may need one now."""
    for found in filter(export.options.selection.takes, export.pages.all(everything=False)):
        path = folder / file_name(found.page.key, ".md")
        with suppress(FileNotFoundError, ValueError), path.open(encoding="utf-8-sig") as file:
            file.readline()
            matter = takewhile(lambda line: line != "---\n", file)
            yield from (str(json.loads(line[len(_COPY) :])) for line in matter if line.startswith(_COPY))
