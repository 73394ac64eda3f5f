"""What every command shows: results on standard output; errors, notices and progress beside it."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from cohortree.errors import CohortreeError, CohortreeWarning
from cohortree.report.wording import printable
from cohortree.runtime import Progress, settings

FAILURE = 1


@contextmanager
def running(*, threads: int | None = None, quiet: bool = False) -> Iterator[None]:
    """Run a command's work with a progress bar, then print its notices, or else its one error.

    Import the analysis inside the block: Polars sizes its pool of threads when it is loaded.
    """
    if threads:
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    try:
        with (
            warnings.catch_warnings(record=True) as caught,
            _progress_bar(shown=sys.stderr.isatty() and not quiet) as progress,
            settings(threads=threads, progress=progress or False),
        ):
            warnings.simplefilter("always", CohortreeWarning)
            yield
    except CohortreeError as error:
        _tell("Error", str(error), typer.colors.RED)
        raise typer.Exit(FAILURE) from None
    if not quiet:
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            _tell("Notice", message, typer.colors.YELLOW)


def say(text: str = "") -> None:
    """Print a line of results."""
    typer.echo(printable(text))


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a small table, with the first column and words on the left, numbers on the right."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    words = {0} | {at for row in rows for at, cell in enumerate(row) if cell[:1].isalpha()}
    columns = [
        Column(Text(printable(name)), justify="left" if at in words else "right", overflow="fold")
        for at, name in enumerate(header)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)


def _tell(kind: str, message: str, color: str) -> None:
    typer.echo(f"{typer.style(kind + ':', fg=color, bold=True)} {printable(message)}", err=True)


@contextmanager
def _progress_bar(shown: bool) -> Iterator[Progress | None]:
    if not shown:
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description:<12}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("Starting", total=1)
        # Short of 1, or the clock would stop at the end of the first stage.
        yield lambda stage, done: bar.update(
            task, description=stage.capitalize(), completed=min(done, 0.999)
        )
