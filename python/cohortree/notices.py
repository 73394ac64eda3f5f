"""Notices that reach the user twice: at once as warnings, and later in the study's report."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from cohortree.errors import CohortreeWarning, notify

_collected: ContextVar[list[str]] = ContextVar("notices")


def note(message: str) -> None:
    """Issue a notice, and keep it if a study is collecting them."""
    _collected.get([]).append(message)
    notify(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather the notices issued inside the block."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def silenced() -> AbstractContextManager[None]:
    """A block in which no notice is shown."""
    return warnings.catch_warnings(action="ignore", category=CohortreeWarning)
