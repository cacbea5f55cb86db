"""Revisits pages, and tells what has changed. A new policy is a module in `policies` and a line below."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import force_setattr

from ringcrawl.node.common import subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.registry import Plugin, Settings, table


class RecrawlSettings(Settings, frozen=True, kw_only=True):
    watch: Annotated[bool, Meta(description="Keep revisiting pages instead of ending.", extra=subjects.FRESH)] = False


class RefreshSettings(Settings, frozen=True, kw_only=True):
    """The [refresh] table."""

    policy: Annotated[
        str,
        Meta(
            description="Which pages to revisit when watching: history, uniform, cluster or impact.",
            extra=subjects.FRESH,
        ),
    ] = "history"
    min_interval: Annotated[
        float,
        Meta(ge=0.01, le=1e10, description="The least seconds between two visits to a page.", extra=subjects.FRESH),
    ] = 300.0
    max_interval: Annotated[
        float,
        Meta(ge=0.01, le=1e10, description="The most seconds between two visits to a page.", extra=subjects.FRESH),
    ] = 2592000.0
    budget: Annotated[
        float,
        Meta(
            ge=0,
            le=1e12,
            description="Revisits an hour for the whole ring; with 0, as they fall due.",
            extra=subjects.FRESH,
        ),
    ] = 0.0
    versions: Annotated[
        int, Meta(ge=0, le=100, description="Earlier responses of a page to keep.", extra=subjects.FRESH)
    ] = 5

    def __post_init__(self) -> None:
        force_setattr(self, "policy", self.policy.lower())


def _check(values: Mapping[str, Any]) -> None:
    if (policy := values.get("policy", "history").lower()) not in table("policies"):
        raise RingcrawlError(f"policy must be {' or '.join(map(repr, table('policies')))}, not {policy!r}")
    if (least := values.get("min_interval", 0)) > (most := values.get("max_interval", least)):
        raise RingcrawlError(f"min_interval ({least:.10g}) must not be above max_interval ({most:.10g})")


PLUGIN = Plugin(
    settings={"crawl": RecrawlSettings, "refresh": RefreshSettings},
    check=_check,
    tables={
        "policies": {
            "history": f"{__name__}.policies.history:History",
            "uniform": f"{__name__}.policies.uniform:Policy",
            "cluster": f"{__name__}.policies.cluster:Cluster",
            "impact": f"{__name__}.policies.impact:Impact",
        }
    },
    hooks=f"{__name__}.scheduler:Recrawl",
    runtime=f"{__name__}.conditions:Conditions",
)
