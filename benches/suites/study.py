"""Whole studies of NHANES, with their checks and reports, timed as in the suite `commands`.

They need the survey files: see COHORTREE_REFERENCE_DATA in the tests. The release cannot run the
paper's plan, so that is set beside the release's time for the published study.
"""

import os
import shlex
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Case
from suites.commands import baseline, both_succeed, run

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("COHORTREE_REFERENCE_DATA", ROOT.parent / "shared" / "data")) / "nhanes"


def study(plan, data, *options):
    return partial(run, shlex.join(["study", str(plan), "--data", str(data), *options]))


def cases(data):
    published = study(data / "study.toml", data, "--replicates", "200")
    paper = study(data / "2015-2018" / "paper.toml", data / "2015-2018")
    daily = study(ROOT / "docs" / "examples" / "nhanes_daily.toml", data, "--replicates", "200")
    return [
        Case(
            f"`study` of NHANES, {name}", TemporaryDirectory, call, peers, type, both_succeed, goal
        )
        for name, call, peers, goal in [
            ("Ward, 200 replicates", published, baseline(published), 3),
            ("classes and outcomes", paper, baseline(published, "the baseline, on Ward"), 1),
            ("divisive with a design, 200 replicates", daily, {}, None),
        ]
    ]


CASES = cases(DATA.resolve()) if DATA.is_dir() else []
