"""Notices that reach the user twice: at once as warnings, and later in the study's report."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cohortree.errors import notify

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
