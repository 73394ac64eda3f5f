"""Running the command line in this process."""

from typer.testing import CliRunner

from cohortree.cli import app


def invoke(*arguments, piped=None, color=False):
    """The command's result. Anything that would print a traceback is raised."""
    return CliRunner().invoke(
        app, list(map(str, arguments)), input=piped, color=color, catch_exceptions=False
    )


def succeed(*arguments, **options):
    result = invoke(*arguments, **options)
    assert result.exit_code == 0, result.stderr
    return result


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
