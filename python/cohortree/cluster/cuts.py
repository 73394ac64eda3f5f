"""Cutting a tree. A cut undoes the last steps, so it is known by the number of parts it leaves."""

import numpy as np
from numpy.typing import NDArray

from cohortree.arguments import real_number, whole_number
from cohortree.cluster.arrays import Floats, Indexes, Places
from cohortree.cluster.dendrogram import TIE_TOLERANCE, Dendrogram
from cohortree.errors import InputError, count, notify

TIE_POLICIES = ("notice", "ignore", "error", "skip", "fewer", "more")


def parts_for_count(tree: Dendrogram, k: object, min_size: object) -> int:
    """Into how many parts the tree must be cut for `k` of them to be large enough."""
    k = whole_number(k, "k", 1, tree.n_leaves)
    if min_size is None:
        return k
    large = clusters_by_parts(tree, min_size)
    if large.max() < k:
        raise InputError(
            f"No cut gives {count(k, 'cluster')} of at least {min_size:,}; "
            f"the most is {large.max():,}. Lower k or min_size."
        )
    return int(np.argmax(large == k)) + 1


def clusters_by_parts(tree: Dendrogram, min_size: object) -> Places:
    """How many parts are large enough, when the tree is cut into 1, 2, ... parts."""
    least, before, (starts, ends) = _least_size(min_size), weight_before(tree), tree.spans
    left, right = before[tree.splits] - before[starts], before[ends] - before[tree.splits]
    gained = (left >= least).astype(int) + (right >= least) - (left + right >= least)
    return np.cumsum(np.concatenate([[before[-1] >= least], gained[::-1]]))


def parts_at_height(heights: Floats, height: float) -> int:
    """Keeps each step that is at or below the height, along with all the steps it builds on."""
    # Each step joined the closest pair, so any step that is lower than an earlier one builds on it.
    is_low = (
        heights <= height + TIE_TOLERANCE * abs(height) if np.isfinite(height) else heights < height
    )
    kept = len(heights) if is_low.all() else int(is_low.argmin())
    if reversed_steps := int(is_low[kept:].sum()):
        notify(
            "The tree has reversals at this height: the cut undoes "
            f"{count(reversed_steps, 'merge')} that it would keep but for a merge beneath on its "
            "far side."
        )
    return len(heights) + 1 - kept


def settle_ties(tree: Dendrogram, parts: int, k: int, policy: str) -> int | None:
    """The parts to cut into under the policy, or None to skip this cut."""
    if policy == "ignore":
        return parts
    if policy != "notice" and (level := _level_around(tree, parts)):
        if policy == "error":
            raise InputError(
                f"Ties allow no cut at {count(k, 'cluster')}: {tie_at(tree, parts)}. "
                "Choose with ties='fewer' or ties='more'."
            )
        if policy == "skip":
            return None
        parts = level[policy == "more"]
    if reason := tie_at(tree, parts):
        notify(f"Ties decided the cut at {count(k, 'cluster')}: {reason}.")
    return parts


def tie_at(tree: Dendrogram, parts: int) -> str | None:
    """How a tie put some rows on one side of the cut rather than the other, if one did."""
    if level := _level_around(tree, parts):
        return f"merges at one height lead from {level[1]:,} clusters straight to {level[0]:,}"
    steps, rivals = tree.ties[tree.ties[:, 0] < tree.n_leaves - parts].T
    part_of = edges(tree, parts).searchsorted
    if crossing := (part_of(tree.splits[steps], "right") != part_of(rivals, "right")).sum():
        return (
            f"{count(crossing, 'merge')} could as well have gone to another of the clusters, "
            "so another seed may give other clusters"
        )
    if any(_differs(tree, other, parts) for other in tree.alternatives):
        return "another seed settles the lower merges otherwise, and gives other clusters"
    return None


def labels(
    tree: Dendrogram, parts: int, min_size: object, sequence: Indexes | None = None
) -> NDArray[np.int32]:
    """Each leaf's cluster, or 0 if that is too small.

    Clusters are numbered from left to right, or as they first appear in a `sequence` of leaves.
    """
    bounds = edges(tree, parts)
    is_cluster = np.diff(weight_before(tree)[bounds]) >= _least_size(min_size)
    numbers = np.cumsum(is_cluster, dtype=np.int32) * is_cluster
    if sequence is not None:
        first_seen = np.minimum.reduceat(np.argsort(sequence)[tree.order], bounds[:-1])
        numbers[is_cluster] = np.argsort(np.argsort(first_seen[is_cluster])) + 1
    result = np.empty(tree.n_leaves, np.int32)
    result[tree.order] = np.repeat(numbers, np.diff(bounds))
    return result


def _differs(tree: Dendrogram, other: Dendrogram, parts: int) -> bool:
    by_row = np.arange(tree.n_leaves, dtype=np.uint32)
    return not np.array_equal(labels(tree, parts, None, by_row), labels(other, parts, None, by_row))


def _level_around(tree: Dendrogram, parts: int) -> tuple[int, int] | None:
    """If the cut falls among steps of one height, the nearest fewer and more parts that do not."""
    heights, kept = tree.heights, tree.n_leaves - parts
    if not 0 < kept < len(heights):
        return None
    level = heights[kept]
    if abs(heights[kept - 1] - level) > TIE_TOLERANCE * level:
        return None
    others = np.flatnonzero(np.abs(heights - level) > TIE_TOLERANCE * level)
    first = others[others < kept].max(initial=-1) + 1
    end = others[others > kept].min(initial=len(heights))
    return tree.n_leaves - int(end), tree.n_leaves - int(first)


def edges(tree: Dendrogram, parts: int) -> Places:
    """The places in `order` where parts begin, and then the end."""
    return np.concatenate([[0], np.sort(tree.splits[tree.n_leaves - parts :]), [tree.n_leaves]])


def weight_before(tree: Dendrogram) -> Floats:
    """The total weight to the left of each place in `order`, and then the whole weight."""
    if tree.weights is None:
        return np.arange(tree.n_leaves + 1.0)
    return np.concatenate([[0.0], np.cumsum(tree.weights[tree.order])])


def _least_size(min_size: object) -> float:
    least = 0.0 if min_size is None else real_number(min_size, "min_size")
    if least < 0:
        raise InputError(f"min_size must not be negative, but is {min_size!r}.")
    # Ten weights of 0.1 reach a size of 1, though their sum falls just short of it.
    return least * (1 - TIE_TOLERANCE)
