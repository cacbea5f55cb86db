"""One node's index. One thread may write while any number ask."""

from pathlib import Path
from secrets import token_hex

import tantivy

from ringcrawl.node.plugins.search import layout
from ringcrawl.node.plugins.search.layout import Analysed
from ringcrawl.node.plugins.search.messages import CountTerms, RankPages, ShardReply, ShardRequest
from ringcrawl.node.plugins.search.pagefile import PageFile
from ringcrawl.node.plugins.search.snapshot import IndexSnapshot

SCHEMA = 3  # raised whenever an old index must be rebuilt
_HEAP = 48_000_000


class Index:
    """Answers are as of the last `commit`; or, if it is not writable, as of its opening or the last `reload`."""

    def __init__(self, folder: Path | str, writable: bool, model: str = "") -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._name, self._model, self.pages = token_hex(8), model, PageFile(folder, writable)
        self._index = tantivy.Index(layout.schema(), str(folder))
        self._index.config_reader("manual")
        self._writer = self._index.writer(_HEAP, 1) if writable else None
        self.reload()

    def put(self, page: Analysed) -> None:
        self._writing().delete_documents_by_term("url", page.url)
        self._writing().add_document(layout.document(page))
        self.pages.put(page)

    def drop(self, url: str) -> None:
        self._writing().delete_documents_by_term("url", url)
        self.pages.drop(url)

    def commit(self) -> None:
        self.pages.commit()
        self._writing().commit()
        self.reload()

    def reload(self) -> None:
        self._index.reload()
        self._snapshot = IndexSnapshot(self._name, self._index.schema, self._index.searcher(), self.pages, self._model)

    def close(self) -> None:
        """What was not committed is lost."""
        writer, self._writer = self._writer, None
        if writer:
            writer.wait_merging_threads()
        self.pages.close()

    def answer(self, request: ShardRequest) -> ShardReply:
        if isinstance(request, CountTerms):
            return self._snapshot.count(request)
        return self._snapshot.rank(request) if isinstance(request, RankPages) else self._snapshot.show(request)

    def _writing(self) -> tantivy.IndexWriter:
        assert self._writer, "the index is not open for writing"
        return self._writer
