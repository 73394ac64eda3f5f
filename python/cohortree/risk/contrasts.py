"""Factors and sets of factors compared between exposure levels, with no use of the clusters."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree.errors import PlanError
from cohortree.risk.coding import Cohort
from cohortree.risk.exposure import Levels
from cohortree.risk.statistics import two_by_two
from cohortree.runtime import report_progress

REST = "(the rest)"
"""In place of a level: everybody in the other levels."""

_WORDS_AT_ONCE = 1 << 17

FactorSet = tuple[int, ...]
"""Factors by their position in the plan, ascending."""


class SetCounter:
    """Counts the people of each exposure level who have every factor of a set, 64 at a time."""

    def __init__(self, cohort: Cohort) -> None:
        self.totals = np.array([level.sum() for level in cohort.exposure], dtype=np.int64)
        self._bits = [_packed(cohort.factors.filter(level)) for level in cohort.exposure]

    def count(self, sets: Sequence[FactorSet]) -> NDArray[np.int64]:
        """A row for each set and a column for each level."""
        longest = max(map(len, sets))
        # Repeating a member changes no intersection, and lets sets of all sizes share one array.
        members = np.array([(*chosen, *chosen[:1] * (longest - len(chosen))) for chosen in sets])
        counts = np.empty((len(sets), len(self._bits)), dtype=np.int64)
        for level, bits in enumerate(self._bits):
            report_progress("Contrasting", level / len(self._bits))
            step = max(1, _WORDS_AT_ONCE // bits.shape[1])
            for start in range(0, len(sets), step):
                first, *others = members[start : start + step].T
                shared = bits[first]
                for other in others:
                    shared &= bits[other]
                counts[start : start + step, level] = np.bitwise_count(shared).sum(axis=1)
        return counts


def contrast_factors(cohort: Cohort) -> pl.DataFrame:
    """Prevalence and odds ratios between exposure levels, for having all of a set of factors.

    The sets are each factor, each pair, the plan's own sets and the top-ranked larger ones. Each
    level is compared with each other level and with the rest.
    """
    plan, levels = cohort.plan, cohort.levels
    if levels is None:
        raise PlanError("Contrasts compare exposure levels, and the plan has no [exposure].")
    names = list(plan.factors)
    counter = SetCounter(cohort)
    kinds: dict[FactorSet, str] = {(position,): "single" for position in range(len(names))}
    kinds |= dict.fromkeys(combinations(range(len(names)), 2), "pair")
    top = _top_sets(cohort, levels, counter)
    kinds |= dict.fromkeys(top, "top")
    for chosen in plan.contrasts.sets:
        kinds[tuple(sorted(map(names.index, chosen)))] = "chosen"

    sets = pl.DataFrame(
        {
            "factors": [" + ".join(names[position] for position in chosen) for chosen in kinds],
            "label": [" + ".join(plan.label_of(names[p]) for p in chosen) for chosen in kinds],
            "set_size": [len(chosen) for chosen in kinds],
            "kind": list(kinds.values()),
            "rank": pl.Series([top.get(chosen) for chosen in kinds], dtype=pl.Int64),
        }
    )
    counts = counter.count(list(kinds))
    compared = pl.concat(
        sets.hstack(_side_by_side(counts, counter.totals, levels, level, versus))
        for level, versus in _comparisons(levels)
    )
    return _with_ratios(compared, plan.contrasts.confidence)


def _comparisons(levels: Levels) -> list[tuple[str, str]]:
    """Each pair of levels, the focus first and the reference second; then each with the rest."""
    ranked = sorted(levels.names, key=lambda n: (n != levels.focus, n == levels.reference))
    pairs = sorted(combinations(ranked, 2), key=lambda pair: pair[1] != levels.reference)
    return [*pairs, *((name, REST) for name in ranked)]


def _side_by_side(
    counts: NDArray[np.int64], totals: NDArray[np.int64], levels: Levels, level: str, versus: str
) -> pl.DataFrame:
    own = levels.names.index(level)
    others = [i for i, name in enumerate(levels.names) if i != own and versus in (name, REST)]
    return pl.DataFrame(
        {
            "level": level,
            "versus": versus,
            "people": counts[:, own],
            "total": np.full(len(counts), totals[own]),
            "versus_people": counts[:, others].sum(axis=1),
            "versus_total": np.full(len(counts), totals[others].sum()),
        }
    )


def _with_ratios(compared: pl.DataFrame, confidence: float) -> pl.DataFrame:
    a, n, c, m = map(pl.col, ("people", "total", "versus_people", "versus_total"))
    return compared.with_columns(
        (a / n).alias("prevalence"),
        (c / m).alias("versus_prevalence"),
        *two_by_two(a, n, c, m, confidence),
    )


def _top_sets(cohort: Cohort, levels: Levels, counter: SetCounter) -> dict[FactorSet, int]:
    """For each size, the sets of scored factors most surely raised in the focus level, with ranks.

    They are ranked by the lower limit of the prevalence ratio, since the ratio itself would put
    first whichever rare set happened to miss the reference level.
    """
    settings = cohort.plan.contrasts
    scored = [i for i, factor in enumerate(cohort.plan.factors.values()) if factor.scored]
    top: dict[FactorSet, int] = {}
    for size in settings.top_sizes if settings.top else ():
        if candidates := list(combinations(scored, size)):
            counts = counter.count(candidates)
            compared = _side_by_side(counts, counter.totals, levels, levels.focus, levels.reference)
            ranked = (
                _with_ratios(compared.with_row_index(), settings.confidence)
                .drop_nulls("prevalence_ratio_lower")
                .sort("prevalence_ratio_lower", descending=True, maintain_order=True)
            )
            best = ranked["index"].head(settings.top)
            top |= {candidates[index]: rank for rank, index in enumerate(best, start=1)}
    return top


def _packed(factors: pl.DataFrame) -> NDArray[np.uint64]:
    """A row of bits for each factor, a bit for each person."""
    packed = np.array([np.packbits(factor.to_numpy()) for factor in factors])
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
