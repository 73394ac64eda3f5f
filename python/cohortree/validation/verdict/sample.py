"""The rows that the verdict rests on, and how many independent people they are worth."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cohortree.base.arrays import Floats, Values, content_order
from cohortree.features.sampling import draw_people
from cohortree.stats.design import Design

MOST_ROWS = 5000

_MOST_PAIRS = 40


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in an order that depends only on what they hold.

    Attributes:
        weights: They add up to the number of independent people whom the rows are worth.
    """

    values: Floats
    weights: Floats
    notes: list[str]


def sample_of(values: Values, weights: Floats | None, design: Design | None, seed: int) -> Sample:
    """Whole weights count people. Any others, and a design's, are sampling weights."""
    weights = design.weights if design else weights
    if weights is not None and not (kept := weights > 0).all():
        values, weights, design = values[kept], weights[kept], design and design.rows(kept)
    notes, effect = [], 1.0
    people = len(values)
    if weights is not None and (is_survey := bool(design or (weights % 1).any())):
        effect = _design_effect(values, weights, design)
        notes.append(
            f"The verdict is weighted, and allows for a design effect of {effect:.2f}: the rows "
            f"count as {people / effect:,.0f} independent people."
        )
    elif weights is not None:
        people = int(weights.sum())
    if people > MOST_ROWS:
        notes.append(f"The verdict is from a sample of {MOST_ROWS:,} of the {people:,}.")
    worth = people / effect
    if people > MOST_ROWS or (weights is not None and not is_survey):
        size = min(people, MOST_ROWS)
        rows, times = draw_people(values, weights, size, seed)
        values, weights = values[rows.repeat(times)], None
        # The variance of drawing the sample adds to the survey's own.
        worth = 1 / ((effect - 1) / people + 1 / size)
    weights = np.ones(len(values)) if weights is None else weights
    order = content_order(values, weights) if len(values) else np.arange(0)
    scale = round(worth, 6) / (math.fsum(weights) or 1)
    return Sample(values[order].astype(np.float64), weights[order] * scale, notes)


def _design_effect(values: Values, weights: Floats, design: Design | None) -> float:
    """Kish's, or the mean effect on the columns' covariances if greater (Rao and Scott 1981)."""
    shares = weights / weights.sum()
    effect, ratios = len(shares) * float(shares @ shares), []
    if design and design.has_psus:
        width = values.shape[1]
        pairs = [[a, a + step] for step in range(1, 5) for a in range(width - step)] or [[0]]
        # Each column is in pairs that come close together.
        signs = lru_cache(6)(lambda at: _signs(np.ascontiguousarray(values[:, at]), shares))
        for pair in sorted(pairs[:_MOST_PAIRS]):
            product = np.prod([signs(column) for column in pair], axis=0)
            product -= shares @ product
            if (simple := shares @ product**2 / len(shares)) > 1e-18:
                ratios.append(float(design.variance(shares * product)) / simple)
    return round(max(effect, float(np.mean(ratios or [1]))), 2)


def _signs(column: Values, shares: Floats) -> Floats:
    """Whether each value is above the mean, centered, with 0 for a gap."""
    present = ~np.isnan(column)
    held = shares * present / (shares @ present or 1)
    above = column > held @ np.nan_to_num(column)
    signs: Floats = (above - held @ above) * present
    return signs
