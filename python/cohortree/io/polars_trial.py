"""Trying a Parquet or Arrow file in another process, since damage can make Polars abort.

Polars does not survive a fork, so that process runs this file afresh, and stays for later files.
It imports nothing of the package, which would slow its start.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

import polars as pl

Kind = Literal["parquet", "arrow", "stream"]

_READY = b"ready"
_lock = threading.Lock()
_workers: dict[int, "subprocess.Popen[bytes]"] = {}
"""By the process that started each, since a forked child must not share its parent's."""


def scan(data: Path | bytes, kind: Kind) -> pl.LazyFrame:
    if kind == "stream":
        return pl.read_ipc_stream(data).lazy()
    scanner = pl.scan_parquet if kind == "parquet" else pl.scan_ipc
    return scanner(data, glob=False, hive_partitioning=False)


def fault(data: Path | bytes, kind: Kind, positions: list[int]) -> str | None:
    """What goes wrong in reading the names and these columns. None also if it cannot be tried.

    A path must be absolute.
    """
    with _lock:
        if not (worker := _running_worker()):
            return None
        assert worker.stdin
        assert worker.stdout
        try:
            pickle.dump((data, kind, positions), worker.stdin)
            worker.stdin.flush()
            complaint: str | None = pickle.load(worker.stdout)
        except BaseException as error:
            _stop_worker()
            if not isinstance(error, EOFError | OSError):
                raise
            return "Polars crashed on it, as it also does when memory runs out"
        return complaint


def _running_worker() -> "subprocess.Popen[bytes] | None":
    if (worker := _workers.get(os.getpid())) and worker.poll() is None:
        return worker
    _stop_worker()
    # Where Python is built into another program, this is that program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not is_python or getattr(sys, "frozen", False):
        return None
    try:
        worker = _workers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            cwd=Path(sys.executable).anchor,
            start_new_session=True,
        )
    except OSError:
        return None
    is_ready = False
    try:
        is_ready = worker.stdout is not None and worker.stdout.read(len(_READY)) == _READY
    finally:
        if not is_ready:
            _stop_worker()
    return worker if is_ready else None


@atexit.register
def _stop_worker() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with suppress(OSError), worker:
            worker.kill()


def _serve() -> None:
    """Answer until the other side closes the pipe."""
    with suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers = sys.stdout.buffer
    answers.write(_READY)
    while True:
        answers.flush()
        pickle.dump(_complaint(*pickle.load(sys.stdin.buffer)), answers)


def _complaint(data: Path | bytes, kind: Kind, positions: list[int]) -> str | None:
    try:
        table = scan(data, kind)
        table.collect_schema()
        if positions:
            table.select(pl.nth(positions)).sink_batches(lambda _: None)
    except (Exception, pl.exceptions.PanicException) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


if __name__ == "__main__":
    _serve()
