"""The records that a format writes a row for."""

from collections.abc import Iterator

from ringcrawl.node.client.pages import Found
from ringcrawl.node.export.source import Export


def with_details(export: Export) -> Iterator[tuple[Found, dict[str, object]]]:
    """Each chosen record with its derived fields, and with the user's own under "fields"."""
    if not (export.options.details or export.options.selectors):
        return ((found, {}) for found in export.found())
    from ringcrawl.node.export.details import detailed  # imports the parsers

    return map(_with_plain_urls, detailed(export))


def _with_plain_urls(record: tuple[Found, dict[str, object]]) -> tuple[Found, dict[str, object]]:
    """Duplicates are told by their keys, of which a POST's has more than its URL."""
    found, more = record
    if isinstance(key := more.get("duplicate_of"), str):
        more["duplicate_of"] = key.partition("#")[0]
    return found, more
