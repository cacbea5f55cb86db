"""The `ringcrawl` command."""

import signal


def main() -> None:
    # Ctrl-C during the imports ends the process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from node.cli.commands import run

    run()
