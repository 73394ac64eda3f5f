"""Which packages may import which, as docs/contributing.md lays out."""

import ast
from pathlib import Path

import pytest

import cohortree

ROOT = Path(cohortree.__file__).parent
FORBIDDEN = {
    "io": {"cluster", "partition", "evidence", "risk", "trends"},
    "trends": {"cluster", "partition", "evidence", "risk"},
    "cluster": {"partition", "evidence", "risk", "trends"},
    "partition": {"evidence", "risk", "trends"},
    "evidence": {"risk", "trends"},
    "risk": {"trends"},
}


def imported_at_load(path):
    """The parts of cohortree that a file imports outside any function or condition."""
    names = []
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("cohortree.")}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_a_package_loads_nothing_above_or_beside_it(package):
    imports = {path.name: imported_at_load(path) for path in (ROOT / package).glob("*.py")}
    assert "errors" in set().union(*imports.values())
    forbidden = FORBIDDEN[package] | {"workflows", "report", "cli"}
    assert not {name: found & forbidden for name, found in imports.items() if found & forbidden}
