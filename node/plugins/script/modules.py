"""The modules beside a script that it imports, which count as part of it."""

import ast
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType


def imported(text: str, name: str, folder: str) -> Iterator[str]:
    """The files in the folder that the import statements of one of them name. Names are relative to the folder."""
    package = name.split("/")[:-1]
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            modules = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            modules = [[*base, alias.name] for alias in node.names]
        else:
            continue
        if not getattr(node, "level", 0):  # the folder comes last on the path
            modules = [parts for parts in modules if parts[0] not in sys.stdlib_module_names]
        stems = ("/".join(parts[: end + 1]) for parts in modules for end in range(len(parts)))
        files = (stem + ending for stem in stems for ending in ("/__init__.py", ".py"))
        yield from (file for file in files if os.path.isfile(os.path.join(folder, file)))


def serve(folder: str, texts: Mapping[str, str]) -> None:
    """Has the folder's modules imported from these texts, whatever is in their files by then."""
    if folder not in sys.path:
        sys.path.append(folder)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder(folder, texts))


class _Finder:
    def __init__(self, folder: str, texts: Mapping[str, str]) -> None:
        self._texts = {os.path.join(folder, name): text for name, text in texts.items()}

    def find_spec(self, name: str, path: Sequence[str] | None, _: ModuleType | None = None, /) -> ModuleSpec | None:
        if (spec := PathFinder.find_spec(name, path)) is None or spec.origin not in self._texts:
            return None
        spec.loader = _Loader(name, spec.origin, self._texts[spec.origin])
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, text: str) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)
