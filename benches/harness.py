"""Times a call beside its peers, each in a fresh process, and checks that the answers agree."""

import ctypes
import multiprocessing
import os
import platform
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

OURS = "cohortree"
ENOUGH = 500
"""No call has more warm runs."""
SLOW = 15
"""Seconds. A call has at least two warm runs, unless the second would start after this long."""
LIGHT = 200e6
"""Bytes. A slow call that takes no more fresh memory gains nothing by a run that warms it."""


def close(ours: Any, theirs: Any) -> bool:
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@dataclass(frozen=True)
class Case:
    """One row of the table. A suite is a module of `suites` with a list of these, `CASES`."""

    name: str
    data: Callable[[], Any]
    """Makes the input. It is not timed."""
    ours: Callable[[Any], Any]
    peers: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    digest: Callable[[Any], Any] = type
    """What to compare of any contender's result. It is not timed, and should be small."""
    agree: Callable[[Any, Any], bool] = close
    """Takes our digest and a peer's."""
    goal: float | None = None
    """How many times faster than the best peer we mean to be."""
    describe: Callable[[Any], str] | None = None
    """A remark on the input."""
    rough: Mapping[str, Callable[[Any, Any], bool]] = field(default_factory=dict)
    """In place of `agree`, for the peers that work in single precision."""
    allowance: float | None = None
    """In place of `goal`: how many seconds longer than the best peer the call may take."""
    patience: float = 1
    """Its share of the usual time for repeats."""

    def agrees_with(self, peer: str, ours: Any, theirs: Any) -> bool:
        return self.rough.get(peer, self.agree)(ours, theirs)


@dataclass(frozen=True)
class Elsewhere:
    """What a call returns if it runs in another program, and measures that itself."""

    result: Any
    seconds: float
    memory: int | None = None


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The best warm run."""
    memory: int | None
    """The bytes that the first run added to the process at its peak. Only Linux says."""
    digest: Any
    remark: str


def cases_of(suite: str) -> list[Case]:
    return import_module(f"suites.{suite}").CASES


def measure(suite: str, name: str, contender: str, budget: float, **settings: str) -> Timing:
    """Repeats the call for `budget` seconds, with these environment variables."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, suite, name, contender, budget, settings).result()


def _measure_here(
    suite: str, name: str, contender: str, budget: float, settings: dict[str, str]
) -> Timing:
    os.environ.update(settings)
    case = next(case for case in cases_of(suite) if case.name == name)
    call, data = case.ours if contender == OURS else case.peers[contender], case.data()

    _keep_freed_memory()
    before = _reset_peak_memory()
    result, seconds = _timed(call, data)
    memory = _memory("VmHWM") - before if before else None
    times = []
    # Another program starts afresh each time, so its first run is as warm as any.
    if isinstance(result, Elsewhere):
        result, memory, times = result.result, result.memory, [seconds]
    elif seconds > SLOW and memory is not None and memory < LIGHT:
        times = [seconds]
    digest, spent = case.digest(result), seconds
    del result
    while not times or sum(times) < budget * case.patience or (len(times) < 2 and spent < SLOW):
        if len(times) == ENOUGH:
            break
        times.append(_timed(call, data)[1])
        spent += times[-1]
    return Timing(min(times), memory, digest, case.describe(data) if case.describe else "")


def _timed(call: Callable[[Any], Any], data: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    result = call(data)
    seconds = time.perf_counter() - start
    return result, result.seconds if isinstance(result, Elsewhere) else seconds


def _keep_freed_memory() -> None:
    """By default glibc hands large blocks back, and each run would pay for fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, never = -1, -4, -1
        mallopt = ctypes.CDLL(None).mallopt
        if not (mallopt(trim_threshold, never) and mallopt(mmap_max, 0)):
            raise OSError("The allocator would not keep freed memory.")


def _reset_peak_memory() -> int | None:
    if not (control := Path("/proc/self/clear_refs")).exists():
        return None
    control.write_text("5")
    return _memory("VmRSS")


def _memory(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
