"""Partitions of a table's rows, the tree that repeated partitions make, and how to judge them."""

from cohortree.partition.division import DividedTree, divide

__all__ = ["DividedTree", "divide"]
