"""One model of an outcome: its rows, its fit, and the reasons for which it gives no number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cohortree.associations.groups import Groups
from cohortree.associations.variables import Outcome, Variable
from cohortree.base import notify
from cohortree.base.arrays import Floats, Mask, Places
from cohortree.stats.design import SimpleSample
from cohortree.stats.estimates import Estimate
from cohortree.stats.newton import Regression
from cohortree.stats.regression import Link, identified, independent_places, regress
from cohortree.stats.survival import FollowUp, cox, drift

COLLINEAR = "collinear: the adjusting columns determine who is in the group"
SEPARATED = "separation: the model’s columns predict the outcome without error"
UNSETTLED = "the model corrected for misclassification has no solution"
_LINKS: dict[str, Link] = {"odds_ratio": "logit", "prevalence_ratio": "log"}
# With negative weights, the last few people at risk can add up to nothing or less.
_LEAST_AT_RISK = (0, 10, 40, 160)


class RefusalError(Exception):
    """Why a model gives no number, in a reader's words."""


class Rows(NamedTuple):
    """A row for each person or, under a correction, for each person and class."""

    person: Places
    group: Places
    weights: Floats


class Fit(NamedTuple):
    """The coefficients that were asked for.

    Attributes:
        is_known: Which of them the data identify.
        residual_df: For a joint test.
        drift: How they change over follow-up, if that was asked.
    """

    estimate: Estimate
    is_known: Mask
    residual_df: float
    drift: Estimate | None


@dataclass(frozen=True, eq=False)
class Model:
    """An outcome, what it is adjusted for, and who counts.

    Attributes:
        corrections: BCH weights, or None to take the groups as they were assigned.
    """

    groups: Groups
    outcome: Outcome
    adjusters: Sequence[Variable]
    domain: Mask
    corrections: Floats | None = None

    def rows(self, usable: Mask | None = None) -> Rows:
        """The rows of the `usable` groups, in order of time if there is one."""
        person, size = np.flatnonzero(self.domain), len(self.groups)
        if self.outcome.times is not None:
            person = person[_stable_order(self.outcome.times[person])]
        if self.corrections is None:
            rows = Rows(person, self.groups.places[person], self.groups.sampling.weights[person])
        else:
            person, group = np.repeat(person, size), np.tile(np.arange(size), len(person))
            weights = self.groups.sampling.weights[person] * self.corrections[group, person]
            rows = Rows(person, group, weights)
        if usable is None or usable.all():
            return rows
        return Rows._make(values[usable[rows.group]] for values in rows)

    def fit(self, rows: Rows, own: Floats, held: Floats | None = None, drifts: bool = False) -> Fit:
        """Fit the `own` terms beside the adjusters and any that are `held`. Both go by row."""
        terms = self._terms(rows, [own] if held is None else [held, own])
        sizes, first = np.abs(rows.weights), len(terms) - len(own)
        if len(kept := independent_places(terms, sizes)) < len(terms):
            before = [at for at in kept if at < first]
            is_known = identified(terms[[*before, *range(first, len(terms))]], sizes)[len(before) :]
            terms = terms[kept]
        else:
            is_known = np.ones(len(own), np.bool_)
        if not is_known.any():
            raise RefusalError(COLLINEAR)
        places = np.searchsorted(kept, first + np.flatnonzero(is_known))
        people = len(rows.person) if self.corrections is None else int(self.domain.sum())
        if people <= len(terms):
            raise RefusalError("too few degrees of freedom: the model has a term for every person")
        if self.outcome.times is None:
            found, changes = self._regress(rows, terms, places), None
        else:
            found, changes = self._cox(rows, terms[1:], places - 1, drifts)
        if not (found.se > 1e-7 * self._unit()).all():
            raise RefusalError(SEPARATED)
        constants = self.outcome.times is not None
        residual_df = found.df + constants - (len(terms) - 1) * (self.groups.design is not None)
        return Fit(found, is_known, residual_df, changes)

    def _terms(self, rows: Rows, last: Sequence[Floats]) -> Floats:
        """A constant, the adjusters' terms, and then these."""
        others = [term for column in self.adjusters for term in column.terms(self.domain).values()]
        terms = np.ones((1 + len(others) + sum(map(len, last)), len(rows.person)))
        for term, values in zip(terms[1:], others, strict=False):
            np.take(values, rows.person, out=term)
        np.concatenate(last, out=terms[1 + len(others) :])
        return terms

    def _unit(self) -> float:
        return 1.0 if self.outcome.has_events else float(self.outcome.values[self.domain].std())

    def _regress(self, rows: Rows, terms: Floats, places: Places) -> Estimate:
        values, link = self.outcome.values[rows.person], _LINKS.get(self.outcome.measure)
        if link is None:
            values = (values - values.mean()) / self._unit()
        fit = regress(terms, values, SimpleSample(rows.weights), link or "identity")
        self._require(fit, places)
        if link is not None or not self._is_plain:
            found = self._by_person(rows, fit, places, implied=link == "logit")
        else:
            # MacKinnon and White's HC3, for groups that are small and differ in their spread.
            people = len(values)
            leverage = np.einsum("ij,ij->j", fit.inverse @ terms, terms) / people
            influence = fit.influence[places] / np.maximum(1 - leverage, 1e-3)
            found = Estimate(
                fit.value[places], influence, SimpleSample(rows.weights, people - len(terms))
            )
        unit = self._unit()
        return Estimate(found.value * unit, found.influence * unit, found.sampling)

    def _cox(
        self, rows: Rows, terms: Floats, places: Places, drifts: bool
    ) -> tuple[Estimate, Estimate | None]:
        assert self.outcome.times is not None
        times, events = self.outcome.times[rows.person], self.outcome.values[rows.person] == 1
        follow_up = FollowUp(times, events, rows.weights / rows.weights.sum(), self.ties == "efron")
        for least in _LEAST_AT_RISK[: None if self.corrections is not None else 1]:
            end = times[-min(least * len(self.groups) or 1, len(times))]
            follow_up = replace(follow_up, events=events & (times <= end))
            if (fit := cox(terms, follow_up)).converged:
                break
        self._require(fit, places)
        if (events & ~follow_up.events).any():
            notify(
                f"{self.outcome.label}: the corrected model ends follow-up at {end:g}, with "
                f"{least} people at risk, since those left have weights that add up to too little."
            )
        changes = None
        if drifts and np.ptp(times[follow_up.events]):
            found = drift(terms, follow_up, fit, places)
            changes = self._by_person(rows, found, np.arange(len(places)), implied=True)
        return self._by_person(rows, fit, places, implied=True), changes

    @property
    def ties(self) -> str | None:
        """Efron's rule counts deaths, which has no meaning once people are split among classes."""
        if self.outcome.times is None:
            return None
        return "breslow" if self.corrections is not None else self.outcome.ties or "efron"

    @property
    def _is_plain(self) -> bool:
        return self.groups.design is None and self.corrections is None

    def _require(self, fit: Regression, places: Places) -> None:
        if not (fit.converged and fit.is_finite[places].all()):
            raise RefusalError(SEPARATED if self.corrections is None else UNSETTLED)
        if not fit.is_finite.all():
            notify(
                f"{self.outcome.label}: in some category of the adjusting columns, nobody or "
                "everybody has the outcome. Those people add nothing to the adjusted estimates."
            )

    def _by_person(self, rows: Rows, fit: Regression, places: Places, implied: bool) -> Estimate:
        """In a simple sample, a true likelihood gives the errors that are `implied` by it."""
        if implied and self._is_plain:
            return fit.by_likelihood(len(rows.person))[places]
        people = len(self.domain)
        influence = [np.bincount(rows.person, each, people) for each in fit.influence[places]]
        sampling = self.groups.sampling.within(self.domain)
        return Estimate(fit.value[places], np.array(influence), sampling)


def _stable_order(times: Floats) -> Places:
    """Whole months or days sort several times faster as small integers."""
    whole = times.astype(np.uint16) if times.max(initial=0) < 2**16 else times
    return np.argsort(whole if (whole == times).all() else times, kind="stable")
