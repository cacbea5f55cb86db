"""The virtual clock and network."""

import heapq
import itertools

from ringcrawl.protocol import messages
from ringcrawl.ring.view import Member, MemberState

from .machine import Machine


class World:
    def __init__(self, rng, web, cluster, settings, trace=False):
        self.rng, self.web, self.cluster, self.settings, self.trace = rng, web, cluster, settings, trace
        self.now = 0.0
        self.machines = {}
        self.listed = []
        self.cut = set()  # (from, to)
        self.loss = self.repeats = 0.0
        self.lag = 0.002
        self.connecting = lambda: 0.0  # seconds from taking a job to sending its request
        self.encoded = False  # messages go through their wire format
        self.split = False  # a node has gone on alone, and the ring has not been whole since
        self.spare = 0  # disks that may be lost before `status` next reports full copies
        self.story = []
        self.digest = None  # a hash object, which is told of every message
        self._zones = rng.choice([1, 1, 2, 3])
        self._events, self._order, self._names = [], itertools.count(), itertools.count()

    def note(self, text):
        self.story.append(f"{self.now:7.3f} {text}")
        if self.trace:
            print(self.story[-1])

    def add_machine(self, listed=False):
        name, zone, weight = (
            f"n{next(self._names)}",
            f"z{self.rng.randrange(self._zones)}",
            self.rng.choice([1.0, 1.0, 2.0]),
        )
        self.machines[name] = Machine(self, name, zone, weight)
        if listed:
            self.listed.append(Member(name, 0, MemberState.UP, "", name, zone, weight))
        return self.machines[name]

    def running(self):
        return [machine for machine in self.machines.values() if machine.core and machine.frozen is None]

    def at(self, time, action, *arguments):
        heapq.heappush(self._events, (time, next(self._order), action, arguments))

    def run(self, seconds):
        until = self.now + seconds
        while self._events and self._events[0][0] <= until:
            time, _, action, arguments = heapq.heappop(self._events)
            self.now = max(self.now, time)
            action(*arguments)
        self.now = until

    def latency(self):
        """Of a web request. A few outlast the failure timeout."""
        return self.rng.uniform(1, 4) if self.rng.random() < 0.02 else self.rng.uniform(0.005, 0.2)

    def send(self, sender, receiver, message):
        rng = self.rng
        if self.digest:
            self.digest.update(f"{self.now} {sender} {receiver} {len(getattr(message, 'records', ()))}".encode())
        if (sender, receiver) in self.cut or rng.random() < self.loss:
            return
        if self.encoded:
            message = messages.decode(messages.encode(message))
        self.at(self.now + rng.expovariate(1 / self.lag), self._deliver, receiver, message)
        if rng.random() < self.repeats:
            self.at(self.now + rng.uniform(0, 5), self._deliver, receiver, message)

    def _deliver(self, receiver, message):
        if machine := self.machines.get(receiver):
            machine.receive(message)
