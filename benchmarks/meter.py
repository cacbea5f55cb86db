"""What a command costs, with every process that it starts.

The command runs under a subreaper, which inherits any process that outlives its parent and waits for them all.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

RINGCRAWL = [sys.executable, "-c", "from ringcrawl.node.cli import main; main()"]
_PR_SET_CHILD_SUBREAPER = 36


def run(command: list[str], folder: Path, *, exits: tuple[int, ...] = (0,), **environment: str) -> dict[str, Any]:
    """CPU and wall seconds, and the largest process's peak MB. The output goes to `stdout` and `stderr` in `folder`."""
    with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as err:
        metered = [sys.executable, "-m", "benchmarks.meter", str(folder / "cost"), *command]
        code = subprocess.call(metered, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=os.environ | environment)
    if code not in exits:
        raise RuntimeError(f"{command} exited with {code}:\n{(folder / 'stderr').read_text()[-3000:]}")
    return json.loads((folder / "cost").read_text())


def main(output: str, *command: str) -> int:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")
    began = time.monotonic()
    code = subprocess.call(command)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {"cpu": usage.ru_utime + usage.ru_stime, "wall": time.monotonic() - began, "mb": usage.ru_maxrss * 1024e-6}
    Path(output).write_text(json.dumps(cost))
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
