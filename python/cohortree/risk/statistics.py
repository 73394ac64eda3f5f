"""Formulas, as Polars expressions. Tests use no continuity correction."""

import math

import polars as pl
from scipy import special

SPARSE_BELOW = 5


def ordered_sum(values: pl.Expr) -> pl.Expr:
    """A sum whose last bits do not depend on the order of the rows."""
    return values.drop_nulls().cast(pl.Float64).sort().sum()


def ordered_mean_and_sd(values: pl.Series) -> tuple[float | None, float | None]:
    """The mean and standard deviation, to the same bits in any order of the rows."""
    ordered = values.drop_nulls().cast(pl.Float64).sort().to_numpy()
    mean = float(ordered.mean()) if ordered.size else None
    return mean, float(ordered.std(ddof=1)) if ordered.size > 1 else None


def chi2_against_overall(size: pl.Expr, prevalence: pl.Expr, overall: pl.Expr) -> pl.Expr:
    """Chi-square on 1 df for a group's prevalence against a fixed overall prevalence."""
    return size * (prevalence - overall) ** 2 / (overall * (1 - overall))


def has_sparse_expectation(size: pl.Expr, overall: pl.Expr) -> pl.Expr:
    """Whether too few people are expected in either state for chi-square to be trusted."""
    return (size * pl.min_horizontal(overall, 1 - overall)).round(9) < SPARSE_BELOW


def chi2_p(chi2: pl.Expr, df: int = 1) -> pl.Expr:
    """The upper tail of the chi-square distribution."""
    return chi2.map_batches(
        lambda values: pl.Series(special.chdtrc(df, values.to_numpy()), nan_to_null=True),
        return_dtype=pl.Float64,
    )


def chi2_log10_p(chi2: pl.Expr) -> pl.Expr:
    """The base-10 logarithm of p on 1 df, which stays finite where p itself rounds to 0."""
    log_half_p = (-chi2.sqrt()).map_batches(
        lambda values: pl.Series(special.log_ndtr(values.to_numpy()), nan_to_null=True),
        return_dtype=pl.Float64,
    )
    return (log_half_p + math.log(2)) / math.log(10)


def two_by_two(
    cases: pl.Expr, total: pl.Expr, other_cases: pl.Expr, other_total: pl.Expr, confidence: float
) -> list[pl.Expr]:
    """One group against another: ratios with intervals (Katz, Woolf) and Pearson's test.

    A ratio of 0 or infinity has no interval, and 0/0 is null.
    """
    a, n, c, m = (term.cast(pl.Float64) for term in (cases, total, other_cases, other_total))
    b, d = n - a, m - c
    z = float(special.ndtri((1 + confidence) / 2))

    def with_interval(name: str, ratio: pl.Expr, variance: pl.Expr) -> list[pl.Expr]:
        spread = pl.when(variance.is_finite() & (variance > 0)).then((z * variance.sqrt()).exp())
        return [
            ratio.fill_nan(None).alias(name),
            (ratio / spread).alias(f"{name}_lower"),
            (ratio * spread).alias(f"{name}_upper"),
        ]

    chi2 = ((n + m) * (a * d - b * c) ** 2 / (n * m * (a + c) * (b + d))).fill_nan(None)
    return [
        *with_interval("prevalence_ratio", (a * m) / (c * n), b / (a * n) + d / (c * m)),
        *with_interval("odds_ratio", (a * d) / (b * c), 1 / a + 1 / b + 1 / c + 1 / d),
        chi2.alias("chi2"),
        chi2_p(chi2).alias("p"),
        (pl.min_horizontal(a, b, c, d) < SPARSE_BELOW).alias("sparse"),
    ]
