"""Cluster analysis for epidemiologists, on a fast Rust engine."""

from importlib import import_module
from typing import TYPE_CHECKING

from cohortree._core import __version__
from cohortree.errors import (
    CohortreeError,
    CohortreeWarning,
    FileError,
    InputError,
    InputTypeError,
    MissingFileError,
    PlanError,
    TooLargeError,
)
from cohortree.forking import watch_forks as _watch_forks
from cohortree.runtime import settings, simd_levels

if TYPE_CHECKING:
    from cohortree.cluster import Distances, Profile, Tree, consistency, distances, linkage, profile
    from cohortree.evidence import Assessment, assess
    from cohortree.io import read, write
    from cohortree.partition import (
        Agreement,
        Choice,
        Model,
        Partition,
        agreement,
        choose_k,
        divide,
        indexes,
        kmeans,
        kmedians,
        kmedoids,
        plot_clusters,
        plot_silhouette,
        silhouette,
        twostep,
    )
    from cohortree.risk import Study, study
    from cohortree.saving import load
    from cohortree.trends import (
        ClusteredTrends,
        Trends,
        adjusted_rates,
        cluster_trends,
        compress_groups,
        joinpoint,
    )

_watch_forks()

# Loaded on first use, so that importing the package does not wait for NumPy or Polars.
_LAZY = {
    "saving": ["load"],
    "scipy": [],
    "cluster": ["Distances", "Profile", "Tree", "consistency", "distances", "linkage", "profile"],
    "evidence": ["Assessment", "assess"],
    "io": ["read", "write"],
    "partition": [
        "Agreement",
        "Choice",
        "Model",
        "Partition",
        "agreement",
        "choose_k",
        "divide",
        "indexes",
        "kmeans",
        "kmedians",
        "kmedoids",
        "plot_clusters",
        "plot_silhouette",
        "silhouette",
        "twostep",
    ],
    "risk": ["Study", "study"],
    "trends": [
        "ClusteredTrends",
        "Trends",
        "adjusted_rates",
        "cluster_trends",
        "compress_groups",
        "joinpoint",
    ],
}

__all__ = [
    "Agreement",
    "Assessment",
    "Choice",
    "ClusteredTrends",
    "CohortreeError",
    "CohortreeWarning",
    "Distances",
    "FileError",
    "InputError",
    "InputTypeError",
    "MissingFileError",
    "Model",
    "Partition",
    "PlanError",
    "Profile",
    "Study",
    "TooLargeError",
    "Tree",
    "Trends",
    "__version__",
    "adjusted_rates",
    "agreement",
    "assess",
    "choose_k",
    "cluster_trends",
    "compress_groups",
    "consistency",
    "distances",
    "divide",
    "indexes",
    "joinpoint",
    "kmeans",
    "kmedians",
    "kmedoids",
    "linkage",
    "load",
    "plot_clusters",
    "plot_silhouette",
    "profile",
    "read",
    "settings",
    "silhouette",
    "simd_levels",
    "study",
    "twostep",
    "write",
]


def __getattr__(name: str) -> object:
    for package, names in _LAZY.items():
        if name == package or name in names:
            module = import_module(f"{__name__}.{package}")
            globals()[name] = module if name == package else getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_LAZY]
