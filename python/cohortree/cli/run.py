"""The course of every command: its work, and then its notices and results, or else one error."""

import json
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from cohortree.cli import terminal
from cohortree.cli.options import export_options
from cohortree.errors import CohortreeError, CohortreeWarning, FileError, TooLargeError
from cohortree.runtime import settings

if TYPE_CHECKING:
    from cohortree.report.document import Report

Summary = tuple[Sequence[str], Sequence[str], Sequence[Sequence[str]]]
"""A few lines, and a small table's header and rows."""

# Typer gives 2 for a faulty command line, and 130 after Ctrl-C.
_STATUSES = {FileError: 3, TooLargeError: 4, CohortreeError: 1}
_WITHOUT_EFFECT = ("out", "threads", "quiet", "as_json", "dask")


class Run:
    """What a command has to show, and where its options say that it goes."""

    def __init__(self, context: typer.Context) -> None:
        self._context = context
        self._out: Path | None = context.params.get("out")
        self._exports = export_options(context.params)
        self._as_json = bool(context.params.get("as_json"))
        self._summary: Summary = ((), (), ())
        self._closing: list[str] = []
        self._document: dict[str, Any] = {}
        self._report: Report | None = None

    @property
    def command(self) -> str:
        """The command line, without the options that change no result."""
        from cohortree.io.paths import STDIN

        context = self._context
        words = ["cohortree", str(context.info_name)]
        for parameter in context.command.params:
            name = str(parameter.name)
            source, value = context.get_parameter_source(name), context.params[name]
            if name in _WITHOUT_EFFECT or not source or source.name != "COMMANDLINE":
                continue
            flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
            for item in value if isinstance(value, list | tuple) else [value]:
                words += flag if item is True else [*flag, "-" if item == STDIN else str(item)]
        return shlex.join(words)

    def conclude(
        self, summary: Summary, report: Callable[[], "Report"], staging: Path | None = None
    ) -> None:
        """Keep the summary, and make and save the report if the options need it.

        Args:
            staging: Where to write, if the command has opened the output folder itself.
        """
        from cohortree.report.record import run_record

        self._summary, self._closing = summary, ["Add --out DIR to write the report and tables."]
        if not (self._out or self._as_json):
            return
        self._report, page = report(), None
        if self._out:
            if staging:
                page = Path(self._out, self._report.write(staging, self.command).name)
            else:
                page = self._report.save(self._out, self.command, **self._exports)
            self._closing = [f"Report: {page}"]
        if self._as_json:
            record = run_record(self.command, self._report.settings, self._report.inputs, staging)
            self._document = record | {"summary": summary[0], "report": page and str(page)}

    def say(self, *lines: str) -> None:
        """Add closing lines."""
        self._closing += lines

    def show(self, notices: Sequence[str]) -> None:
        is_quiet = self._context.params.get("quiet")
        for notice in () if is_quiet else notices:
            terminal.tell("Notice", notice, typer.colors.YELLOW)
        if self._as_json:
            self._print_json(notices)
        elif not is_quiet:
            lines, header, rows = self._summary
            if header:
                terminal.say(*lines, "")
                terminal.show_table(header, rows)
                terminal.say("")
            terminal.say(*self._closing)

    def _print_json(self, notices: Sequence[str]) -> None:
        assert self._report
        # Polars writes a large table many times faster than the json module would.
        opening = json.dumps(self._document | {"notices": notices})
        tables = (
            f"{json.dumps(name)}: {t.write_json()}" for name, t in self._report.tables.items()
        )
        typer.echo(f'{opening[:-1]}, "tables": {{{", ".join(tables)}}}}}'.encode())


@contextmanager
def running(context: typer.Context) -> Iterator[Run]:
    """Run a command's work with a progress bar, then print its results, or else its one error.

    Import the analysis inside the block: Polars sizes its pool of threads when it is loaded.
    """
    if threads := context.params.get("threads"):
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    is_watched = sys.stderr.isatty() and not context.params.get("quiet")
    try:
        with (
            warnings.catch_warnings(record=True) as caught,
            terminal.progress_bar(shown=is_watched) as progress,
            settings(threads=threads, progress=progress or False),
        ):
            warnings.simplefilter("always", CohortreeWarning)
            yield (run := Run(context))
    except CohortreeError as error:
        terminal.tell("Error", str(error), typer.colors.RED)
        status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
        raise typer.Exit(status) from None
    run.show(list(dict.fromkeys(str(warning.message) for warning in caught)))
