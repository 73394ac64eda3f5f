"""The options of every command that reads a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

READING = "Reading the file"
NAMES = ("separator", "decimal", "encoding", "header_row", "sheet")

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def input_file(text: str) -> Path:
    """The file that an argument names: `-` is standard input."""
    if text != "-":
        return Path(text)
    from cohortree.io.paths import STDIN

    return STDIN


def file_argument(metavar: str, text: str) -> Any:
    return typer.Argument(
        metavar=metavar, help=f"{text} Or - for standard input.", parser=input_file
    )


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, rich_help_panel=READING)


Separator = Annotated[str | None, _option("CHAR", "The character between cells, or tab.")]
Decimal = Annotated[str | None, _option("CHAR", "The decimal mark.")]
Encoding = Annotated[str | None, _option("NAME", "The text's encoding, such as cp1250.")]
HeaderRow = Annotated[int | None, _option("N", "The row of column names; 0 for none.")]
Sheet = Annotated[str | None, _option("NAME", "An Excel sheet's name or number.")]


def reading_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The reader's options among a command's parameters."""
    options = {name: given[name] for name in NAMES if given[name] is not None}
    if options.get("separator") in _SEPARATORS:
        options["separator"] = _SEPARATORS[options["separator"]]
    return options
