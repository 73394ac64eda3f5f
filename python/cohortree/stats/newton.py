"""Newton's method, as every regression uses it, and what it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cohortree.base.arrays import Floats, Mask
from cohortree.stats.correlations import ROWS_AT_ONCE
from cohortree.stats.design import Sampling, SimpleSample
from cohortree.stats.estimates import Estimate

VANISHING = 1e-11
"""An eigenvalue this small beside the largest counts as zero."""
_MOST_STEPS = 80
_SETTLED = 1e-9
# On standardized terms, a step this long is on its way to infinity.
_LONGEST_STEP = 2.0


class Slope(NamedTuple):
    """A log-likelihood and its derivatives, with weights that add up to 1."""

    log_likelihood: float
    score: Floats
    information: Floats


@dataclass(frozen=True, eq=False)
class Regression(Estimate):
    """A coefficient for each term, with sandwich variances.

    Attributes:
        is_finite: Which coefficients settled. The others run to infinity, as for an empty cell.
        converged: Whether the search ended at a maximum, apart from those that ran off.
        inverse: The inverse of the mean information.
    """

    is_finite: Mask
    converged: bool
    inverse: Floats

    def by_likelihood(self, people: float) -> Estimate:
        """With the variances that the model implies for a simple sample of so many people."""
        values, vectors = np.linalg.eigh(self.inverse / people)
        root = vectors * np.sqrt(np.maximum(values, 0))
        return Estimate(self.value, root, SimpleSample(np.ones(len(root))))


class Peak(NamedTuple):
    """Where the search ended. See `Regression`."""

    value: Floats
    is_finite: Mask
    converged: bool
    inverse: Floats

    def regression(self, scores: Floats, sampling: Sampling) -> Regression:
        """`scores` holds what each row adds to each term's score, and is overwritten."""
        for start in range(0, scores.shape[1], ROWS_AT_ONCE):
            part = scores[:, start : start + ROWS_AT_ONCE]
            part[:] = self.inverse @ part
        return Regression(self.value, scores, sampling, *self[1:])


def maximize(slope: Callable[[Floats], Slope], size: int, is_quadratic: bool = False) -> Peak:
    """Climb from zero. The likelihood need not be concave, and is NaN where it is undefined."""
    value, step = np.zeros((2, size))
    height, is_peak = -np.inf, False
    inverse, is_finite = np.zeros((size, size)), np.zeros(size, np.bool_)
    for _ in range(_MOST_STEPS):
        found = slope(value + step)
        is_defined = np.isfinite(found.information).all()
        if not (is_defined and found.log_likelihood >= height - 1e-10 * (1 + abs(height))):
            step /= 2
            if np.abs(step).max() < _SETTLED:
                break
            continue
        value, height = value + step, found.log_likelihood
        inverse, is_known, is_concave = _inverted(found.information)
        step = inverse @ found.score
        length = np.abs(step).max()
        is_peak = bool(length < 1e-6 and is_concave)
        is_finite = is_known & (np.abs(step) < 1e-6)
        if length < _SETTLED:
            break
        if not is_quadratic:
            step *= min(1, _LONGEST_STEP / length)
    return Peak(value, is_finite, is_peak, inverse)


def _inverted(information: Floats) -> tuple[Floats, Mask, bool]:
    """The pseudo-inverse, the coefficients that it determines, and whether all curves downward."""
    if is_definite(information):
        inverse = np.linalg.inv(information)
        return (inverse + inverse.T) / 2, np.ones(len(inverse), np.bool_), True
    curvatures, directions = np.linalg.eigh(information)
    kept = np.abs(curvatures) > VANISHING * np.abs(curvatures).max()
    curvatures, directions = curvatures[kept], directions[:, kept]
    # Without their signs, a step goes uphill even where the likelihood curves upward.
    inverse = directions / np.abs(curvatures) @ directions.T
    # The data say nothing of a coefficient that the pseudo-inverse has left out.
    is_known = np.abs((directions**2).sum(axis=1) - 1) < 1e-3
    return inverse, is_known, bool((curvatures > 0).all())


def is_definite(matrix: Floats, floor: float | None = None) -> bool:
    """Whether all of a symmetric matrix's eigenvalues exceed `floor`, at a tenth of their cost.

    By default, so that none is vanishing.
    """
    floor = VANISHING * float(np.linalg.norm(matrix)) if floor is None else floor
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix - floor * np.eye(len(matrix)))).all())
    except np.linalg.LinAlgError:
        return False
