"""Runs a command and writes its seconds and peak bytes to a file: `launch.py FILE COMMAND...`.

A process's peak memory starts at its parent's, so the parent must be as small as this.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
with open(sys.argv[1], "w") as report:  # noqa: PTH123
    print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=report)
sys.exit(os.waitstatus_to_exitcode(status))
