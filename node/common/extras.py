"""Optional features, whose packages may not be installed."""

from importlib.util import find_spec

from ringcrawl.node.common.errors import RingcrawlError

_MODULES = {
    "documents": ("anydoc", "olefile", "pypdfium2", "python_calamine"),
    "languages": ("gcld3",),
    "media": ("PIL", "pymediainfo"),
    "text": ("gcld3", "html_to_markdown", "markdown_it", "rensa", "trafilatura"),
    "tables": ("pyarrow",),
    "search": ("gcld3", "numpy", "opencc", "rapidfuzz", "rensa", "rjieba", "tantivy"),
    "semantic": ("huggingface_hub", "onnxruntime", "tokenizers"),
    "web": ("starlette", "uvicorn"),
    "render": ("playwright",),
}


class MissingExtraError(RingcrawlError):
    pass


def install(extra: str) -> str:
    """The command, as it is typed in a clone."""
    return f'pip install ".[{extra}]"'


def installed(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require(extra: str, purpose: str) -> None:
    """`purpose` starts the message, as in "reading a PDF"."""
    if not installed(extra):
        raise MissingExtraError(f"{purpose} needs ringcrawl's extra '{extra}': in a clone, run {install(extra)}")
