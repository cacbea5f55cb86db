"""`max_pages` for the whole ring.

The budget is a key on the ring. Its owner, the keeper, hands out permits, each
for one page, and nodes give back those that they have no use for. All figures are running
totals, so a lost or repeated heartbeat does no harm. A new view or limit begins a new
epoch, in which old permits are void and every node counts its pages again.
"""

from ringcrawl.ring.heartbeat import Claim
from ringcrawl.ring.membership import Membership
from ringcrawl.ring.placement import position

KEY = position("max_pages")
PERMITS = 128  # the most that a node holds


class Budget:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self.limit: int | None = None
        self.claim: Claim | None = None
        self.grants: dict[str, int] = {}  # on the keeper
        self.exhausted = False
        self._granted = 0

    def allows(self, begun: int) -> bool:
        """Whether one more page may begin, when this node has `begun` pages tried or in flight."""
        if self.limit is None:
            return True
        claim = self.claim
        if claim is None or not claim.epoch.startswith(self._membership.view.id):
            return False
        return begun < claim.initial + self._granted - claim.returned

    def update(self, limit: int | None, serial: int, used: int, in_flight: int, wanted: int) -> None:
        """`serial` tells one setting of the limit from the next, and `wanted` is how many more pages could begin."""
        membership, before = self._membership, self.claim
        self.limit = limit
        if limit is None or not membership.agreed:
            self.claim, self.grants, self.exhausted = None, {}, False
            return
        epoch = f"{membership.view.id} {serial} {limit}"
        if before is None or before.epoch != epoch:
            before, self.grants, self._granted = Claim(epoch, used + in_flight, used, 0, 0), {}, 0

        keeper, heartbeats = membership.view.placement.owner(KEY), membership.current()
        claims = {
            name: claim
            for name, heartbeat in heartbeats.items()
            if (claim := heartbeat.report.claim) and claim.epoch == epoch
        }
        if keeper in claims:
            self._granted = max(self._granted, heartbeats[keeper].report.grants.get(membership.name, 0))
        held = before.initial + self._granted - before.returned - used - in_flight
        wanted = min(wanted, PERMITS)
        asked = self._granted + (wanted - held if 2 * held < wanted else 0)
        claim = Claim(epoch, before.initial, used, max(0, asked), before.returned + max(0, held - wanted))
        claims[membership.name] = claim

        if keeper == membership.name:
            if len(claims) == len(membership.view.active):
                self._grant(limit, claims)
        elif self.claim is None or (claim.asked, claim.returned) != (before.asked, before.returned):
            membership.owed.add(membership.view.members[keeper].address)
        self.claim = claim
        self.exhausted = sum(claim.used for claim in claims.values()) >= limit
        if used != before.used and held <= 0 and not in_flight:
            membership.owed |= membership.addresses()

    def _grant(self, limit: int, claims: dict[str, Claim]) -> None:
        membership, grants = self._membership, dict(self.grants)
        left = limit - sum(claim.initial + grants.get(name, 0) - claim.returned for name, claim in claims.items())
        for name, claim in claims.items():
            # Grants shrink as the budget runs out, so that no node sits on the last permits.
            more = min(claim.asked - grants.get(name, 0), -(-left // (2 * len(claims) - 1)))
            if more > 0:
                grants[name] = grants.get(name, 0) + more
                left -= more
                if name != membership.name:
                    membership.owed.add(membership.view.members[name].address)
        self.grants, self._granted = grants, grants.get(membership.name, 0)
