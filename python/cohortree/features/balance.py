"""How far apart two categories lie under a mixed metric, beside the z-scores of quantities.

At 1 apart, an unrelated sex or region leaves the quantities' clusters alone. But a list of
symptoms would then lose to an unrelated age, so categories that carry the pattern lie 2 apart,
as the z-scores of an even yes/no column do.
"""

from dataclasses import replace

import numpy as np

from cohortree.base import notify, option
from cohortree.base.arrays import Floats, Values
from cohortree.features.recipe import Recipe

_FEWEST_CATEGORIES = 3
_MARGIN = 1.1
# Kurtosis less squared skewness is 3 for a normal curve, 1.8 for an even spread, 1 for two points.
_TWO_PEAKS = 1.65
_MOST_COORDINATES = 1000


def balanced(recipe: Recipe, points: Values, weights: Floats | None) -> Recipe:
    """The recipe, with weights that put categories 2 apart if they carry the pattern.

    They do if their first principal component is larger than that of the quantities and than chance
    would give. If they are fewer than the quantities, those must also show no pattern of their own.
    """
    spans = recipe.spans
    is_category = np.array(
        [
            column.kind == "nominal" or (column.kind != "numeric" and _is_pair(points[:, span]))
            for column, span in zip(recipe.columns, spans, strict=True)
        ]
    )
    many = is_category.sum() >= _FEWEST_CATEGORIES
    if is_category.all() or not many or points.shape[1] > _MOST_COORDINATES:
        return recipe
    widths = np.array([span.stop - span.start for span in spans])
    shares = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
    means = shares @ points
    centered = points - means
    centered *= np.sqrt(shares)[:, np.newaxis]
    covariance = centered.T @ centered
    # Scaled as in multiple correspondence analysis, so that a column alone has eigenvalues of 1.
    by_share = means * recipe.metric.indicator_height
    sizes = np.where(np.repeat(widths > 1, widths), by_share, covariance.diagonal())
    roots = np.sqrt(np.where(sizes > 0, sizes, 1))
    shared, own = covariance / np.outer(roots, roots), np.repeat(is_category, widths)
    first, rival = (np.linalg.eigvalsh(shared[np.ix_(at, at)])[-1] for at in (own, ~own))
    chance, unrelated = ((1 + np.sqrt(at.sum() * (shares @ shares))) ** 2 for at in (own, ~own))
    is_outvoted = 2 * is_category.sum() < len(spans) and (
        rival > _MARGIN * unrelated or _any_has_two_peaks(points[:, ~own] - means[~own], shares)
    )
    if is_outvoted or first <= _MARGIN * max(rival, chance):
        return recipe
    notify(
        "The categories go together more than the quantities do, so any two lie 2 apart in place "
        f"of 1. To weigh the columns yourself, use {option('column_weights')}."
    )
    weight = 2.0 if recipe.metric.kernel == "cityblock" else 4.0
    return replace(recipe, column_weights=tuple(np.where(is_category, weight, 1.0).tolist()))


def _any_has_two_peaks(centered: Floats, shares: Floats) -> bool:
    second, third, fourth = (shares @ centered**power for power in (2, 3, 4))
    return bool((fourth * second - third**2 < _TWO_PEAKS * second**3).any())


def _is_pair(values: Values) -> bool:
    return bool(((values == 0) | (values == 1)).all())
