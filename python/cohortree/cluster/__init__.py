"""Cluster analysis of any table."""

from cohortree.cluster.linkage import METHODS, METRICS, linkage
from cohortree.cluster.tree import Tree

__all__ = ["METHODS", "METRICS", "Tree", "linkage"]
