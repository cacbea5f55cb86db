"""Which page to revisit next. A new policy is one file and one line here."""

from ringcrawl.node.plugins.recrawl.policies.cluster import Cluster
from ringcrawl.node.plugins.recrawl.policies.history import History
from ringcrawl.node.plugins.recrawl.policies.impact import Impact
from ringcrawl.node.plugins.recrawl.policies.uniform import Policy

POLICIES: dict[str, type[Policy]] = {"uniform": Policy, "history": History, "cluster": Cluster, "impact": Impact}
