"""Checks a tree against the textbook algorithm, which is the only test that ties allow."""

import numpy as np
from scipy.spatial.distance import squareform

ON_SQUARES = ("ward", "centroid", "median")


def replay(tree, condensed, beta=-0.25):
    """Fails unless each step joins a closest pair of the clusters left, at their distance."""
    method, count = tree.method, tree.n_leaves
    power = 2 if method in ON_SQUARES else 1
    costs = squareform(np.asarray(condensed, dtype=float) ** power)
    totals, inside, sizes = costs.copy(), np.zeros(count), np.ones(count)
    np.fill_diagonal(costs, np.inf)
    slots, live = list(range(count)), np.ones(count, dtype=bool)
    nearest = costs.min(axis=1)
    assert len(tree.children) == count - 1
    for step, (pair, height) in enumerate(zip(tree.children, tree.heights, strict=True)):
        a, b = (slots[node] for node in pair)
        cost, least = costs[a, b], nearest.min()
        assert cost <= least * (1 + 1e-9), f"step {step} costs {cost}, but a pair costs {least}"
        assert abs(height**power - cost) <= 1e-9 * cost, f"step {step}: {height**power}, {cost}"

        live[[a, b]] = False
        if method == "within":
            inside[a] += inside[b] + totals[a, b]
            totals[a] = totals[:, a] = totals[a] + totals[b]
            joint = sizes[a] + sizes[b] + sizes[live]
            new = (inside[a] + inside[live] + totals[a, live]) / (joint * (joint - 1) / 2)
        else:
            weights = sizes[a], sizes[b], sizes[live]
            new = _lance_williams(method, costs[a, live], costs[b, live], cost, *weights, beta)
        changed = live & (nearest == np.minimum(costs[a], costs[b]))
        costs[b] = costs[:, b] = np.inf
        costs[a, live] = costs[live, a] = np.maximum(new, 0)
        live[a], sizes[a] = True, sizes[a] + sizes[b]
        changed[[a, b]] = True
        nearest = np.minimum(nearest, costs[a])
        nearest[changed] = costs[changed].min(axis=1)
        slots.append(a)


def _lance_williams(method, to_a, to_b, between, a, b, other, beta):
    match method:
        case "single":
            return np.minimum(to_a, to_b)
        case "complete":
            return np.maximum(to_a, to_b)
        case "average":
            return (a * to_a + b * to_b) / (a + b)
        case "weighted":
            return (to_a + to_b) / 2
        case "centroid":
            return (a * to_a + b * to_b) / (a + b) - a * b * between / (a + b) ** 2
        case "median":
            return (to_a + to_b) / 2 - between / 4
        case "ward":
            return ((a + other) * to_a + (b + other) * to_b - other * between) / (a + b + other)
        case "flexible":
            return (1 - beta) / 2 * (to_a + to_b) + beta * between
    raise ValueError(method)
