"""From a script's file to its functions. Code is only ever read from this machine's own disk."""

import hashlib
import inspect
import os
import re
import symtable
import sys
import traceback
from collections.abc import Callable
from functools import cache
from importlib.util import decode_source
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import msgspec

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.node.plugins.script.modules import imported, serve

_LARGEST = 2**20
_MODULE = "ringcrawl_script"
_USER = re.compile(r"(?<=://)[^\s/]*@")
_QUERY = re.compile(r"(https?://[^\s?'\"]*)\?[^\s'\"]*")


class Source(NamedTuple):
    """A node reads the files once, and hands this to its workers, so an edit cannot change a running crawl."""

    path: str
    digest: str  # of the modules too
    packed: bytes  # it goes along with every page, and only a worker's first needs it

    @classmethod
    def of(cls, path: str, texts: dict[str, str]) -> "Source":
        digest = hashlib.sha256("\0".join(text.rstrip() for text in texts.values()).encode()).hexdigest()[:12]
        return cls(path, digest, pack(msgspec.msgpack.encode(texts)))

    def texts(self) -> dict[str, str]:
        """The script's, and that of each file beside it that it imports, by their names in its folder."""
        return msgspec.msgpack.decode(unpack(self.packed), type=dict[str, str])

    @property
    def text(self) -> str:
        return self.texts()[os.path.basename(self.path)]

    def __hash__(self) -> int:
        return hash(self.digest)


class Script(NamedTuple):
    source: Source
    parse: Callable[[Any], Any] | None
    wanted: Callable[[str], object] | None
    login: Callable[[Any], object] | None


def read(path: str) -> Source:
    """Raises RingcrawlError unless the file and its modules hold valid Python. None of it is run."""
    if _MODULE in sys.modules and not hasattr(sys.modules[_MODULE], "__loaded__"):
        raise RingcrawlError('a script may start a crawl only under `if __name__ == "__main__":`')
    folder, name = os.path.split(whole := os.path.abspath(path))
    texts, names = {name: _text(path)}, [name]
    for each in names:
        _compile(texts[each], os.path.join(folder, each))
        for found in sorted({*imported(texts[each], each, folder)} - texts.keys()):
            texts[found] = _text(os.path.join(folder, found))
            names.append(found)
    return Source.of(whole, texts)


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            if len(data := file.read(_LARGEST + 1)) > _LARGEST:
                raise RingcrawlError(f"the script {path} is larger than 1 MiB; move its data to another file")
        return decode_source(data)  # which drops a BOM and evens out line ends, so they do not alter the digest
    except OSError as error:
        raise RingcrawlError(f"cannot read the script {path}: {error.strerror}") from None
    except (SyntaxError, ValueError):
        raise RingcrawlError(f"the script {path} is not UTF-8 text; save it as that") from None


def has_parse(path: str) -> bool:
    """Whether its top level has that name. None of it is run."""
    return "parse" in symtable.symtable(read(path).text, path, "exec").get_identifiers()


@cache
def script_at(path: str) -> Script:
    """The node's script, as it was when the node started."""
    return load(read(path))


@cache
def load(source: Source) -> Script:
    """Runs the script's top level. Modules beside it can be imported."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = source.path
    serve(os.path.dirname(source.path), source.texts())
    try:
        exec(_compile(source.text, source.path), vars(module))
    except (Exception, SystemExit) as error:
        raise RingcrawlError(f"the script cannot be loaded: {describe(error, source)}") from None
    finally:
        vars(module)["__loaded__"] = True
    functions = {name: getattr(module, name, None) for name in Script._fields[1:]}
    for name, function in functions.items():
        if function is not None and not _takes_one(function):
            raise RingcrawlError(f"in {source.path}, {name} must be a plain function of one argument, and not async")
    if not any(functions.values()):
        raise RingcrawlError(f"{source.path} defines none of parse(page), wanted(url) and login(client)")
    return Script(source, **functions)


def describe(error: BaseException, source: Source) -> str:
    """One line, with the place in the user's code. It may be stored, so URLs lose their passwords and queries."""
    folder, name = os.path.split(source.path)
    names, place = {os.path.join(folder, each): each for each in source.texts()}, name
    for frame, line in traceback.walk_tb(error.__traceback__):
        if file := names.get(frame.f_code.co_filename):
            place = f"{file}, line {line}"
    kind = "" if isinstance(error, RingcrawlError) else f"{type(error).__name__}: "
    message = _QUERY.sub(r"\1?...", " ".join(_USER.sub("", str(error)[:5000])[:500].split()))
    return "".join(c if c.isprintable() else "?" for c in f"{place}: {kind}{message}").removesuffix(": ")


def _compile(text: str, path: str) -> CodeType:
    try:
        return compile(text, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        cause = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else error
        raise RingcrawlError(f"the script cannot be loaded: {path}, {cause}") from None


def _takes_one(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return not (inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function))
