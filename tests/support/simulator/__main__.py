"""Runs many seeds, and says which fail."""

import argparse
import sys
import traceback
from collections import Counter
from contextlib import ExitStack
from hashlib import sha256

from .mutants import MUTANTS
from .scenario import BrokenPromiseError, Scenario

parser = argparse.ArgumentParser(prog="python -m tests.support.simulator", description=__doc__)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=100)
parser.add_argument("--nodes", type=int, help="the size of every ring; by default 2 to 12")
parser.add_argument("--mutant", choices=MUTANTS, help="switch off one rule")
parser.add_argument("--trace", action="store_true", help="tell each story")
parser.add_argument("--digest", action="store_true", help="a hash of each run, to compare two versions of the code")
options = parser.parse_args()

verdicts, faults, sizes = Counter(), Counter(), Counter()
with ExitStack() as stack:
    for change in MUTANTS[options.mutant]() if options.mutant else ():
        stack.enter_context(change)
    for seed in range(options.first, options.first + options.count):
        scenario = Scenario(seed, options.nodes, options.trace)
        scenario.world.digest = digest = sha256() if options.digest else None
        try:
            scenario.run()
            verdicts["reported as incomplete" if scenario.flagged else "complete"] += 1
        except BrokenPromiseError as error:
            verdicts[f"FAILED: {error.kind}"] += 1
            print(f"seed {seed}: {error}", flush=True)
        except Exception:
            verdicts["FAILED: exception"] += 1
            print(f"seed {seed}: {traceback.format_exc()}", flush=True)
        if digest:
            digest.update(f"{scenario.world.story} {scenario.web.log}".encode())
            print(f"seed {seed}: {digest.hexdigest()[:16]}")
        faults += scenario.faults
        sizes[scenario.size] += 1
print(f"verdicts: {dict(verdicts)}\nfaults: {dict(faults)}\nring sizes: {dict(sorted(sizes.items()))}")
sys.exit(any(verdict.startswith("FAILED") for verdict in verdicts))
