"""The `ringcrawl` command."""

import gc
import signal


def main() -> None:
    # Ctrl-C during the imports ends the process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # imports make many objects, and no garbage
    from ringcrawl.node.cli.commands import run

    gc.freeze()
    gc.enable()
    run()
