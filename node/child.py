"""A node of a local ring. It reads its `Launch` as one line of JSON from standard input."""

import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    import msgspec

    from node.errors import RingcrawlError
    from node.launch import Launch
    from node.peer import serve

    try:
        serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Launch))
    except RingcrawlError as error:
        sys.exit(str(error))
