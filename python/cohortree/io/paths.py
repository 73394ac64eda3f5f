"""Paths as users give them, and the system's errors as ours."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cohortree.errors import CohortreeError, FileError, InputTypeError, MissingFileError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """The path, with ~ expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"Expected a path, not {type(path).__name__}.")
    if "\0" in str(path):
        raise FileError(f"{path!r} is not a possible path.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises on "~$book.xlsx"


@contextmanager
def file_errors(action: str, path: Path) -> Iterator[None]:
    """Turn an error of the system into a FileError: "Cannot <action> <path>: <reason>."."""
    try:
        yield
    except CohortreeError:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"Cannot {action} {path}: {error.strerror or error}.") from error
