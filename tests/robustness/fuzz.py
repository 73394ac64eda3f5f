"""A longer run of the cases of test_fuzz.py, which lists each distinct failure once.

    PYTHONPATH=tests python -m robustness.fuzz SECONDS [FIRST_SEED] [CASE ...]

A case and its seed repeat a failure. After a crash or a hang, the file fuzz.last names them.
"""

import faulthandler
import itertools
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import cohortree as ct
from robustness.damage import PARSERS
from robustness.drop_ins import DROP_INS
from robustness.odd_calls import PUBLIC, call_oddly

CASES = PARSERS | DROP_INS | {name: partial(call_oddly, name) for name in PUBLIC}
GROUPS = {"parsers": list(PARSERS), "calls": PUBLIC, "drop-ins": list(DROP_INS)}
HANG_SECONDS = 20


def main(seconds, first_seed=0, *names):
    warnings.simplefilter("ignore")
    chosen = [case for name in names or GROUPS for case in GROUPS.get(name, [name])]
    failures, runs, end = Counter(), Counter(), time.monotonic() + float(seconds)
    last = Path("fuzz.last").absolute()
    for seed, name in ((s, n) for s in itertools.count(int(first_seed)) for n in chosen):
        last.write_text(f"{name} {seed}\n")
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        runs[name] += 1
        try:
            with (
                tempfile.TemporaryDirectory() as folder,
                chdir(folder),
                suppress(ct.CohortreeError),
            ):
                CASES[name](random.Random(f"{name} {seed}").choice, Path(folder))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A Rust panic is no Exception.
            if not failures[place := _place(error)]:
                notes = " ".join(" ".join(getattr(error, "__notes__", [])).split())
                print(
                    f"{place} [{name} {seed}] {ascii(str(error))[:130]} {notes[:330]}", flush=True
                )
            failures[place] += 1
        if time.monotonic() > end:
            break
    last.unlink()
    print(f"{runs.total():,} cases, to seed {seed}; {failures.total():,} failed")
    return bool(failures)


def _place(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frames[-1], *(f for f in frames if "cohortree" in Path(f.filename).parts)][-1]
    return f"{type(error).__name__} {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
