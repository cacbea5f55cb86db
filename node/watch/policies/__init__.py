"""Which page to revisit next. A new policy is one file and one line here."""

from node.watch.policies.cluster import Cluster
from node.watch.policies.history import History
from node.watch.policies.impact import Impact
from node.watch.policies.uniform import Policy

POLICIES: dict[str, type[Policy]] = {"uniform": Policy, "history": History, "cluster": Cluster, "impact": Impact}
