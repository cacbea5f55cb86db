"""Turns stored pages into the index's entries, here or in several processes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import msgspec

from ringcrawl.node.common.child import Child, connect, frame, receive
from ringcrawl.node.plugins.search import layout
from ringcrawl.node.plugins.search.layout import Analysed
from ringcrawl.node.plugins.search.reading import doc_of, read_content
from ringcrawl.protocol.records import Body, Page

_BATCH, _BYTES = 16, 2**20  # the most that a worker is given at once


class Job(msgspec.Struct, array_like=True):
    page: Page
    body: Body
    content: bytes | None  # in place of the body's
    anchors: list[str]
    importance: float
    version: int
    model: str  # if vectors are wanted


def analyse(job: Job) -> Analysed:
    doc = doc_of(job.page, job.body, read_content(job.content or job.body.content), job.anchors, job.importance)
    return layout.analyse(doc, job.model, job.version)


class Workers:
    """With a count of 0, the work is done in this thread."""

    def __init__(self, count: int) -> None:
        self._exits = ExitStack()
        self._idle = [self._start() for _ in range(count)]
        self._busy: list[tuple[Child, BinaryIO]] = []

    def close(self) -> None:
        self._exits.close()

    def map(self, jobs: Iterator[Job]) -> Iterator[Analysed]:
        if not self._idle:
            yield from map(analyse, jobs)
        for batch in _batches(jobs):
            done = [] if self._idle else self._collect()
            self._busy.append(worker := self._idle.pop())
            worker[0].tell(batch)
            yield from done
        while self._busy:
            yield from self._collect()

    def _start(self) -> tuple[Child, BinaryIO]:
        (answers, answering), (lifeline, held) = os.pipe(), os.pipe()
        self._exits.callback(os.close, held)
        file = self._exits.enter_context(open(answers, "rb"))  # noqa: SIM115
        try:
            child = Child(__name__, [answering, lifeline], descriptors=[answering, lifeline])
        finally:
            os.close(answering)
            os.close(lifeline)
        self._exits.callback(child.reap, 0)
        return child, file

    def _collect(self) -> list[Analysed]:
        self._idle.append(worker := self._busy.pop(0))
        if (done := next(receive(list[Analysed], worker[1]), None)) is None:
            raise OSError("a process that reads pages for it has died")
        return done


def _batches(jobs: Iterator[Job]) -> Iterator[list[Job]]:
    batch, size = list[Job](), 0
    for job in jobs:
        batch.append(job)
        if (size := size + job.body.size) >= _BYTES or len(batch) == _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


if __name__ == "__main__":
    with connect() as output:
        for given in receive(list[Job]):
            output.write(frame(list(map(analyse, given))))
            output.flush()
