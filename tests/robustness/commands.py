"""Running the command line in this process."""

from typer.testing import CliRunner

from cohortree.cli import app


def invoke(*arguments, piped=None):
    """The command's result. Anything that would print a traceback is raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), input=piped, catch_exceptions=False)


def succeed(*arguments, piped=None):
    result = invoke(*arguments, piped=piped)
    assert result.exit_code == 0, result.stderr
    return result


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
