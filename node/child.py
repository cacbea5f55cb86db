"""A node of a local ring. It reads its `Launch` as one line of JSON from standard input."""

import gc
import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # imports make many objects, and no garbage

    import msgspec

    from node.errors import RingcrawlError
    from node.launch import Launch
    from node.peer import serve

    gc.freeze()
    gc.enable()
    try:
        serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Launch))
    except RingcrawlError as error:
        sys.exit(str(error))
