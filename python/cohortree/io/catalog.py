"""SAS keeps value labels apart from the data, as the formats of a catalog."""

import re
from pathlib import Path


def catalogs_beside(path: Path) -> list[Path]:
    """The catalogs that may belong to a SAS file: its namesake, then formats, or the only one."""
    found = {
        file.stem.lower(): file
        for file in path.parent.glob("*.[sS][aA][sS]7[bB][cC][aA][tT]")
        if file.is_file()
    }
    stem = path.name.lower().partition(".sas7bdat")[0]
    named = [found[name] for name in dict.fromkeys([stem, "formats"]) if name in found]
    return named or (list(found.values()) if len(found) == 1 else [])


def format_name(text: str) -> str:
    """A format without its width: SEX for SEX8. A name cannot end in a digit."""
    return re.sub(r"[\d.]+$", "", text).upper()
