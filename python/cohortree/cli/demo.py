"""`cohortree demo`."""

from pathlib import Path
from typing import Annotated

import typer

from cohortree.cli.options import Quiet, Replicates, Threads
from cohortree.cli.study import show_study
from cohortree.cli.terminal import running, say


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write the survey, its plan and the report here.")
    ] = Path("cohortree-demo"),
    people: Annotated[int, typer.Option(help="How many people to simulate.")] = 5000,
    seed: Annotated[int, typer.Option(help="Another seed gives another survey.")] = 0,
    replicates: Replicates = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Simulate a survey, write its plan, and run the study.

    Example: cohortree demo --out demo
    """
    with running(threads=threads, quiet=quiet):
        from cohortree import io, risk
        from cohortree.report.study.outline import study_report
        from cohortree.risk.demo import write_survey

        with io.output_folder(out) as staging:
            plan = write_survey(staging, people, seed)
            result = risk.study(plan, replicates=replicates)
            page = study_report(result).write(staging)
    if not quiet:
        show_study(result, out / page.name)
        say(f"Plan: {out / plan.name}")
