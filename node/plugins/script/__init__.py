"""Runs a user's script, whose `parse` gives items and requests, `wanted` judges URLs, and `login` logs in."""

from typing import Annotated

from msgspec import Meta

from ringcrawl.node.common import subjects
from ringcrawl.node.common.registry import Plugin, Settings, own
from ringcrawl.node.common.states import Reason


class ScriptSettings(Settings, frozen=True, kw_only=True):
    script: Annotated[
        str, Meta(description="A Python file with the functions parse, wanted or login.", extra=subjects.PAGES)
    ] = ""


UNWANTED = Reason("unwanted", "left out by the script's wanted()", skipped=True)
WANTED_FAILED = Reason("wanted_failed", "the script's wanted() raised an exception, which the node's log has")


def path_of(settings: Settings) -> str:
    return own(settings, ScriptSettings).script


def _require(settings: Settings) -> None:
    if path := path_of(settings):
        from ringcrawl.node.plugins.script.loading import read

        read(path)


def _digest(settings: Settings) -> str:
    if not (path := path_of(settings)):
        return "none"
    from ringcrawl.node.plugins.script.loading import script_at

    return script_at(path).source.digest


PLUGIN = Plugin(
    settings={"crawl": ScriptSettings},
    files=("script",),
    digest=_digest,
    rollout="To roll out a new script, stop every node, give each the same files, and start them again",
    require=_require,
    hooks=f"{__name__}.hooks:Scripted",
    active=path_of,
    runtime=f"{__name__}.runtime:ScriptRuntime",
)
