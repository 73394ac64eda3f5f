"""What `joinpoint` and `cluster_trends` give."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from cohortree.errors import count
from cohortree.trends.columns import Columns
from cohortree.trends.dataset import Dataset
from cohortree.trends.options import Options
from cohortree.trends.units import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Setup:
    """How a result came about.

    Attributes:
        call: The Python call that gives it.
        standard: The title of the standard population, if rates were standardized.
        notices: What there is to know about this run.
        files: The files that were read.
        unit: The unit of x, which an APC is per.
    """

    call: str
    columns: Columns
    options: Options
    standard: str | None
    notices: tuple[str, ...]
    files: tuple[Path, ...]
    unit: Unit

    @classmethod
    def of(
        cls,
        function: str,
        dataset: Dataset,
        columns: Columns,
        options: Options,
        given: Mapping[str, Any],
        standard: str | None,
    ) -> "Setup":
        named = vars(columns) | {"by": list(columns.by) or None}
        if function == "joinpoint":
            named["age"] = named.pop("group")
        data = (
            repr(dataset.files[0].name) if dataset.files and dataset.where != "the data" else "data"
        )
        arguments = [
            f"{name}={_spelled(value)}"
            for name, value in {**named, **given}.items()
            if value is not None
        ]
        call = f"ct.{function}({', '.join([data, *arguments])})"
        notices = tuple(dataset.notices)
        return cls(call, columns, options, standard, notices, dataset.files, dataset.unit)


@dataclass(frozen=True, eq=False, repr=False)
class _Result:
    tables: Mapping[str, pl.DataFrame]
    setup: Setup

    @property
    def cohorts(self) -> pl.DataFrame:
        """A row for every cohort, with the reason if it could not be fitted."""
        return self.tables["cohorts"]

    @property
    def keys(self) -> list[str]:
        """The columns that tell cohorts apart, with which every table starts."""
        return self.cohorts.columns[: self.cohorts.get_column_index("fitted")]

    def _optional(self, name: str, option: str) -> pl.DataFrame:
        if name not in self.tables:
            raise AttributeError(f"There are no {name}: they need {option}.")
        return self.tables[name]


@dataclass(frozen=True, eq=False, repr=False)
class Trends(_Result):
    """Joinpoint regressions of one or more cohorts.

    Attributes:
        tables: Every result, as Polars frames by name.
        setup: The columns, options and notices.
    """

    @property
    def segments(self) -> pl.DataFrame:
        """Each segment's start, end, APC (or slope, if the model is linear), limits and p."""
        return self.tables["segments"]

    @property
    def joinpoints(self) -> pl.DataFrame:
        """Each joinpoint, with its limits and the change of slope there."""
        return self.tables["joinpoints"]

    @property
    def aapc(self) -> pl.DataFrame:
        """The average annual percent change over each whole series, and over each range."""
        return self.tables["aapc"]

    @property
    def models(self) -> pl.DataFrame:
        """The best model with each number of joinpoints, and which was selected."""
        return self.tables["models"]

    @property
    def observations(self) -> pl.DataFrame:
        """Each x with its observed and fitted value, and a note if it was changed or left out."""
        return self.tables["observations"]

    @property
    def tests(self) -> pl.DataFrame:
        """The permutation tests that chose the number of joinpoints."""
        return self._optional("tests", "select='permutation'")

    @property
    def jumps(self) -> pl.DataFrame:
        """Each cohort's estimated jump, and the comparability ratio that it implies."""
        return self._optional("jumps", "jump, without ratio")

    @property
    def comparisons(self) -> pl.DataFrame:
        """The tests of parallel and of coincident trends."""
        return self._optional("comparisons", "compare")

    def nci_tables(self) -> dict[str, pl.DataFrame]:
        """The results under the names and columns of NCI Joinpoint's exports."""
        from cohortree.trends.nci import nci_tables

        return nci_tables(self)

    def plot(self, ax: "Axes | None" = None, *, cohort: object = None) -> "Axes":
        """Points and fitted segments with their APCs, of one cohort or of a few together.

        Args:
            cohort: A value of the `by` column, or a tuple of values of each.
        """
        from cohortree.report.trends.figures import plot_trends

        return plot_trends(self, ax, cohort)

    def plot_panels(self, ax: "Axes | None" = None) -> "Axes":
        """A small panel for each cohort. The panels are the `child_axes` of the axes."""
        from cohortree.report.trends.figures import plot_panels

        return plot_panels(self, ax)

    def save(
        self, folder: str | os.PathLike[str], *, nci: bool = False, excel: bool = False
    ) -> Path:
        """Write `report.html`, a CSV per table and an SVG per figure, and give the report's path.

        With `nci`, the `nci_tables` are written too, and with `excel` a workbook of all tables.
        Nothing changes unless everything is written.
        """
        from cohortree.report.trends.outline import trends_report

        return trends_report(self, nci).save(folder, excel=excel)

    def __repr__(self) -> str:
        fitted = self.cohorts["fitted"].sum()
        shown = self.segments.select(pl.nth(range(len(self.keys) + 6)))
        return (
            f"Trends: {fitted:,} of {count(self.cohorts.height, 'cohort')} fitted\n{shown}\n"
            f"tables: {', '.join(self.tables)}"
        )

    def _repr_html_(self) -> str:
        from cohortree.report.notebook import card

        return card(self, self.segments, tables=self.tables)


@dataclass(frozen=True, eq=False, repr=False)
class ClusteredTrends(_Result):
    """Clusters of neighboring groups, in one or more cohorts.

    Attributes:
        tables: The clustering's results, as Polars frames by name.
        setup: The columns, options and notices.
        trends: The model of each cluster's standardized rate.
        group_trends: The model of each merged group alone, with parametric intervals.
    """

    trends: Trends
    group_trends: Trends

    @property
    def groups(self) -> pl.DataFrame:
        """Each group's cluster, and the merged group that it went into."""
        return self.tables["groups"]

    @property
    def clusters(self) -> pl.DataFrame:
        """Each cluster's groups, and the joinpoints and sum of squares of their parallel fit."""
        return self.tables["clusters"]

    @property
    def selection(self) -> pl.DataFrame:
        """The sum of squares and BIC of each number of clusters, and which was selected."""
        return self.tables["selection"]

    @property
    def partitions(self) -> pl.DataFrame:
        """Like `clusters`, for the best partition into every number of clusters."""
        return self.tables["partitions"]

    @property
    def differences(self) -> pl.DataFrame:
        """The mean absolute difference between the APCs of each cluster and the next."""
        return self.tables["differences"]

    @property
    def compression(self) -> pl.DataFrame:
        """The merged groups and their counts, as `compress_groups` gives them."""
        return self.tables["compression"]

    def plot(self, ax: "Axes | None" = None, *, cohort: object = None) -> "Axes":
        """Each cluster's standardized rates and fitted segments, in one cohort."""
        from cohortree.report.trends.figures import plot_clusters

        return plot_clusters(self, ax, cohort)

    def plot_map(self, ax: "Axes | None" = None, *, cohort: object = None) -> "Axes":
        """Each group's own APC by year, with the boundaries between clusters, in one cohort."""
        from cohortree.report.trends.figures import plot_map

        return plot_map(self, ax, cohort)

    def save(
        self, folder: str | os.PathLike[str], *, nci: bool = False, excel: bool = False
    ) -> Path:
        """As `Trends.save`."""
        from cohortree.report.trends.outline import clusters_report

        return clusters_report(self, nci).save(folder, excel=excel)

    def __repr__(self) -> str:
        fitted = self.cohorts["fitted"].sum()
        return (
            f"ClusteredTrends: {fitted:,} of {count(self.cohorts.height, 'cohort')} clustered\n"
            f"{self.clusters}\ntables: {', '.join(self.tables)}; see also trends"
        )

    def _repr_html_(self) -> str:
        from cohortree.report.notebook import card

        return card(self, self.clusters, tables=self.tables)


def _spelled(value: object) -> str:
    if isinstance(value, os.PathLike):
        return repr(Path(value).name)
    return repr(value) if isinstance(value, str | int | float | list | tuple | dict) else "..."
