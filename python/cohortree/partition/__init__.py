"""Partitions of a table's rows, the tree that repeated partitions make, and how to judge them."""

from cohortree.partition.centers import STARTS, kmeans, kmedians
from cohortree.partition.choosing import Choice, choose_k
from cohortree.partition.comparing import Agreement, agreement
from cohortree.partition.division import DividedTree, divide
from cohortree.partition.medoids import kmedoids
from cohortree.partition.model import Model
from cohortree.partition.result import Partition
from cohortree.partition.silhouettes import silhouette
from cohortree.partition.squares import indexes
from cohortree.partition.two_step import twostep
from cohortree.partition.views import plot_clusters, plot_silhouette

__all__ = [
    "STARTS",
    "Agreement",
    "Choice",
    "DividedTree",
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
]
