"""The study plan: its sections, their keys, and the checks that need no data."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    StrictBool,
    field_validator,
    model_validator,
)

from cohortree import cluster
from cohortree.errors import suggest

MAX_FACTORS = 100
MAX_CLUSTERS = 200
MAX_CUTS = 10
MAX_CATEGORIES = 10
MAX_EXPOSURE_LEVELS = 12
MAX_SETS_REPORTED = 200
MAX_SETS_SEARCHED = 200_000

_UNSUPPORTED = {
    "survey": "design-based estimates",
    "sensitivity": "sensitivity analyses",
}

_Item = TypeVar("_Item")


def _code(value: object) -> object:
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError(f"a code is a number, a text in quotes, true or false, not {value!r}.")


def _no_repeats(items: tuple[_Item, ...]) -> tuple[_Item, ...]:
    seen = set()
    for item in items:
        if item in seen:
            raise ValueError(f"{item!r} is listed twice.")
        seen.add(item)
    return items


def _ascending(items: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted(_no_repeats(items)))


def require_known(name: str, known: Iterable[str], noun: str) -> str:
    """The name, if it is one of those known; otherwise a ValueError with a hint."""
    known = list(known)
    if name not in known:
        hint = suggest(name, known) or f" Choose from: {', '.join(known)}."
        raise ValueError(f"unknown {noun} {name!r}.{hint}")
    return name


Code = Annotated[str | int | float | bool, PlainValidator(_code)]
Codes = Annotated[tuple[Code, ...], AfterValidator(_no_repeats)]
Text = Annotated[str, Field(strict=True, min_length=1)]
Names = Annotated[tuple[Text, ...], AfterValidator(_no_repeats)]
Whole = Annotated[int, Field(strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Fraction = Annotated[Number, Field(gt=0, lt=1)]
Weight = Annotated[Number, Field(ge=1e-6, le=1e6)]
Ascending = AfterValidator(_ascending)


class Section(BaseModel):
    """A part of the plan: frozen, and strict about its keys."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                require_known(str(key), cls.model_fields, "key")
        return given


class Data(Section):
    """Where the people come from, and which of them are eligible."""

    files: Names = ()
    key: Text | None = None
    keep: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _joinable(self) -> Self:
        if len(self.files) > 1 and self.key is None:
            raise ValueError("several files need a 'key', the column that identifies a person.")
        return self


class Exposure(Section):
    """The grouping whose spread over the clusters is described. It is never scored."""

    column: Text
    label: Text | None = None
    levels: Codes | None = None
    reference: Code | None = None
    focus: Code | None = None
    cluster_on: Codes = ()
    weight: Weight = 1.0

    @property
    def title(self) -> str:
        return self.label or self.column


class Factor(Section):
    """A risk factor: one rule that codes a column as at risk or not."""

    column: Text | None = None
    label: Text | None = None
    risky: Literal["high", "low"] | None = None
    share: Fraction = 0.2
    at_least: Number | None = None
    at_most: Number | None = None
    one_of: Annotated[Codes, Field(min_length=1)] | None = None
    scored: StrictBool = True
    clustered: StrictBool = True
    weight: Weight = 1.0
    if_missing: Literal["exclude", "not_at_risk"] = "exclude"

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        rules = ("risky", "at_least", "at_most", "one_of")
        given = [rule for rule in rules if getattr(self, rule) is not None]
        if len(given) != 1:
            found = " and ".join(given) or "none"
            raise ValueError(f"give exactly one rule of {', '.join(rules)}; found {found}.")
        if "share" in self.model_fields_set and self.risky is None:
            raise ValueError(f"'share' goes with 'risky', not with {given[0]!r}.")
        return self

    @property
    def is_ordered(self) -> bool:
        """Whether the column is a quantity, so that its mean and correlations make sense."""
        return self.one_of is None


class Clustering(Section):
    """How the tree is built and where it is cut."""

    method: Text = "ward"
    metric: Text = "mean_euclidean"
    cuts: Annotated[
        tuple[Annotated[Whole, Field(ge=2, le=MAX_CLUSTERS)], ...],
        Field(min_length=1, max_length=MAX_CUTS),
        Ascending,
    ] = (3, 6, 12, 24, 36)
    min_size: Annotated[Whole, Field(ge=1, lt=2**32)] | None = None
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str) -> str:
        return require_known(name, cluster.METHODS, "method")

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, name: str) -> str:
        return require_known(name, cluster.METRICS, "metric")


class Correlations(Section):
    """When two factors count as near substitutes."""

    flag_at: Annotated[Number, Field(gt=0, le=1)] = 0.7


class Marking(Section):
    """When a cluster's prevalence counts as different from everybody's."""

    level: Fraction = 0.005
    least_ratio: Annotated[Number, Field(ge=1)] = 1.0


class Categories(Section):
    """How clusters are grouped into risk categories."""

    counts: Annotated[tuple[Annotated[Whole, Field(ge=2, le=MAX_CATEGORIES)], ...], Ascending] = (
        2,
        3,
        6,
    )
    score_cuts: Annotated[
        tuple[Annotated[Number, Field(gt=0)], ...], Field(max_length=MAX_CATEGORIES - 1), Ascending
    ] = ()
    k: Whole | None = None


class Contrasts(Section):
    """Which sets of factors are compared between exposure levels, beyond singles and pairs."""

    sets: Annotated[
        tuple[Annotated[Names, Field(min_length=2)], ...], Field(max_length=MAX_SETS_REPORTED)
    ] = ()
    top: Annotated[Whole, Field(ge=0, le=MAX_SETS_REPORTED)] = 10
    top_sizes: Annotated[tuple[Annotated[Whole, Field(ge=3, le=MAX_FACTORS)], ...], Ascending] = (
        3,
    )
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95


class Plan(Section):
    """Everything that decides a study's results, apart from the data. See `load_plan`."""

    format: Literal[1] = 1
    title: Text = "Risk-factor study"
    description: Text | None = None
    data: Data = Field(default_factory=Data)
    missing: dict[Text, Codes] = Field(default_factory=dict)
    derive: dict[Text, Text] = Field(default_factory=dict)
    exposure: Exposure | None = None
    factors: Annotated[dict[Text, Factor], Field(min_length=1, max_length=MAX_FACTORS)]
    correlations: Correlations = Field(default_factory=Correlations)
    clustering: Clustering = Field(default_factory=Clustering)
    marking: Marking = Field(default_factory=Marking)
    categories: Categories = Field(default_factory=Categories)
    contrasts: Contrasts = Field(default_factory=Contrasts)

    _path: Path | None = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, given: Any) -> Any:
        for section, purpose in _UNSUPPORTED.items():
            if isinstance(given, Mapping) and section in given:
                raise ValueError(
                    f"[{section}] is not supported: this version gives no {purpose}. "
                    "Remove the section to run the study without them."
                )
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not any(factor.clustered for factor in self.factors.values()):
            raise ValueError(
                "factors: every factor has clustered = false; cluster on at least one."
            )
        if self.categories.k not in (None, *self.clustering.cuts):
            raise ValueError(
                f"categories.k: {self.categories.k} is not one of clustering.cuts, "
                f"{list(self.clustering.cuts)}."
            )
        if self.contrasts.model_fields_set and self.exposure is None:
            raise ValueError("contrasts: there is no [exposure] whose levels could be compared.")
        self._check_sets()
        return self

    def _check_sets(self) -> None:
        for names in self.contrasts.sets:
            for name in names:
                try:
                    require_known(name, self.factors, "factor")
                except ValueError as error:
                    raise ValueError(f"contrasts.sets: {error}") from None
        searched = sum(math.comb(len(self.scored), size) for size in self.contrasts.top_sizes)
        if self.contrasts.top and searched > MAX_SETS_SEARCHED:
            raise ValueError(
                f"contrasts.top_sizes: {len(self.scored)} scored factors make {searched:,} sets of "
                f"these sizes, and the limit is {MAX_SETS_SEARCHED:,}. Ask for smaller sets, or "
                "name the sets you want in contrasts.sets."
            )

    @property
    def path(self) -> Path | None:
        """The file that the plan was read from, if any."""
        return self._path

    @property
    def scored(self) -> list[str]:
        """The names of the factors that enter the risk score."""
        return [name for name, factor in self.factors.items() if factor.scored]

    @property
    def main_cut(self) -> int:
        """The number of clusters at which the findings are stated."""
        return self.categories.k or self.clustering.cuts[-1]

    def column_of(self, name: str) -> str:
        """The column that a factor codes."""
        return self.factors[name].column or name

    def label_of(self, name: str) -> str:
        """What a factor is called in reports."""
        return self.factors[name].label or name
