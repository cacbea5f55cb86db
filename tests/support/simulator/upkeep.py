"""Faults that alter what is stored: bits that flip, and an operator who forgets pages and later seeds them again."""

import json
import re

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.node.common.urls import origin
from ringcrawl.protocol import messages
from ringcrawl.protocol.records import HOST_BITS

from .promises import expect
from .reading import Export

UPKEEP = ["rot", "forget"]
_PATIENCE = 120  # seconds for each stage
_HARMLESS = ["crash", "terminate", "freeze", "partition", "cut_off", "one_way", "storm", "blackout", "join"]
_WRONG = pack(b'{"title": "wrong"}')


class Upkeep:
    """For `Scenario`. Each of these faults begins in a whole ring, and is judged before the next fault comes."""

    forgotten_at = None  # by URL

    def _soon(self, holds, seconds=_PATIENCE):
        deadline = self.world.now + seconds
        while not holds() and self.world.now < deadline:
            self._watch(0.25)
        return holds()

    def _is_calm(self):
        return self._soon(lambda: self.seeded and self.world.spare and not self.leaving and self._whole(), 10)

    def _become_whole(self):
        expect(self._soon(self._whole), "no end", self._describe())
        self.world.spare, self.lost_at = 0, self.world.now

    def _insist(self, machine, request):
        """Ask until the node confirms it."""
        for _ in range(_PATIENCE):
            replies = []
            machine.ask(request, replies.append)
            if self._soon(replies.__len__, 5) and isinstance(replies[0], messages.Done):
                return
            self._watch(1)
        expect(False, "unconfirmed", request)

    def _another_fault(self):
        if self.rng.random() < 0.5:
            getattr(self, self.rng.choice(_HARMLESS))(self.rng.choice(self.world.running()))

    def _holders(self, url):
        view = self.world.running()[0].core.membership.view
        return [self.world.machines[name] for name in view.placement.holders(host_id_of(url, "host") >> HOST_BITS)]

    # Damage

    def rot(self, _):
        self._watch(self.rng.uniform(0, 3))
        if not (self._is_calm() and self.covered):
            return
        machine = self.rng.choice(self.world.running())
        machine.core.commit(self.world.now)
        spoilt = {url: self._spoil(machine, url) for url in self.web.urls if self.rng.random() < 0.4}
        machine.db.commit()
        self._note("rot", f"{machine.name}, {sum(map(bool, spoilt.values()))} rows")
        if self.rng.random() < 0.5:
            found = (export := Export(self.world).read()).found
            expect("good copy" not in (export.pages.shortfall or ""), "false alarm", export.pages.shortfall)
            wrong = [url for url, title in spoilt.items() if title == url and _title(found.get(url)) != url]
            expect(not wrong, "damage exported", wrong[:3])
        # While the only good copy is away, the crawl may end without it.
        depths, self.depths = self.depths, {}
        self._another_fault()
        self._become_whole()
        self._verify()
        self.depths = depths
        for url in (url for url, title in spoilt.items() if title):
            for holder in self._holders(url):
                entry = holder.core.store.get(host_id_of(url, "host"), url)
                row = entry and holder.db.execute("SELECT content FROM bodies WHERE id = ?", (entry.id,)).fetchone()
                expect(entry and (spoilt[url] != url or (row and row[0] != _WRONG)), "unmended", (holder.name, url))

    def _spoil(self, machine, url):
        """Only what another holder has too. Returns the URL if it had a page, True if only a record, else None."""
        key, holders = (host_id_of(url, "host"), url), self._holders(url)
        entry, *others = (each.core.store.get(*key) for each in (machine, *(h for h in holders if h is not machine)))
        if not (machine in holders and entry and others and all(others)):
            return None
        if any((other.digest, other.body_digest) != (entry.digest, entry.body_digest) for other in others):
            return None
        if entry.record.result and not (entry.body_digest and entry.record.result.final and not entry.record.fresh):
            return None
        changes = [("records", "data", b"\x91\x00"), ("records", "key", f"{url}~{self.world.now}")]
        if entry.body_digest:
            changes += [("bodies", "content", _WRONG), ("bodies", "outlinks", b"?"), ("bodies", "data", b"")] * 2
        table, column, value = self.rng.choice(changes)
        machine.db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", (value, entry.id))
        return url if entry.body_digest else True

    def _verify(self):
        """In one view, as the command would have to be repeated if a node were away."""
        request, views = None, None

        def is_done():
            nonlocal request, views
            if not self._whole():
                return False
            if views != (views := self.world.running()[0].core.membership.view.id):
                request = messages.Tend(f"{self.world.now}")
            replies = []
            for machine in self.world.running():
                machine.ask(request, replies.append)
            return all(reply.lacking is not None for reply in replies)

        expect(self._soon(is_done), "unmended", "verify does not end")

    # Forgetting

    def forget(self, _):
        self._watch(self.rng.uniform(0, 3))
        if not (self._is_calm() and self.covered):
            return
        world, rng = self.world, self.rng
        order, gone = self._order()
        asked, away = rng.sample(world.running(), 2)
        self._note("forget", f"{order} at {asked.name}, perhaps without {away.name}")
        self.export, self.depths = None, {}  # meanwhile the crawl may end without some pages
        if rng.random() < 0.7:
            rng.choice([away.crash, away.terminate])()
        self.forgotten_at = (self.forgotten_at or {}) | dict.fromkeys(gone, world.now)
        self._insist(asked, order)
        if rng.random() < 0.5:
            self._revive(away)
            self._another_fault()
            self._stays_gone(gone)
        linked = {link for url in self.web.urls if url not in gone for link in self.web.links[url]}
        seeds = [url for url in self.web.urls if url in gone and (url in linked or url in self.seeds)]
        self._insist(asked, messages.AddSeeds([(url, False) for url in seeds]))
        self._watch(rng.uniform(0, 1))
        self._revive(away)
        self._become_whole()
        self.seeds = sorted({*self.seeds, *seeds})
        self.depths = self.web.depths(world.settings.max_depth, self.seeds)

    def _order(self):
        urls, kind = self.web.urls, self.rng.choice(["start", "pattern", "all"])
        start, pattern = origin(self.rng.choice(urls)) + "/", f"{self.rng.randrange(10)}$"
        if kind == "start":
            return messages.Forget([start]), {url for url in urls if url.startswith(start)}
        if kind == "pattern":
            return messages.Forget([], pattern), {url for url in urls if re.search(pattern, url)}
        return messages.Forget([], everything=True), set(urls)

    def _stays_gone(self, gone):
        self._become_whole()
        self._watch(0.5)
        requests = len(self.web.log)
        self._watch(2)
        self._become_whole()
        again = {request.url for request in self.web.log[requests:]} & gone
        expect(not again, "forgotten", f"fetched again: {sorted(again)[:3]}")
        self._soon(lambda: self._whole() and not any(m.core.upkeep.purge.busy for m in self.world.running()))
        for machine in self.world.running():
            kept = {key for (key,) in machine.db.execute("SELECT key FROM records")} & gone
            expect(not kept, "forgotten", f"{machine.name} keeps {sorted(kept)[:3]}")

    def _judge_upkeep(self, found):
        times = {url: item.page.result.fetched_at for url, item in found.items() if item.content}
        old = [url for url, at in (self.forgotten_at or {}).items() if times.get(url, 1e18) < int(1000 * at)]
        expect(not old, "forgotten", f"came back: {old[:3]}")
        wrong = [url for url, item in found.items() if item.content == _WRONG]
        expect(not wrong, "damage exported", wrong[:3])


def _title(item):
    return item and item.content and json.loads(unpack(item.content))["title"]
