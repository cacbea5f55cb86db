"""The checks of the options that shape Markdown, main text and chunks."""

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.source import Options

_SMALLEST_CHUNK = 50


def check_content(options: Options, form: str) -> None:
    has_markdown = form in ("markdown", "chunks") or "markdown" in options.details
    if options.no_link_targets and not has_markdown:
        raise RingcrawlError("--no-link-targets applies to Markdown; add --with markdown")
    if options.chunk_size is not None and options.chunk_size < _SMALLEST_CHUNK:
        raise RingcrawlError(f"--chunk-size counts characters, and must be at least {_SMALLEST_CHUNK}")
    if options.content is None:
        return
    if not (has_markdown or {"main_text", "duplicate_of"}.intersection(options.details)):
        raise RingcrawlError("--content applies to Markdown and main text; add --with markdown or --with main_text")
    from ringcrawl.node.parse.derive.selectors import check

    try:
        check({}, each=options.content or " ")
    except RingcrawlError as error:
        raise RingcrawlError(str(error).replace("--each", "--content", 1).partition("; take their")[0]) from None
