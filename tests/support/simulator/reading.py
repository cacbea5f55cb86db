"""An export of the virtual ring, which may be read bit by bit while faults go on."""

import itertools
import json

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.packing import unpack
from ringcrawl.protocol import messages


class Export:
    def __init__(self, world):
        self.world = world
        self.found = {}
        self.pages = Pages(self)
        self._rest = self.pages.all(False)

    def read(self, count=None):
        for item in itertools.islice(self._rest, count):
            assert item.page.key not in self.found, f"{item.page.key} is exported twice"
            self.found[item.page.key] = item
        return self

    @property
    def whole(self):
        """The URLs that came with their own content."""
        contents = ((url, item.content) for url, item in self.found.items() if item.content)
        return {url for url, content in contents if json.loads(unpack(content))["title"] == url}

    def _ask(self, machine, request):
        replies = []
        if machine in self.world.running():
            machine.service.handle(request, replies.append, self.world.now)
        if not replies or isinstance(replies[0], messages.Refusal):
            raise RingcrawlError("no answer")
        return replies[0]

    def info(self):
        machines = [machine for machine in self.world.running() if machine.core.membership.speaking]
        latest = max(machines, key=lambda machine: machine.core.membership.view.epoch, default=None)
        return self._ask(latest, messages.AskRing())

    def sources(self, info):
        names = (m.name for m in info.table if m.active and m.incarnation and m.name not in info.silent)
        return {name: lambda request, name=name: self._ask(self.world.machines.get(name), request) for name in names}
