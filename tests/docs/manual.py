"""Runs the examples of the manual's pages. As a script it needs nothing but cohortree."""

import contextlib
import io
import re
import shlex
import sys
import tempfile
import warnings
from pathlib import Path

from matplotlib import pyplot
from typer.testing import CliRunner

from cohortree import CohortreeWarning
from cohortree.cli import app

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_command(line):
    run = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], env={"COLUMNS": "200"})
    assert run.exit_code == 0, f"{line}\n{run.output}{run.exception!r}"
    return run.stdout


def run_page(page, names):
    """Run the page's examples in the working folder, and check the output that it shows."""
    text, output, last_end = page.read_text(encoding="utf-8"), None, 0
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "text" and output is not None and not text[last_end : block.start()].strip():
            printed = [line.split() for line in output.splitlines()]
            for line in filter(None, code.splitlines()):
                assert line.split() in printed, f"{page.name} shows {line!r}, but got\n{output}"
        output, last_end = None, block.end()
        if language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            output = "".join(run_command(line) for line in lines if line.startswith("cohortree "))
        elif language == "python":
            with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()) as stream:
                warnings.simplefilter("ignore", CohortreeWarning)
                exec(compile(code, page.name, "exec"), names)
            pyplot.close("all")
            output = stream.getvalue()


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    for page in [Path(argument).resolve() for argument in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run_page(page, {})
        print(f"{page.name}: passed")
