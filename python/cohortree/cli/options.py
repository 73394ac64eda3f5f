"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from cohortree.runtime import MAX_THREADS

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write report.html, the tables and the figures here."),
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_THREADS, show_default="every core", help="Threads to use."),
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Print no summary, progress or notices.")
]
Replicates = Annotated[
    int | None,
    typer.Option(
        min=0,
        metavar="N",
        show_default="200, or fewer for large data",
        help="How often to cluster again, for each null and for stability. 0 for none.",
    ),
]
Dask = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the repeated work on this Dask scheduler's workers."),
]
