"""A node of a local ring. Its parent sends it a `Launch`."""

import gc
import sys

if __name__ == "__main__":
    gc.disable()  # imports make many objects, and no garbage

    from ringcrawl.node.common.child import receive
    from ringcrawl.node.common.errors import RingcrawlError
    from ringcrawl.node.runtime.launch import Launch
    from ringcrawl.node.runtime.peer import serve

    gc.freeze()
    gc.enable()
    try:
        if launch := next(receive(Launch), None):
            serve(launch)
    except RingcrawlError as error:
        sys.exit(str(error))
