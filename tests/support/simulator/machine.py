"""One virtual machine: what `ringcrawl.node.runtime.peer` does with sockets and a clock, done with events."""

from ringcrawl.node.engine.core import STEP, Core
from ringcrawl.node.engine.service import Service
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.ring.quorum import Standing
from ringcrawl.ring.view import Member, MemberState

from .web import Request


class Machine:
    def __init__(self, world, name, zone, weight):
        self.world, self.name, self.zone, self.weight = world, name, zone, weight
        self.address, self.core = name, None
        self.frozen = None  # while frozen, what has arrived meanwhile
        self.halt = self.outage = None  # what is wrong with its disk, and with its resolver
        self.wipe()

    def wipe(self):
        self.db, self.store_id = connect(None), f"{self.world.rng.getrandbits(32):x}"

    def start(self):
        world = self.world
        me = Member(self.name, 0, MemberState.UP, self.store_id, self.address, self.zone, self.weight)
        self.core = Core(Store(self.db), me, world.listed, world.cluster, world.now)
        self.core.membership.contacts.update(world.machines)
        self.core.propose(world.settings)
        self.service = Service(self.core, lambda: None)
        self._open = {}  # each job's request, or None until that has left
        self._alarm = None
        self._turn()

    def crash(self):
        self._end_requests()
        self.db.rollback()
        self.core = self.frozen = None

    def terminate(self):
        """As on SIGTERM, except that nothing is given time to finish."""
        self._abort(self._open)
        self.core.membership.depart(MemberState.STOPPED, self.world.now)
        self._step()
        self.core.commit(self.world.now)
        self.crash()

    def freeze(self):
        self.frozen = []
        # A frozen process cannot close its connections; what the server goes on doing is not held against it.
        self._end_requests()

    def _end_requests(self):
        for request in filter(None, self._open.values()):
            request.end = min(request.end, self.world.now)

    def thaw(self):
        """As in an event loop, all that became ready meanwhile runs before the node's next turn."""
        backlog, self.frozen = self.frozen or [], None
        for _, action, *arguments in backlog:
            action(*arguments)
        self.handle(self.core, lambda: None)

    def handle(self, core, action, *arguments):
        """An event for the process that `core` stands for, which may have ended since."""
        if core is None or core is not self.core:
            return
        if self.frozen is not None:
            self.frozen.append((core, action, *arguments))
            return
        action(*arguments)
        self._turn()

    def receive(self, message):
        self.handle(self.core, lambda: self.core.receive(message, self.world.now))

    def ask(self, request, respond):
        self.handle(self.core, lambda: self.service.handle(request, respond, self.world.now))

    def _step(self):
        for address, message in self.core.step(self.world.now):
            self.world.send(self.address, address, message)
        self.service.poll(self.world.now)

    def _turn(self):
        core, world, now = self.core, self.world, self.world.now
        core.halt, core.outage = self.halt, self.outage
        if now >= core.due:
            self._step()
            if core.membership.state == MemberState.REMOVED:
                world.note(f"{self.name} has left")
                self.crash()
                del world.machines[self.name]
                return
        self._abort(core.called_off(now))
        alone = core.membership.standing(now) == Standing.ALONE
        world.split |= alone
        if core.membership.stage and len(core.membership.view.up) < world.cluster.replicas:
            world.spare = 0
        while job := core.take(now, now):
            self._open[job] = None
            world.at(now + world.connecting(), self.handle, core, self._send, job, alone)
        due = min(core.due, now + 4 * STEP) if self.service.busy else core.due
        core.due = due
        if core.fetching(now):
            due = max(now, min(due, core.frontier.schedule.next_at))
        if self._alarm is None or due < self._alarm:
            self._alarm = due
            world.at(due, self._ring, core, due)

    def _ring(self, core, due):
        if core is self.core and due == self._alarm:
            self._alarm = None
            self.handle(core, lambda: None)

    def _send(self, job, alone):
        core, world, now = self.core, self.world, self.world.now
        if job not in self._open:
            return
        if core.cleared(job, now):
            world.split |= core.membership.standing(now) == Standing.ALONE
            request = self._open[job] = Request(job.url, self.name, now, now + world.latency(), alone, world.split)
            world.web.log.append(request)
            world.at(request.end, self.handle, core, self._answer, job)
        else:
            del self._open[job]
            core.finish(job, Answer(Response(code=ErrorCode.WITHDRAWN), None, now, now), now)

    def _answer(self, job):
        if request := self._open.pop(job, None):
            response, parsed = self.world.web.answer(job.url)
            request.answered = parsed is not None
            self.core.finish(job, Answer(response, parsed, self.world.now, self.world.now), self.world.now)

    def _abort(self, jobs):
        for job in [job for job in self._open if job in jobs]:
            if request := self._open.pop(job):
                request.end = min(request.end, self.world.now)
            self.core.finish(job, None, self.world.now)
