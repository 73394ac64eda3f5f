"""From a user's table and options to the array of rows that the engine takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from cohortree import _core
from cohortree.base import InputError, listed, notify, option
from cohortree.base.arguments import flag, given_options, one_of
from cohortree.base.arrays import Floats, Mask, Values, blocks, content_order, weights_at
from cohortree.features import checks, defaults, rows
from cohortree.features.balance import balanced
from cohortree.features.columns import Column, describe_columns, plain_columns, with_shared_codes
from cohortree.features.metrics import Metric, parse_metric
from cohortree.features.reading import BY_COLUMN, Reading, is_plain, named_in, read_table
from cohortree.features.recipe import Recipe, choose_scale, choose_transforms, encode
from cohortree.features.roles import looks_coded
from cohortree.features.sources import Features, checksum_rows
from cohortree.features.survey import Survey, as_survey
from cohortree.features.tables import DataTable, FrameTable, as_table, is_zero_or_one
from cohortree.features.weights import why_sampling
from cohortree.stats.design import Design


class TableOptions(TypedDict, total=False):
    """How a table is prepared. `Distances` take only `weights` and `row_names`.

    Attributes:
        columns: The columns to use: names, ranges such as "q1:q9", or patterns such as "q*".
            Default: all but names, identifiers, dates, survey weights and the like.
        drop: Columns not to use, given in the same way.
        keep: A condition that a row must meet to be used, such as "age >= 18", or several.
        missing_codes: More values that stand for no value, in all columns; or each named
            column's only ones; or "none", to take every value as it is.
        row_names: A column's name, or one name a row.
        kinds: What columns are, as one kind for all or some by name: "numeric", "binary",
            "asymmetric", "ordinal", "nominal", or a list of the values from low to high.
        present: The value or values that mean yes, for all yes/no columns or some by name.
        weights: How many times each row counts: a column's name, or one number a row.
        survey: A `Survey`, whose weights then count in scaling, clusters and profiles.
        column_weights: How many times each column counts: one number a column, or some by name.
        missing: "fill" places a row that has at least half of the columns by those, "drop" leaves
            out incomplete rows, "error" refuses them, and "pairwise" compares two rows on the
            columns they share. Default: "fill" for a frame or file under a mixed metric or if none
            is named, "pairwise" for Gower, and otherwise "drop".
        transform: "log", "log1p", "log2" or "log10", for all numeric columns or some by name.
        scale: "z", "range", "rescale", "max", "mean", "sd", "mean_deviation" or "none".
            "auto" is "z" where the columns have units that would sway the metric.
        scale_by: Scale each "column" (the default) or each "row".
        axis: Compare the "rows" (the default) or the "columns".
        p: The power to which minkowski and power raise each difference.
        r: The root that power takes of their sum.
        as_rows: Take every row as a case, even if the table looks like distances, or has totals
            or repeats people.
    """

    columns: Sequence[str] | None
    drop: str | Sequence[str] | None
    keep: str | Sequence[str] | None
    missing_codes: object
    row_names: str | ArrayLike | None
    kinds: str | Mapping[str, str | Sequence[object]] | None
    present: object
    weights: str | ArrayLike | None
    survey: Survey | None
    column_weights: Mapping[str, float] | ArrayLike | None
    missing: str | None
    transform: str | Mapping[str, str] | None
    scale: str | None
    scale_by: str | None
    axis: str | None
    p: float | None
    r: float | None
    as_rows: bool | None


def features(
    data: object, metric: object = None, given: TableOptions | None = None, usual: str = "euclidean"
) -> Features:
    """Pick the columns, make them numbers, leave out the rows that cannot be used, and scale.

    With no `metric`, numbers get the `usual` one, and a table with categories its mixed form.
    """
    options, table = given_options(given or {}, TableOptions), as_table(data)
    exponents = options.pop("p", None), options.pop("r", None)
    asked = None
    if any(value is not None for value in (metric, *exponents)):
        asked = parse_metric("euclidean" if metric is None else metric, *exponents)

    checks.refuse_matrix_layout(table, options)
    chose_columns = "columns" in options
    table, names, _, eligible = _read(table, options)
    asked_for = {*named_in(options), *(names if chose_columns else ())}
    by_column = None
    if "column_weights" in options:
        by_column = rows.column_weights(options["column_weights"], names, table.where)
    columns, values, summary = _encoded(table, names, asked, options)
    if by_column is not None and not (kept := by_column > 0).all():
        columns = tuple(column for column, keep in zip(columns, kept, strict=True) if keep)
        values, by_column, summary = values.compress(kept, axis=1), by_column[kept], None
    chose_scale, is_ours = defaults.chose_scale(options), asked is None or asked.is_mixed
    is_ours = is_ours and isinstance(table, FrameTable) and defaults.suits_mixed(options)
    if not flag(options.get("as_rows"), "as_rows"):
        checks.refuse_distance_matrix(values, table.where)
        checks.notify_if_similarities(values, table.where)
    varying = columns
    if is_ours:
        counts = defaults.value_counts(values)
        kept = defaults.telling_columns(
            columns, values, counts, asked_for, "missing" not in options
        )
        if not kept.all():
            columns, counts = tuple(compress(columns, kept)), list(compress(counts, kept))
            values, summary = values.compress(kept, axis=1), None
            by_column = weights_at(by_column, kept)
            _narrow(table, options, [column.name for column in columns], by_column)
        columns, values = _with_two_categories(table, columns, values, counts, options)
        varying = tuple(c for c, distinct in zip(columns, counts, strict=True) if distinct > 1)
    chosen = asked or defaults.default_metric(table, columns, varying, usual, options)
    recipe = _recipe(table, chosen, columns, by_column, options)

    by_row, sampling, design = _weighting(table, options)
    missing = _missing_policy(recipe.metric, options, is_ours)
    used, has_gaps, is_filled = None, False, False
    if by_row is not None or summary is None or not math.isfinite(summary[2].sum()):
        policy = "fill" if missing == "pairwise" and "missing" not in options else missing
        used = rows.usable_rows(values, recipe.names, by_row, policy, table.where, eligible)
        summary = None
        if used is not None:
            values, by_row = values[used], None if by_row is None else by_row[used]
            design = design and design.rows(used)
        has_gaps = missing == "pairwise" and bool(np.isnan(values).any())
        if has_gaps and "missing" not in options:
            gaps = rows.describe_gaps(np.isnan(values), recipe.names)
            notify(f"Rows with gaps were compared on the columns that they share: {gaps}.")
        if is_filled := missing == "fill" and bool(np.isnan(values).any()):
            advice = f" {option('missing', 'drop')} leaves them out."
            rows.notify_of_filling(np.isnan(values), recipe.names, advice)
        if missing == "fill" and (is_filled or used is not None):
            options["missing"] = missing
    if design:
        # As rows, so that sizes and criteria do not grow with the population.
        by_row = design.weights * (len(values) / math.fsum(design.weights))

    sampled = bool(design or (sampling and recipe.metric.is_mixed))
    recipe, prepared = recipe.fit(values, by_row, used, sampled)
    if missing == "fill":
        recipe = replace(recipe, fills_gaps=True)
    filled = np.isnan(prepared) if is_filled else None
    if is_filled:
        recipe = recipe.with_donors(prepared, by_row)
        prepared = recipe.filled(prepared)
    if recipe.metric.is_mixed and recipe.scale == "z" and by_column is None:
        recipe = balanced(recipe, prepared, by_row)
    by_column = recipe.coordinate_weights
    labels = rows.row_names(table, options.get("row_names"))
    checksum = checksum_rows(prepared)
    about = by_row, by_column, used, labels, has_gaps, options, checksum, sampling
    result = Features(prepared, recipe, *about, design=design, filled=filled)
    if "axis" in options and _clusters_columns(recipe.metric, options):
        result = _transposed(result)
    elif not (chose_scale or recipe.scale) and by_column is None:
        checks.notify_if_one_column_dominates(
            prepared, recipe, None if recipe.transforms else summary
        )
    checks.refuse_undefined_rows(result.values, recipe.metric, result.describe)
    return result


def without(table: DataTable, labels: object, options: TableOptions) -> TableOptions:
    """The options, with the column that holds `labels`, if one does, kept out of those in use."""
    if not isinstance(labels, str) or options.get("columns") is not None:
        return options
    return options | {"drop": [*table.select(options.get("drop") or ()), *table.match(labels)]}


def _read(table: DataTable, options: dict[str, Any]) -> Reading:
    """The table as it is read, with the columns that were chosen filled in among the options."""
    taken = [options.get("weights"), options.get("row_names")]
    if survey := as_survey(options.get("survey")):
        taken += survey.columns.values()
    found = read_table(table, options, taken)
    if isinstance(found.table, FrameTable):
        options["columns"] = list(found.names)
        options.pop("drop", None)
    if found.naming:
        options.setdefault("row_names", found.naming)
    return found


def _weighting(
    table: DataTable, options: Mapping[str, Any]
) -> tuple[Floats | None, str | None, Design | None]:
    """Each row's weight, why those are sampling weights if they are, and the survey's design."""
    if survey := as_survey(options.get("survey")):
        if "weights" in options:
            raise InputError(
                f"{option('weights')} counts repeated rows, and cannot go with a survey design."
            )
        design = survey.design(table)
        return design.weights, "they are a survey's", design
    if "weights" not in options:
        return None, None, None
    weights = rows.row_weights(table, options["weights"])
    return weights, why_sampling(table, options["weights"], weights), None


def _encoded(
    table: DataTable, names: Sequence[str], metric: Metric | None, options: Mapping[str, Any]
) -> tuple[tuple[Column, ...], Values, list[Floats] | None]:
    """The columns, their values and their summary. A plain table's come as they are."""
    kinds, present = options.get("kinds"), options.get("present")
    takes_all = kinds is present is None and tuple(names) == table.names
    if takes_all and table.whole is not None and is_plain(table):
        summary = table.summary
        binary = _zero_one_columns(table.whole, summary[1])
        if not (metric and metric.is_binary) or binary.all():
            return plain_columns(table.names, binary.tobytes()), table.whole, summary
    columns = describe_columns(table, names, metric, kinds, present)
    if isinstance(table, FrameTable) and metric is None and kinds is None:
        doubtful = [
            c.name for c in columns if c.kind == "numeric" and c.name in table.stored.nominal
        ]
        if doubtful:
            notify(
                f"{listed(doubtful)} counted as numbers: {table.where} calls them nominal, but "
                f"has no labels for them. Use {option('kinds')} if they are categories."
            )
    only_matches = metric is not None and metric.name == "hamming"
    if isinstance(table, FrameTable) and not (isinstance(kinds, str) or only_matches):
        declared = table.match(kinds or ())
        quantities = [c.name for c in columns if c.kind == "numeric" and c.name not in declared]
        if coded := [name for name in quantities if looks_coded(table, name)]:
            notify(
                f"Took {listed(coded)} for quantities, though they look like codes. Say what "
                f"they are with {option('kinds')}, or leave them out with {option('columns')}."
            )
    values = encode(columns, table)
    return columns, values, _core.summarize_columns(values)


def _zero_one_columns(values: Values, high: Floats) -> Mask:
    binary: Mask = ~(high > 1)
    if values.dtype != np.uint8 and binary.any():
        binary &= is_zero_or_one(values[:2], axis=0)
        for block in blocks(*values.shape):
            if binary.any() and not is_zero_or_one(values[block]):
                binary &= is_zero_or_one(values[block], axis=0)
    return binary


def _narrow(
    table: DataTable, options: dict[str, Any], names: list[str], weights: Floats | None
) -> None:
    """Make the options speak only of the columns that are left."""
    options["columns"] = names
    for key in BY_COLUMN:
        if isinstance(given := options.get(key), Mapping):
            named = zip(table.match(given), given.values(), strict=True)
            options[key] = {name: value for name, value in named if name in names}
        elif key == "column_weights" and weights is not None:
            options[key] = weights.tolist()


def _with_two_categories(
    table: DataTable,
    columns: tuple[Column, ...],
    values: Values,
    counts: Sequence[int],
    options: dict[str, Any],
) -> tuple[tuple[Column, ...], Values]:
    found = tuple(
        defaults.as_two_categories(table, column, options) if distinct == 2 else column
        for column, distinct in zip(columns, counts, strict=True)
    )
    if found == columns:
        return columns, values
    if present := {new.name: new.present for new in found if new.present and new not in columns}:
        options["present"] = present
    return found, encode(found, table)


def _recipe(
    table: DataTable,
    metric: Metric,
    columns: tuple[Column, ...],
    weights: Floats | None,
    options: dict[str, Any],
) -> Recipe:
    if weights is not None and metric.name == "mahalanobis":
        raise InputError("Mahalanobis distances weigh the columns themselves; drop column_weights.")
    if metric.is_mixed:
        options.setdefault("scale", "auto")
        if not defaults.suits_mixed(options):
            raise InputError(
                f"The {metric} metric compares whole rows on columns that are scaled one by one. "
                f"It cannot have {option('axis', 'columns')}, {option('scale_by', 'row')} or "
                f"{option('missing', 'pairwise')}."
            ).about("metric")
    scale, scale_by, transforms = None, "column", {}
    if "scale" in options:
        scale = choose_scale(options["scale"], metric, columns)
        options["scale"] = scale or "none"
    if "scale_by" in options:
        scale_by = one_of(str(options["scale_by"]).removesuffix("s"), "scale_by", ("column", "row"))
        if scale_by == "row" and "scale" not in options:
            raise InputError(
                f"{option('scale_by', 'row')} needs a scale, as in {option('scale', 'z')}."
            )
    if "transform" in options:
        transforms = choose_transforms(options["transform"], columns, table.where)
    by_column = None if weights is None else tuple(weights.tolist())
    return Recipe(metric, columns, by_column, transforms, scale, scale_by)


def _missing_policy(metric: Metric, options: Mapping[str, Any], fills: bool) -> str:
    if "missing" not in options:
        return "pairwise" if metric.name == "gower" else "fill" if fills else "drop"
    policy = one_of(options["missing"], "policy for missing values", rows.MISSING)
    if policy == "pairwise" and metric.name == "mahalanobis":
        raise InputError(
            f"Mahalanobis distances need complete rows; use {option('missing', 'drop')}."
        )
    if policy == "fill" and not (metric.can_fill and defaults.suits_mixed(options)):
        raise InputError(
            f"{option('missing', 'fill')} is for rows under a Euclidean, city-block or mixed "
            f"metric, scaled by column. Use {option('missing', 'drop')}."
        ).about("missing")
    return policy


def _clusters_columns(metric: Metric, options: dict[str, Any]) -> bool:
    axis = options["axis"] = one_of(options["axis"], "axis", ("rows", "columns"))
    if axis == "columns" and metric.name in ("gower", "mahalanobis", "seuclidean"):
        raise InputError(
            f"The {metric} metric compares rows only. To cluster columns, choose numeric or "
            "yes/no ones and a metric such as 'correlation' or 'jaccard'."
        )
    return axis == "columns"


def _transposed(table: Features) -> Features:
    columns, values = table.recipe.columns, table.values
    if table.metric.name == "hamming":
        values = with_shared_codes(values, columns)
    # The rows become coordinates, whose order would otherwise reach sums and the tie rule.
    order = content_order(values, table.weights)
    return table.with_values(
        np.ascontiguousarray(values[order].T),
        weights=table.column_weights,
        column_weights=None if table.weights is None else table.weights[order],
        used=None,
        row_names=table.recipe.names,
        sampling=None,
    )
