"""Cluster analysis of any table."""

from cohortree.cluster.columns import KINDS, Column
from cohortree.cluster.linking import linkage
from cohortree.cluster.measuring import Distances, distances
from cohortree.cluster.methods import METHODS
from cohortree.cluster.metrics import METRICS
from cohortree.cluster.profiles import Profile, consistency, profile
from cohortree.cluster.recipe import TRANSFORMS, Recipe
from cohortree.cluster.roles import ColumnRoles, pick_columns
from cohortree.cluster.scaling import SCALES
from cohortree.cluster.styles import STYLES
from cohortree.cluster.tree import Tree

__all__ = [
    "KINDS",
    "METHODS",
    "METRICS",
    "SCALES",
    "STYLES",
    "TRANSFORMS",
    "Column",
    "ColumnRoles",
    "Distances",
    "Profile",
    "Recipe",
    "Tree",
    "consistency",
    "distances",
    "linkage",
    "pick_columns",
    "profile",
]
