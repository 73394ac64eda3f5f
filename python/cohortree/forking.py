"""A forked child lacks the threads that Polars started in its parent, and would wait for them.

Linux, where `multiprocessing` forks by default, lists a process's threads by name.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from cohortree.errors import CohortreeError

_POLARS_THREAD = re.compile(rb"polars-\d|async-executor")
_started = _lost = False


def require_polars() -> None:
    """Raise where work on a table would hang."""
    if _lost:
        raise CohortreeError(
            "Tables and files cannot be used in this process: it was forked after Polars had "
            "started its threads. Start workers with multiprocessing.get_context('spawn'), "
            "use threads, or pass a NumPy array."
        )


def _before_fork() -> None:
    global _started
    for name in () if _started else Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            _started |= bool(_POLARS_THREAD.match(name.read_bytes()))


def _in_child() -> None:
    global _lost
    _lost = _started


def watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_fork, after_in_child=_in_child)
