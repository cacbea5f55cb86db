"""Faults under which a node keeps running, but cannot do its work."""

SICKNESSES = ["full_disk", "no_resolver", "broken_link", "starve"]


def fall_sick(machine, sickness, seconds, other=None, one_way=False):
    """`other` is the machine at the far end of a broken link."""
    world, until = machine.world, machine.world.now + seconds

    def starve():
        """It runs for a tenth of a failure timeout in every seven."""
        if machine.frozen is not None:
            machine.thaw()
        if world.now < until:
            world.at(world.now + world.cluster.failure_timeout / 10, stall)

    def stall():
        if machine.core and machine.frozen is None:
            machine.freeze()
        world.at(world.now + 0.6 * world.cluster.failure_timeout, starve)

    if sickness == "starve":
        stall()
    elif sickness == "broken_link":
        links = {(machine.name, other.name), *([] if one_way else [(other.name, machine.name)])}
        world.cut |= links
        world.at(until, world.cut.difference_update, links)
    else:
        setattr(machine, name := {"full_disk": "halt", "no_resolver": "outage"}[sickness], sickness)
        world.at(until, setattr, machine, name, None)


class Sickness:
    """The faults of a `Scenario`. Most last long enough for the node to step out."""

    def _sicken(self, sickness, machine, **options):
        self._note(sickness, machine.name)
        fall_sick(machine, sickness, self.rng.uniform(1, 5) * self.world.cluster.failure_timeout, **options)

    def full_disk(self, machine):
        self._sicken("full_disk", machine)

    def no_resolver(self, machine):
        self._sicken("no_resolver", machine)

    def starve(self, machine):
        self._sicken("starve", machine)

    def broken_link(self, machine):
        other = self.rng.choice(list(self.world.machines.values()))
        self._sicken("broken_link", machine, other=other, one_way=self.rng.random() < 0.3)
