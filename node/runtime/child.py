"""A node of a local ring. It reads its `Launch` as one line of JSON from standard input."""

import gc
import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # imports make many objects, and no garbage

    import msgspec

    from ringcrawl.node.common.errors import RingcrawlError
    from ringcrawl.node.runtime.launch import Launch
    from ringcrawl.node.runtime.peer import serve

    gc.freeze()
    gc.enable()
    try:
        serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Launch))
    except RingcrawlError as error:
        sys.exit(str(error))
