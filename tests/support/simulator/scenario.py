"""One crawl under random faults, and what must be true of it."""

import random
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.protocol import messages
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.heartbeat import Stage
from ringcrawl.ring.membership import GRACE
from ringcrawl.ring.quorum import Standing

from .promises import BrokenPromiseError as BrokenPromiseError
from .promises import expect
from .reading import Export
from .sickness import SICKNESSES, Sickness
from .upkeep import UPKEEP, Upkeep
from .web import Web
from .world import World

TIMEOUT, DELAY = 3.0, 0.3
QUEUE = 25  # pages for each host of a busy web
PATIENCE = 150  # seconds from the last fault to the end
SIZES = [2] * 8 + [3] * 14 + [4] * 9 + [5] * 6 + [6, 6, 7, 7, 8, 9, 10, 11, 12]
# Half the runs lower the limits, so that these small crawls reach them.
TIGHT = {
    "ringcrawl.node.sync.repair.RUN": 2,
    "ringcrawl.node.sync.stream.BATCH_RECORDS": 12,
    "ringcrawl.node.sync.stream._REPAIR_WORK": 40,
    "ringcrawl.node.sync.outbox.MAX_UNCOPIED": 3,
    "ringcrawl.node.frontier.expander._DONE": 4,
    "ringcrawl.node.store.reader._RECORDS": 4,
    "ringcrawl.node.engine.service._READING": 0.3,
}
GENTLE = ["join", "leave"]
ROUGH = [*GENTLE, "crash", "terminate", "freeze", "partition", "cut_off", "one_way", "isolate", "blackout", "storm"]
ROUGH += ["lose", "lose", "lose_unheard", "lose_unheard", "lose_in_blackout"]
ROUGH += [*SICKNESSES, *UPKEEP]


class Scenario(Sickness, Upkeep):
    """A gentle one has only joins and leaves. A reckless one may lose more disks than the copies cover.

    In a `busy` one all pages are seeds, so every host's queue outlasts the faults, which outlast the failure timeout.
    """

    def __init__(self, seed, size=None, trace=False, first_fault=None, busy=None):
        self.rng = rng = random.Random(seed)
        self.size = size or rng.choice(SIZES)
        self.mood = "rough" if first_fault else rng.choice(["gentle", "reckless", *["rough"] * 6])
        replicas = 3 if self.size > 3 and rng.random() < 0.3 else 2
        cluster = ClusterSettings(replicas=replicas, failure_timeout=TIMEOUT, virtual_nodes=rng.choice([1, 4, 16]))
        self.busy = rng.random() < 0.2 if busy is None else busy
        hosts, depth = rng.randint(4, 8) + self.size, rng.choice([None, None, None, rng.randint(4, 9)])
        self.web = Web(rng, hosts, pages=QUEUE * hosts if self.busy else rng.randint(30, 60) + 2 * self.size)
        self.seeds = self.web.urls if self.busy else self.web.urls[:1]
        self.depths = dict.fromkeys(self.seeds, 0) if self.busy else self.web.depths(depth)
        budget = rng.randint(1, len(self.depths)) if self.mood == "gentle" and rng.random() < 0.6 else None
        settings = CrawlSettings(scope="any", delay=DELAY, max_depth=depth, max_pages=budget, sitemaps=False, retries=9)
        self.world = world = World(rng, self.web, cluster, settings, trace)
        world.lag, world.encoded = rng.choice([0.001, 0.01, 0.05]), rng.random() < 0.05
        # A few requests wait long before they leave, as for DNS or for a slot at a crowded address.
        world.connecting = lambda: rng.uniform(0.5, 5) if rng.random() < 0.03 else rng.uniform(0, 0.02)
        if self.mood != "gentle":
            world.loss, world.repeats = rng.choice([0, 0, 0.02, 0.1]), rng.choice([0, 0.02])
        self.seeded = self.ended = False
        self.covered = True  # no more disks were lost than could be spared
        self.lost_at = self.whole_since = -1.0
        self.leaving = []
        self.export = None
        self.faults, self.first_fault = Counter(), first_fault

    def run(self):
        with ExitStack() as stack:
            for name, value in TIGHT.items() if self.rng.random() < 0.5 else ():
                stack.enter_context(patch(name, value))
            return self._run()

    def _run(self):
        world, rng = self.world, self.rng
        world.note(f"{self.mood}, {self.size} nodes, {world.cluster}, loss {world.loss}, lag {world.lag}")
        founders = self.size if rng.random() < 0.8 else rng.randint(1, self.size)
        for machine in [world.add_machine(listed=number < founders) for number in range(self.size)]:
            world.at(rng.uniform(0, 0.5), machine.start)
        self._watch(rng.uniform(1.5, 3) + (founders == 1) * TIMEOUT / 2)
        while self.busy and not self.seeded and world.now < PATIENCE:
            self._watch(0.5)
        for _ in range(rng.randint(1, 5)):
            fault, self.first_fault = self.first_fault or rng.choice(GENTLE if self.mood == "gentle" else ROUGH), None
            self._go_on_exporting(rng.randint(1, 3))
            if machines := world.running():
                getattr(self, fault)(rng.choice(machines))
            # Often the next fault comes in the middle of the handover that this one caused.
            self._watch(rng.choice([rng.uniform(0, 0.4), rng.uniform(0, 2), TIMEOUT + rng.uniform(0, 1)]))
        self.ended = False
        deadline = world.now + PATIENCE
        while not (self.ended and self._whole() and not self.leaving):
            expect(world.now < deadline, "no end", self._describe())
            self._watch(0.5)
            if world.now > deadline - PATIENCE + 3 * TIMEOUT:
                views = [machine.core.membership.view for machine in world.running()]
                gone = {name for view in views for name in view.members.keys() - view.removed} - world.machines.keys()
                self.leaving += sorted(gone - set(self.leaving))
        self._go_on_exporting(None)
        self._judge()
        return self

    def _go_on_exporting(self, count):
        """An export must hold all that was safely copied when it began, or say that it does not."""
        world = self.world
        try:
            if self.export is None and self._whole() and self.covered:
                self.export = Export(world)
                stores = [machine.core.store for machine in world.running()]
                pages = (store.page(host_id_of(url, "host"), url) for url in self.depths for store in stores)
                self.copied = {p.key for p in pages if p and p.result and p.result.final and not p.fresh}
            if self.export:
                self.export.read(count)
        except RingcrawlError:
            self.export = None
        if self.export and count is None and self.covered and not self.export.pages.shortfall:
            expect(self.copied <= self.export.whole, "export", sorted(self.copied - self.export.whole)[:3])

    # The operator: seeds until that is confirmed, removes nodes, and watches `status`

    def _watch(self, seconds):
        world = self.world
        while seconds > 0:
            world.run(min(seconds, 0.5))
            seconds -= 0.5
            if self._whole():
                world.split = False
            else:
                self.whole_since = world.now
            if not (machines := world.running()):
                continue
            machine = self.rng.choice(machines)
            if not self.seeded:
                machine.ask(messages.AddSeeds([(url, False) for url in self.seeds]), self._on_seeded)
            elif not machine.service.busy:
                machine.ask(messages.AskStatus(), lambda status, asked=world.now: self._on_status(status, asked))
            for name in self.leaving[:]:
                world.split |= bool(machine.core) and self._overrules(machine, name)
                machine.ask(messages.Remove(name), lambda reply, name=name: self._on_removed(reply, name))

    def _overrules(self, machine, name):
        """A minority is told to forget a silent node that is running, which the manual warns of."""
        membership, now = machine.core.membership, self.world.now
        running = any(other.name == name for other in self.world.running())
        return running and name in membership.silent(now) and membership.standing(now) == Standing.MINORITY

    def _on_seeded(self, reply):
        self.seeded |= isinstance(reply, messages.Done)

    def _on_removed(self, reply, name):
        over = (isinstance(reply, messages.Done) and reply.count) or (
            isinstance(reply, messages.Refusal) and not reply.transient
        )
        if over and name in self.leaving:
            self.leaving.remove(name)
            self.world.note(f"remove {name}: {type(reply).__name__}")

    def _on_status(self, status, asked):
        if not isinstance(status, messages.Status):
            return
        if status.replicated and asked > self.lost_at and not self.world.split:
            self.world.spare = min(self.world.cluster.replicas, sum(node.state == "up" for node in status.nodes)) - 1
        if not self.covered and any("no seeds" in reason for reason in status.waiting):
            self.seeded = False
        # A ring that ended without one of its members goes on when that returns.
        self.ended = status.ended and self._whole() and asked > self.whole_since
        if status.ended and self.covered and not status.incomplete:
            answered = {request.url for request in self.web.log if request.answered}
            due = self.world.settings.max_pages or len(self.depths)
            expect(len(answered) >= due, "early end", f"after {len(answered)} of {due} pages")

    def _whole(self):
        machines = list(self.world.machines.values())
        if not all(machine.core and machine.frozen is None for machine in machines):
            return False
        members = [machine.core.membership for machine in machines]
        names = tuple(sorted(self.world.machines))
        return all(
            m.view.id == members[0].view.id and m.view.active == names and m.stage >= Stage.SYNCED and m.agreed
            for m in members
        )

    def _describe(self):
        members = (machine.core.membership for machine in self.world.running())
        return [(m.name, m.view.id[:4], m.view.active, m.stage.name, m.quorum) for m in members]

    # Faults. Each undoes itself in time, except for a lost disk.

    def _note(self, fault, detail):
        self.faults[fault] += 1
        self.world.note(f"{fault} {detail}")

    def _later(self, action):
        short = self.rng.uniform(TIMEOUT, 2 * TIMEOUT) if self.busy else self.rng.uniform(0, 1)
        self.world.at(self.world.now + self.rng.choice([short, self.rng.uniform(1, 3 * TIMEOUT)]), action)

    def _revive(self, machine):
        if machine.core is None and machine.name in self.world.machines:
            self.world.note(f"start {machine.name}")
            machine.start()

    def join(self, _):
        machine = self.world.add_machine()
        self._note("join", machine.name)
        machine.start()

    def leave(self, machine):
        if len(self.world.machines) - len(self.leaving) > 1 and machine.name not in self.leaving:
            self._note("leave", machine.name)
            self.leaving.append(machine.name)
            self._watch(0.01)

    def crash(self, machine):
        self._note("crash", machine.name)
        machine.crash()
        self._later(lambda: self._revive(machine))

    def terminate(self, machine):
        self._note("terminate", machine.name)
        machine.terminate()
        self._later(lambda: self._revive(machine))

    def blackout(self, _):
        for machine in self.world.running():
            self.crash(machine)

    def lose(self, machine):
        """A machine dies with its disk, and may come back with an empty one."""
        world = self.world
        if len(world.machines) < 2 or not (self.world.spare or self.mood == "reckless") or not self.seeded:
            return
        self.covered &= self.world.spare > 0
        self.world.spare, self.lost_at = max(0, self.world.spare - 1), world.now
        self._note("lose", machine.name)
        machine.crash()
        machine.wipe()
        if self.rng.random() < 0.5 or len(world.machines) - len(self.leaving) < 2:
            self._later(lambda: self._revive(machine))
        else:
            del world.machines[machine.name]
        if self.world.spare and (others := world.running()):
            self.lose(self.rng.choice(others))

    def lose_unheard(self, machine):
        """Before a machine is lost, it works on for a moment without reaching one of the others."""
        self._cut("mute", {(machine.name, self.rng.choice(list(self.world.machines)))})
        self._watch(self.rng.uniform(0.3, 1.5))
        if machine in self.world.running():
            self.lose(machine)

    def lose_in_blackout(self, machine):
        self.lose(machine)
        self.blackout(machine)

    def freeze(self, machine):
        self._note("freeze", machine.name)
        machine.freeze()
        self._later(machine.thaw)

    def _cut(self, fault, links):
        self._note(fault, sorted(links) if len(links) < 12 else f"{len(links)} links")
        self.world.cut |= links
        self._later(lambda: self.world.cut.difference_update(links))

    def _sides(self):
        names = list(self.world.machines)
        side = self.rng.sample(names, self.rng.randint(1, max(1, len(names) - 1)))
        return {(a, b) for a in side for b in names if b not in side}

    def partition(self, _):
        links = self._sides()
        self._cut("partition", links | {(b, a) for a, b in links})

    def cut_off(self, machine):
        links = {(machine.name, other) for other in self.world.machines}
        self._cut("cut_off", links | {(b, a) for a, b in links})

    def one_way(self, _):
        self._cut("one_way", self._sides())

    def isolate(self, machine):
        """Some of one machine's links break, in either direction."""
        links = [link for other in self.world.machines for link in [(machine.name, other), (other, machine.name)]]
        self._cut("isolate", {link for link in links if self.rng.random() < 0.6})

    def storm(self, _):
        world, calm = self.world, (self.world.loss, self.world.lag)
        if world.lag < 0.5:
            self._note("storm", "")
            world.loss, world.lag = 0.4, 0.5
            self._later(lambda: vars(world).update(loss=calm[0], lag=calm[1]))

    # The verdict

    def _judge(self):
        world, web = self.world, self.web
        early = list(web.too_early(DELAY))
        expect(not early, "too early", early[:1])
        export = Export(world).read()
        pages, found, whole = export.pages, export.found, export.whole
        self.flagged = bool(pages.shortfall)
        self._judge_upkeep(found)
        if world.settings.max_pages:
            asked = {request.url for request in web.log} & web.links.keys()
            expect(
                len(asked) == len(whole) == world.settings.max_pages, "budget", f"{len(asked)} asked, {len(whole)} kept"
            )
        else:
            lost = sorted(self.depths.keys() - whole)
            expect(
                not lost or (self.flagged and not self.covered),
                "lost",
                f"{len(lost)} pages, {lost[:3]}, {pages.shortfall}",
            )
            wrong = [url for url, item in found.items() if item.page.depth != self.depths.get(url)]
            expect(not wrong or self.flagged, "depth", wrong[:3])
        # The survivor of a ring of two cannot know what the other was given while it was away.
        unsure = self.faults["lose"] and "could run alone" in (pages.shortfall or "")
        expect(not (self.flagged and self.covered) or unsure, "false alarm", pages.shortfall)
        if self.mood == "gentle":
            again = Counter(request.url for request in web.log if request.answered).most_common(1)
            expect(again[0][1] == 1, "refetched", again)
        if not self.flagged:
            self._judge_copies(whole)

    def _judge_copies(self, urls):
        for _ in range(2 * int(GRACE + PATIENCE)):  # a node may have been lost after it had stepped out
            if self._whole() and all(m.core.membership.stage == Stage.SETTLED for m in self.world.running()):
                break
            self.world.run(0.5)
        for url in sorted(urls):
            host_id = host_id_of(url, "host")
            for name in self.world.running()[0].core.membership.view.placement.holders(host_id >> HOST_BITS):
                entry = self.world.machines[name].core.store.get(host_id, url)
                expect(entry and entry.body_digest, "copies", f"{name} lacks {url}")
