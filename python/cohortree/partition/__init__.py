"""Partitions of a table's rows, the tree that repeated partitions make, and how to judge them."""

from cohortree.partition.centers import STARTS, kmeans, kmedians
from cohortree.partition.comparing import Agreement, agreement
from cohortree.partition.division import DividedTree, divide
from cohortree.partition.medoids import kmedoids
from cohortree.partition.model import Model
from cohortree.partition.result import Partition
from cohortree.partition.silhouettes import silhouette
from cohortree.partition.two_step import twostep

__all__ = [
    "STARTS",
    "Agreement",
    "DividedTree",
    "Model",
    "Partition",
    "agreement",
    "divide",
    "kmeans",
    "kmedians",
    "kmedoids",
    "silhouette",
    "twostep",
]
