"""SciPy's `linkage`, `pdist` and `cdist`, on cohortree's engine.

Whatever the engine lacks goes to SciPy, as does faulty input, so the errors are SciPy's own. The
other names of `scipy.cluster.hierarchy` and `scipy.spatial.distance` can be imported from here too.
"""

from importlib import import_module
from typing import Any

from cohortree.scipy.distance import cdist, pdist
from cohortree.scipy.hierarchy import linkage

__all__ = ["cdist", "linkage", "pdist"]


def __getattr__(name: str) -> Any:
    if not name.startswith("_"):
        for path in ("scipy.spatial.distance", "scipy.cluster.hierarchy"):
            if name in (module := import_module(path)).__all__:
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
