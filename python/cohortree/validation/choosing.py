"""Help in choosing the number of clusters."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise, repeat
from typing import Any

import numpy as np
import polars as pl

from cohortree.base import InputError, count, listing, option, runtime, silenced
from cohortree.base.arguments import listing_options_of, parse_seed, whole_number
from cohortree.cluster.classes.comparison import PAST_THE_BEST
from cohortree.cluster.classes.result import LatentClasses
from cohortree.cluster.method import Clustering, Method, method_named, split_options
from cohortree.features.coordinates import coordinates_of
from cohortree.features.distances import Distances
from cohortree.features.preparation import TableOptions
from cohortree.features.sampling import at_most, distinct_rows, representative
from cohortree.features.sources import Features, Source
from cohortree.features.tables import as_table
from cohortree.render.wording import Row
from cohortree.validation import gap
from cohortree.validation.checks import run_checks
from cohortree.validation.choice import Choice
from cohortree.validation.cuts import resampling_of
from cohortree.validation.indexes import SumsOfSquares, by_squares, mean_silhouettes
from cohortree.validation.population import MOST_COLUMNS
from cohortree.validation.tables import structure_table
from cohortree.validation.verdict import Evidence, judge_source

DEFAULT_MOST = 15
MOST_CLUSTERS = 500
SILHOUETTE_ROWS = 10_000
TEST_ROWS, TEST_REPLICATES = 1000, 99

INDEXES = {
    "calinski_harabasz": "Calinski-Harabasz",
    "silhouette": "the silhouette",
    "davies_bouldin": "Davies-Bouldin",
    "gap": "the gap statistic",
}
_SCORES = (
    "explained",
    "calinski_harabasz",
    "duda_hart",
    "pseudo_t2",
    "silhouette",
    "davies_bouldin",
)


@listing_options_of(TableOptions)
def choose_k(
    data: object,
    k: int | Iterable[int] | None = None,
    *,
    method: str | None = None,
    references: int = 20,
    seed: int = 0,
    **options: Any,
) -> Choice:
    """Compare numbers of clusters, and suggest the one that the verdict finds, or else 1.

    Args:
        data: A `Tree`; a `Partition`, which is made again at each k; or a table to cluster.
        k: The numbers to compare, or the most. Default: 1 to 15, or to the verdict's count.
            For latent classes, to two past their own count or the verdict's.
        method: For a table, any linkage, "divisive" or a partition method. Default: "kmeans" for
            numbers and yes/no answers, and otherwise "kmedoids".
        references: How many uniform reference data sets to draw. 0 leaves out the gap statistic and
            `p`, which take most of the time.
        seed: For the samples and the draws, and for clustering a table.
        options: For a table, the method's own options, and those listed below.

    Returns:
        The indexes of each k, and the suggestion.

    Examples:
        >>> import cohortree as ct
        >>> import numpy as np
        >>> rows = np.random.default_rng(0).normal(size=(60, 2))
        >>> rows[:30] += 10
        >>> ct.choose_k(rows, range(1, 6)).k
        2
    """
    seed, references = parse_seed(seed), whole_number(references, "references", 0, 10_000)
    result = _clustered(data, method, seed, options)
    source, how = result.source.unchanged(), result.specification
    if how._for_other_rows() is not how:
        raise InputError("This start fixes the number of clusters, so no other can be tried.")
    evidence, notes = judge_source(source, seed), list[str]()
    most = max(DEFAULT_MOST, evidence.k)
    if isinstance(result, LatentClasses):
        # Classes that the data does not hold take the longest to search for.
        most = max(result.k, evidence.k) + PAST_THE_BEST
    counts = _counts(most if k is None else k, _distinct(source))
    if why := source.sampling:
        notes.append(
            f"The weights look like sampling weights ({why}), so the indexes and the test count "
            "rows and not weights as people."
        )
    # What the many fits have to say of samples and iterations is not about the user's.
    with silenced():
        rows = _rows(result, counts, seed, notes)
        if references and isinstance(source, Features) and gap.has_gap(source):
            _add_gaps(rows, source, how, references, seed, notes)
        favorites = _favorites(rows)
        best, voters = _vote(favorites, source, counts[-1])
        indexed, p = best, None
        if evidence.k > 1 and counts[-1] > 1:
            best = min((k for k in counts if k > 1), key=lambda k: abs(k - evidence.k))
        if references and best and isinstance(source, Features) and not source.needs_matrix:
            p = _test(source, how, best, seed)
    table = pl.DataFrame(
        rows, {"k": int, **dict.fromkeys([*_SCORES, "gap", "gap_se"], float), "note": str}
    )
    chosen, reason = _suggestion(evidence, best, _favored(indexed, voters), best == indexed)
    return Choice(chosen, reason, best, table, favorites, p, tuple(notes), evidence)


def _clustered(data: object, method: str | None, seed: int, options: Row) -> Clustering:
    if isinstance(data, Clustering):
        for name in [*options, *(["method"] if method else [])]:
            raise InputError(f"{option(name)} is for a table, and this is already clustered.")
        return data
    own, of_table = split_options(options | {"seed": seed})
    if method is None:
        data, method = data if isinstance(data, Distances) else as_table(data), "kmedoids"
        with silenced(), suppress(InputError):
            if own.get("metric") in (None, "euclidean"):
                method = (
                    method_named("kmeans", **own | {"starts": 1}).run(data, 1, **of_table).method
                )
    result: Clustering = method_named(method, **own).run(data, 1, **of_table)
    return result


def _distinct(source: Source) -> int:
    return distinct_rows(source, 2 * MOST_CLUSTERS)


def _counts(k: int | Iterable[int], distinct: int) -> list[int]:
    asked: Iterable[object]
    if isinstance(k, Iterable) and not isinstance(k, str):
        asked = k
    else:
        asked = range(1, whole_number(k, "k", 1, MOST_CLUSTERS) + 1)
    counts = sorted({whole_number(each, "k", 1, MOST_CLUSTERS) for each in asked})
    if not (possible := [each for each in counts if each <= distinct]):
        raise InputError(
            f"k holds no number of clusters that {count(distinct, 'distinct row')} can form."
        )
    return possible


def _rows(result: Clustering, counts: list[int], seed: int, notes: list[str]) -> list[Row]:
    values = coordinates_of(source := result.source)
    sample, sampled = at_most(source, SILHOUETTE_ROWS, seed)
    if values is None:
        notes.append("The indexes of sums of squares need a table's complete rows.")
    if len(sampled) < source.n_rows:
        notes.append(f"The silhouettes are of a sample of {SILHOUETTE_ROWS:,} rows.")
    how, rows, partitions = result.specification, list[Row](), []
    for k, fit in zip(
        counts, repeat(result) if how.is_tree else how._fits(source, counts), strict=False
    ):
        codes = fit.labels_at(k) - 1
        runtime.report_progress("Comparing", len(rows) / len(counts))
        squares = None if values is None else SumsOfSquares.of(values, codes, source.people)
        row: Row = {"k": k, **by_squares(squares)}
        partitions.append(codes[sampled])
        if values is not None and squares and how.is_tree and k < source.n_rows:
            finer = result.labels_at(k + 1) - 1
            split = int(codes[codes != finer].min())
            found_pair = squares.duda_hart(SumsOfSquares.of(values, finer, source.people), split)
            row["duda_hart"], row["pseudo_t2"] = found_pair
        rows.append(row | {"note": _note(k, source.n_rows, row)})
    means = mean_silhouettes(sample, partitions)
    return [row | {"silhouette": mean} for row, mean in zip(rows, means, strict=True)]


def _note(k: int, rows: int, row: Row) -> str | None:
    if k == 1:
        return "One cluster has no other to be compared with."
    if k == rows:
        return "Every row is a cluster of its own."
    if row["calinski_harabasz"] == math.inf:
        return "The rows of each cluster are identical."
    if row["davies_bouldin"] == math.inf:
        return "Two clusters have the same mean."
    if row.get("duda_hart") is not None and row["pseudo_t2"] is None:
        return "The next split is of two rows, which leaves no pseudo-T²."
    return None


def _add_gaps(
    rows: list[Row],
    source: Features,
    method: Method,
    references: int,
    seed: int,
    notes: list[str],
) -> None:
    table = representative(source, gap.ROWS, seed)
    most = min(_distinct(table), len(table.values) - 1)
    if most < 2 or not (reached := [row for row in rows if row["k"] <= most]):
        return
    if len(source.values) > gap.ROWS:
        notes.append(f"The gap statistic and p are of a sample of {gap.ROWS:,} rows.")
    found = gap.gaps(table, method, [row["k"] for row in reached], references, seed)
    for row, value, error in zip(reached, *found, strict=True):
        row["gap"], row["gap_se"] = float(value), float(error)


def _favorites(rows: list[Row]) -> dict[str, int]:
    favorites = {}
    for name in INDEXES:
        sign = -1 if name == "davies_bouldin" else 1
        if scored := [row for row in rows if row.get(name) is not None]:
            top = max(scored, key=lambda row: sign * row[name])
            if name == "gap":
                top = _first_not_outdone(scored)
            favorites[name] = top["k"]
    return favorites


def _first_not_outdone(rows: list[Row]) -> Row:
    """Tibshirani's rule: the first whose gap is at least the next less its standard error."""
    enough = (row for row, after in pairwise(rows) if row["gap"] >= after["gap"] - after["gap_se"])
    return next(enough, rows[-1])


def _vote(favorites: dict[str, int], source: Source, most: int) -> tuple[int | None, list[str]]:
    """The k above 1 that most indexes favor, and those indexes. A tie goes to the first listed."""
    votes = {name: k for name, k in favorites.items() if k > 1}
    if isinstance(source, Features) and not source.metric.geometry and "silhouette" in votes:
        # The other indexes judge by a distance that the clustering did not use.
        votes = {"silhouette": votes["silhouette"]}
    elif isinstance(source, Features) and all(c.kind == "binary" for c in source.recipe.columns):
        # Beside an even spread, 0/1 rows look ever more clustered as k grows.
        votes.pop("gap", None)
    if not votes:
        return None, []
    if len(set(votes.values())) == len(votes):
        # An index that is still rising at the end has shown no peak, so it cannot win alone.
        votes = {name: k for name, k in votes.items() if k < most} or votes
    best = Counter(votes.values()).most_common(1)[0][0]
    return best, [name for name, k in votes.items() if k == best]


def _test(source: Features, method: Method, k: int, seed: int) -> float | None:
    """How often one continuous population with these margins and correlations clusters as well."""
    table = representative(source, TEST_ROWS, seed)
    if _distinct(table) < k or table.values.shape[1] > MOST_COLUMNS:
        return None
    if (largest := float(np.nanmax(np.abs(table.values)))) > 1e50:
        # The population's moments would overflow, and no clustering depends on the unit.
        table = table.with_values(table.values.astype(np.float64) / largest)
    resampling = resampling_of(method.fit(table, k), k, seed=seed)[0]
    checks = run_checks(resampling, TEST_REPLICATES, shuffle=False, stability=False)
    p: float | None = structure_table(checks)["continuum_p"].item()
    return p


def _favored(best: int | None, voters: Sequence[str]) -> str:
    names = [INDEXES[name] for name in voters]
    return f"{listing(names)} {'favor' if names[1:] else 'favors'} {best}" if names else ""


def _suggestion(evidence: Evidence, best: int | None, favored: str, agree: bool) -> tuple[int, str]:
    if best is None:
        return 1, "No clusters: there are too few distinct rows, or counts to compare, to show any."
    if evidence.k == 1:
        return 1, (
            f"No clusters are evident: the verdict is “{evidence.verdict}”. If a summary is wanted "
            f"anyway, {favored}."
        )
    indexes = f", {'and' if agree else 'though'} {favored}" if favored else ""
    return best, (
        f"{best} clusters are suggested: the verdict finds {evidence.k} distinct groups{indexes}."
    )
