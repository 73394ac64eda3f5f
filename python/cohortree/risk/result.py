"""A finished study."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from cohortree.errors import count
from cohortree.risk.exposure import Levels
from cohortree.risk.fitting import Fit
from cohortree.risk.model import StudyModel
from cohortree.risk.plan import Plan

if TYPE_CHECKING:
    from cohortree.report.exports import Exports


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The results of a risk-factor study.

    Attributes:
        plan: The plan that was run.
        tables: Every result, as Polars frames by name.
        tree: The tree of the people analysed, in the order of `tables["membership"]`. For a
            partition method, a `Partition` for each cut.
        tied_cuts: The cuts that a tie between equal distances decided.
        levels: The exposure's levels, if the plan has one.
        notices: What there is to know about this run.
        files: The data files that were read.
        replicates: How many were run of each null and of the bootstrap.
    """

    plan: Plan
    tables: Mapping[str, pl.DataFrame]
    tree: Fit
    tied_cuts: tuple[int, ...]
    levels: Levels | None
    notices: tuple[str, ...]
    files: tuple[Path, ...]
    replicates: int

    @property
    def size(self) -> int:
        """The number of people analysed."""
        return self.tables["membership"].height

    def findings(self) -> list[str]:
        """The main results, in the sentences that open the report."""
        from cohortree.report.study.findings import findings

        return findings(self)

    def model(self) -> StudyModel:
        """The thresholds and clusters alone, which can be saved and applied to other people."""
        return StudyModel.of(self)

    def predict(self, data: object) -> pl.DataFrame:
        """The clusters of other people, coded with this study's thresholds; see `StudyModel`."""
        return self.model().predict(data)

    def save(self, folder: str | os.PathLike[str], **exports: Unpack["Exports"]) -> Path:
        """Write `report.html`, `model.json`, the tables and figures, and give the report's path.

        `excel=True` adds a workbook, and `membership="dta"` the membership as a Stata file.
        Nothing in the folder changes unless everything is written.
        """
        from cohortree.report.study.outline import study_report

        return study_report(self).save(folder, **exports)

    def __repr__(self) -> str:
        settings = self.plan.clustering
        return (
            f"Study: {self.plan.title}\n"
            f"  {count(self.size, 'person', 'people')}, {count(len(self.plan.factors), 'factor')}"
            f"{f', exposure {self.levels.title}' if self.levels else ''}\n"
            f"  {settings.method} clustering, cut at {', '.join(map(str, settings.cuts))}\n"
            f"  tables: {', '.join(self.tables)}"
        )

    def _repr_html_(self) -> str:
        from cohortree.report.notebook import card

        return card(self, self.findings(), tables=self.tables)
