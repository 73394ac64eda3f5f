"""Checks of plain arguments, with errors that name the argument and its value."""

from collections.abc import Collection
from numbers import Integral

from cohortree.errors import InputError, suggest


def whole_number(value: object, name: str, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(value)


def one_of(value: object, name: str, choices: Collection[str]) -> str:
    """The choice that the value spells, in any case and with spaces or hyphens for underscores."""
    spelled = str(value).strip().lower().replace("-", "_").replace(" ", "_")
    if spelled not in choices:
        hint = suggest(spelled, choices) or f" Choose from {', '.join(choices)}."
        raise InputError(f"There is no {name} {value!r}.{hint}")
    return spelled
