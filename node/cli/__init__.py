"""The `ringcrawl` command."""

import gc
import signal
import sys

from ringcrawl.node.common.errors import RingcrawlError


def main() -> None:
    # Ctrl-C during the imports ends the process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # imports make many objects, and no garbage
    try:
        from ringcrawl.node.cli.commands import ringcrawl, run

        if sys.argv[1:]:
            ringcrawl.commands.get(sys.argv[1])  # which imports it
    except RingcrawlError as error:  # a plug-in's declaration is broken
        sys.exit(f"ringcrawl: {error}")

    gc.freeze()
    gc.enable()
    run()
