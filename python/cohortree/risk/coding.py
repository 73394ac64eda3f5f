"""Coding each factor as at risk or not."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import polars as pl

from cohortree.errors import InputError, count, suggest
from cohortree.risk.exposure import Levels, find_levels, level_indicators
from cohortree.risk.loading import blaming
from cohortree.risk.notices import note
from cohortree.risk.plan import Code, Factor, Plan
from cohortree.risk.sample import Sample
from cohortree.risk.sentences import listing
from cohortree.risk.values import code_text, is_one_of, is_quantity, parse_numbers


@dataclass(frozen=True)
class Rule:
    """A factor's rule with its threshold settled, so that it can code anybody."""

    kind: Literal["at_least", "at_most", "one_of"]
    threshold: float | None = None
    codes: tuple[Code, ...] = ()

    def __str__(self) -> str:
        if self.threshold is None:
            return listing([code_text(code) for code in self.codes], "or")
        return f"{self.threshold:.10g} or {'more' if self.kind == 'at_least' else 'less'}"

    def at_risk(self, values: pl.Series) -> pl.Series:
        """Whether each value is risky; null where there is no value."""
        if self.threshold is None:
            return is_one_of(values, self.codes)
        numbers = values if values.dtype.is_float() else parse_numbers(values)
        return numbers >= self.threshold if self.kind == "at_least" else numbers <= self.threshold


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The people analysed, coded. Every frame has their rows, in input order.

    Attributes:
        plan: The plan that coded them.
        keys: Each person's key.
        factors: A true/false column for each factor.
        quantities: The uncoded values of the factors that are quantities.
        exposure: A true/false column for each exposure level; no columns without an exposure.
        levels: The exposure's levels, if the plan has one.
        rules: Each factor's rule.
        coding: The coding table.
    """

    plan: Plan
    keys: pl.Series
    factors: pl.DataFrame
    quantities: pl.DataFrame
    exposure: pl.DataFrame
    levels: Levels | None
    rules: dict[str, Rule]
    coding: pl.DataFrame

    def __len__(self) -> int:
        return self.keys.len()

    def __repr__(self) -> str:
        return f"<Cohort: {len(self):,} people, {count(self.factors.width, 'factor')}>"

    @property
    def indicators(self) -> pl.DataFrame:
        """The true/false columns of the factors, then those of the exposure."""
        return self.factors.hstack(self.exposure.get_columns())

    @property
    def clustering_weights(self) -> dict[str, float]:
        """The indicators that enter the clustering, each with its weight."""
        weights = {name: f.weight for name, f in self.plan.factors.items() if f.clustered}
        if self.levels and self.plan.exposure:
            # In the levels' own order, so that the order of `cluster_on` cannot settle a tie.
            for level in sorted(self.levels.clustered):
                weights[self.levels.column(level)] = self.plan.exposure.weight
        return weights


def find_threshold(values: pl.Series, risky: Literal["high", "low"], share: float = 0.2) -> float:
    """The observed value, inclusive, whose tail holds nearest to `share` of all the rows.

    Of two equally near, the one with the larger tail. Null rows count as outside the tail.
    """
    if risky not in ("high", "low") or not 0 < share < 1:
        raise InputError(
            f"risky is 'high' or 'low' and share is between 0 and 1: {risky}, {share}."
        )
    ordered = parse_numbers(values).drop_nulls().sort(descending=risky == "high")
    if ordered.is_empty():
        raise InputError("there is no number to take a threshold from.")
    # In exact fractions, or rounding would decide between two tails that are equally near.
    target = Fraction(str(share)) * values.len()
    reaching = ordered[min(math.ceil(target), ordered.len()) - 1]
    run = (ordered == reaching).arg_true()
    short_tail, long_tail = run[0], run[-1] + 1
    if short_tail and target - short_tail < long_tail - target:
        return float(ordered[short_tail - 1])
    return float(reaching)


def code_factors(sample: Sample) -> Cohort:
    """Settle each factor's threshold on the people analysed, and code them."""
    plan, people = sample.plan, sample.analyzed
    rules, factors, rows = {}, [], []
    for name, factor in plan.factors.items():
        values = people.values.get_column(name)
        with blaming(f"factors.{name}"):
            rules[name] = rule = _settle(factor, values)
            at_risk = rule.at_risk(values).fill_null(False).alias(name)
            _require_both_states(at_risk, rule, values, plan.column_of(name))
        _note_unused_codes(rule, values)
        factors.append(at_risk)
        rows.append(_coding_row(sample, rule, at_risk))

    levels, exposure = None, pl.DataFrame()
    if plan.exposure and people.exposure is not None:
        levels = find_levels(plan.exposure, people.exposure)
        exposure = level_indicators(levels, people.exposure)
        for name in set(exposure.columns) & set(plan.factors):
            with blaming(f"factors.{name}"):
                raise InputError("this name belongs to a level of the exposure. Choose another.")
    floats = dict.fromkeys(["threshold", "target", "lowest", "highest"], pl.Float64)
    coding = pl.DataFrame(rows, schema_overrides=floats)
    quantities = pl.DataFrame([c for c in people.values if plan.factors[c.name].is_ordered])
    return Cohort(
        plan, people.keys, pl.DataFrame(factors), quantities, exposure, levels, rules, coding
    )


def _settle(factor: Factor, values: pl.Series) -> Rule:
    if factor.risky:
        threshold = find_threshold(values, factor.risky, factor.share)
        return Rule("at_least" if factor.risky == "high" else "at_most", threshold)
    if factor.one_of:
        return Rule("one_of", codes=factor.one_of)
    if factor.at_least is not None:
        return Rule("at_least", factor.at_least)
    return Rule("at_most", factor.at_most)


def _require_both_states(at_risk: pl.Series, rule: Rule, values: pl.Series, column: str) -> None:
    if at_risk.any() and not at_risk.all():
        return
    seen = values.drop_nulls().unique().sort()
    if seen.is_empty():
        found = "It has no values"
    elif seen.len() > 8 and is_quantity(seen):
        found = f"It runs from {code_text(seen[0])} to {code_text(seen[-1])}"
    else:
        found = f"Its values are {', '.join(map(code_text, seen[:8]))}{' …' * (seen.len() > 8)}"
    who = "everybody" if at_risk.any() else "nobody"
    raise InputError(f"{who} is at risk when {column} is {rule}. {found} in the people analysed.")


def _note_unused_codes(rule: Rule, values: pl.Series) -> None:
    seen = values.unique().drop_nulls() if rule.codes else values
    for code in rule.codes:
        if not is_one_of(seen, [code]).any():
            hint = suggest(code, seen.cast(pl.String)) if isinstance(code, str) else ""
            note(f"factors.{values.name}: nobody analysed has the value {code!r}.{hint}")


def _coding_row(sample: Sample, rule: Rule, at_risk: pl.Series) -> dict[str, Any]:
    name, plan = at_risk.name, sample.plan
    factor = plan.factors[name]
    values, others = (p.values.get_column(name) for p in (sample.analyzed, sample.incomplete))
    numbers = values.cast(pl.Float64) if factor.is_ordered else pl.Series(dtype=pl.Float64)
    return {
        "factor": name,
        "threshold": rule.threshold,
        "at_risk": at_risk.sum(),
        "share": at_risk.sum() / at_risk.len(),
        "label": plan.label_of(name),
        "column": plan.column_of(name),
        "rule": str(rule),
        "target": factor.share if factor.risky else None,
        "lowest": numbers.min(),
        "highest": numbers.max(),
        "missing": values.null_count() + others.null_count(),
        "if_missing": factor.if_missing,
        "scored": factor.scored,
        "clustered": factor.clustered,
        "weight": factor.weight,
    }
