"""Moments that do not depend on the order of the rows, and the tails of tests."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cohortree.cluster.arrays import Floats

SPARSE_BELOW = 5
"""Below this expected count, chi-square's p is not to be trusted."""

_SMALLEST_P = 1e-300
_TERMS = np.arange(1, 200)


def ordered_sum(terms: Floats) -> Any:
    """The sum along the last axis, leaving out NaN."""
    ordered = np.sort(terms, axis=-1)
    # NaN sorts last.
    return (np.nansum if np.isnan(ordered[..., -1:]).any() else np.sum)(ordered, axis=-1)


def ordered_mean(values: Floats, weights: Floats | None = None) -> Any:
    """The mean along the last axis, leaving out NaN."""
    terms = values if weights is None else values * weights
    with np.errstate(invalid="ignore"):
        return ordered_sum(terms) / _total_weight(values, weights)


def mean_and_sd(
    values: Floats, weights: Floats | None = None, *, sample: bool = True
) -> tuple[Any, Any]:
    """The mean and standard deviation along the last axis, leaving out NaN.

    A `sample` has the divisor n - 1.
    """
    low = np.fmin.reduce(values, axis=-1, keepdims=True)
    # In units of a power of two near the range, so that squares neither overflow nor vanish.
    unit = np.ldexp(0.5, np.frexp(np.fmax.reduce(values, axis=-1, keepdims=True) - low)[1])
    shifted = values - low
    shifted /= unit
    mean = ordered_mean(shifted, weights)
    shifted -= np.expand_dims(mean, -1)
    mean_square = ordered_mean(np.square(shifted, out=shifted), weights)
    total = _total_weight(values, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = mean_square * total / (total - sample * _one_row(weights))
    return low[..., 0] + mean * unit[..., 0], np.sqrt(variance) * unit[..., 0]


def degrees_of_freedom(weights: Floats) -> float:
    return float(ordered_sum(weights)) - _one_row(weights)


def chi2_tail(chi2: ArrayLike, df: float) -> tuple[Floats, Floats]:
    """p and its base-10 logarithm, which stays finite where p itself rounds to 0."""
    from scipy import special

    x, a = np.atleast_1d(np.asarray(chi2, np.float64)) / 2, df / 2
    p = special.gammaincc(a, x)
    far = x[p < _SMALLEST_P]
    # The asymptotic series of the incomplete gamma function.
    series = 1 + np.cumprod((a - _TERMS) / far[:, np.newaxis], axis=1).sum(axis=1)
    return p, _log10(p, special.xlogy(a - 1, far) - far - special.gammaln(a) + np.log(series))


def f_tail(f: float, df: float, residual_df: float) -> tuple[float, float]:
    """Like `chi2_tail`, for an F ratio."""
    from scipy import special

    if math.isinf(f):
        return 0.0, -math.inf
    if (p := float(special.fdtrc(df, residual_df, f))) >= _SMALLEST_P:
        return p, math.log10(p)
    # The incomplete beta function as a hypergeometric series in the odds.
    a, b, odds = residual_df / 2, df / 2, residual_df / (df * f)
    series = 1 + np.cumprod((b - _TERMS) / (a + _TERMS) * odds).sum()
    log_p = a * math.log(odds) - (a + b - 1) * math.log1p(odds) - special.betaln(a, b)
    return p, float(log_p + math.log(series / a)) / math.log(10)


def _log10(p: Floats, far_logs: Floats) -> Floats:
    logs = np.log(np.maximum(p, _SMALLEST_P))
    logs[p < _SMALLEST_P] = far_logs
    return logs / math.log(10)


def _total_weight(values: Floats, weights: Floats | None) -> Any:
    seen = ~np.isnan(values)
    if weights is not None:
        return ordered_sum(seen * weights)
    return values.shape[-1] if seen.all() else seen.sum(axis=-1)


def _one_row(weights: Floats | None) -> float:
    """The 1 of n - 1. It shrinks with weights below 1, whose total may not even reach 1."""
    return 1.0 if weights is None else min(1.0, float(weights.min()))
