"""The screen for factors that nearly stand in for each other."""

from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree.risk.coding import Cohort
from cohortree.risk.notices import note

_ROWS_AT_ONCE = 16_384
_PAIRS_IN_NOTICE = 5


def screen_correlations(cohort: Cohort) -> pl.DataFrame:
    """Pearson's r for each pair of factors, coded and (for two quantities) raw, with a flag."""
    coded, raw = _pearson(cohort.factors), _pearson(cohort.quantities)
    flag_at = cohort.plan.correlations.flag_at
    table = (
        pl.DataFrame(
            [(*pair, raw.get(pair), r) for pair, r in coded.items()],
            schema={"factor": str, "other": str, "raw": float, "coded": float},
            orient="row",
        )
        # The digits past these depend on the order of the rows.
        .with_columns(pl.col("raw", "coded").fill_nan(None).round(10) + 0.0)
        .with_columns(near_substitutes=pl.max_horizontal(pl.col("raw", "coded").abs()) >= flag_at)
    )
    flagged = [f"{row[0]} and {row[1]}" for row in table.filter("near_substitutes").iter_rows()]
    if flagged:
        more = "; …" if len(flagged) > _PAIRS_IN_NOTICE else ""
        note(
            f"Near substitutes (|r| of {flag_at:g} or more) count twice in distances and scores: "
            f"{'; '.join(flagged[:_PAIRS_IN_NOTICE])}{more}."
        )
    return table


def _pearson(table: pl.DataFrame) -> dict[tuple[str, str], float]:
    """Each pair's r over the rows that have both values, in memory that rows do not add to."""
    width = table.width
    if width < 2:
        return {}
    centers = np.array([column.mean() for column in table], dtype=np.float64)
    products: NDArray[np.float64] = np.zeros((width, width))
    pairs, sums, squares = np.zeros((3, width, width))
    for rows in table.iter_slices(_ROWS_AT_ONCE):
        values = rows.cast(pl.Float64).to_numpy() - centers
        absent = np.isnan(values)
        values[absent] = 0.0
        present = 1.0 - absent
        products += values.T @ values
        pairs += present.T @ present
        sums += values.T @ present
        squares += (values * values).T @ present
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = squares - sums * sums / pairs
        # A column that is constant within the shared rows leaves only rounding error here.
        spread[spread <= 1e-12 * squares] = np.nan
        r = (products - sums * sums.T / pairs) / np.sqrt(spread * spread.T)
    names = table.columns
    return {(names[i], names[j]): float(r[i, j]) for i, j in combinations(range(width), 2)}
