"""Linear, logistic and Poisson regression."""

from typing import Literal

import numpy as np
from scipy import special

from cohortree.base.arrays import Floats, Mask
from cohortree.stats.correlations import ROWS_AT_ONCE
from cohortree.stats.design import Sampling
from cohortree.stats.newton import VANISHING, Regression, Slope, is_definite, maximize

Link = Literal["identity", "logit", "log"]


def regress(
    terms: Floats, outcome: Floats, sampling: Sampling, link: Link, ridge: float = 0.0
) -> Regression:
    """Fit a model. `terms` has a row for each term, of about unit scale, and the first is all 1."""
    shares = sampling.weights / sampling.weights.sum()
    penalty = np.full(len(terms), ridge)
    penalty[0] = 0

    def slope(coefficients: Floats) -> Slope:
        predictor = coefficients @ terms
        cumulant, mean, spread = _family(predictor, link)
        return Slope(
            shares @ (outcome * predictor - cumulant) - penalty @ coefficients**2 / 2,
            terms @ (shares * (outcome - mean)) - penalty * coefficients,
            weighted_products(terms, shares * spread) + np.diag(penalty),
        )

    peak = maximize(slope, len(terms), is_quadratic=link == "identity")
    residuals = shares * (outcome - _family(peak.value @ terms, link)[1])
    return peak.regression(terms * residuals, sampling)


def _family(predictor: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
    """The cumulant function, and its two derivatives: the mean and the variance."""
    if link == "identity":
        return predictor**2 / 2, predictor, np.ones_like(predictor)
    if link == "logit":
        mean = special.expit(predictor)
        return np.logaddexp(0, predictor), mean, mean * (1 - mean)
    mean = np.exp(np.minimum(predictor, 50))
    return mean, mean, mean


def weighted_products(terms: Floats, weights: Floats) -> Floats:
    """The weighted sum of each two terms' products. It copies only a few of the rows at a time."""
    products, step = np.zeros((len(terms), len(terms))), ROWS_AT_ONCE
    for start in range(0, len(weights), step):
        part, own = terms[:, start : start + step], weights[start : start + step]
        if (own >= 0).all():
            # An array times its own transpose takes half the time.
            part = part * np.sqrt(own)
            products += part @ part.T
        else:
            products += (part * own) @ part.T
    return products


def identified(terms: Floats, weights: Floats) -> Mask:
    """Which terms are no combination of the others, among the rows that have weight."""
    products = weighted_products(terms, weights)
    inverse = np.linalg.pinv(products, rcond=VANISHING, hermitian=True)
    known: Mask = np.abs(np.diag(inverse @ products) - 1) < 1e-3
    return known


def independent(terms: Floats, weights: Floats) -> Floats:
    """The terms without those that are combinations of earlier ones, and so change no fit."""
    return terms[independent_places(terms, weights)]


def independent_places(terms: Floats, weights: Floats) -> list[int]:
    products, kept = weighted_products(terms, weights), list[int]()
    if is_definite(products):
        return list(range(len(terms)))
    for term in range(len(terms)):
        values = np.linalg.eigvalsh(products[np.ix_([*kept, term], [*kept, term])])
        if values[0] > VANISHING * values[-1]:
            kept.append(term)
    return kept


def standardized(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row as z-scores with 0 for a gap, then the means and standard deviations."""
    means, deviations = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    deviations[deviations == 0] = 1
    return np.nan_to_num((values - means[:, None]) / deviations[:, None]), means, deviations
