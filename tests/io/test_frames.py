import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

import cohortree as ct
from cohortree.io import as_frame

COLUMNS = {"x": [1.5, float("nan")], "s": ["a", None]}


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_tables(make):
    assert as_frame(make(COLUMNS)).to_dict(as_series=False) == {"x": [1.5, None], "s": ["a", None]}


@pytest.mark.parametrize(
    ("data", "values"),
    [
        (pl.Series([1.0, float("nan")]), [1, None]),
        (np.ma.masked_equal([1, -999], -999), [1, None]),
        (np.ma.masked_equal(np.array(["a", "?"], dtype=object), "?"), ["a", None]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1, None]),
        (pd.Series([True, None], dtype="boolean"), [True, None]),
        (pd.Series([1.5, None], dtype="double[pyarrow]"), [1.5, None]),
        (pd.Series(["a", None], dtype="string"), ["a", None]),
        (pd.Series(pd.to_datetime(["2020-01-31", None])), [datetime(2020, 1, 31), None]),
        (pd.Series([1, "refused", None]), ["1", "refused", None]),
        ({"x": [1, 2.5, pd.NA]}, [1, 2.5, None]),
    ],
)
def test_columns(data, values):
    assert as_frame(data).to_series().to_list() == values


def test_pandas_without_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from cohortree.io import as_frame
level = pd.Categorical(["low", None], categories=["low", "high"])
frame = as_frame(pd.DataFrame({"n": pd.array([1, None]), "s": ["a", None], 3: level}))
print(frame.rows(), frame["3"].dtype.categories.to_list())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[(1, 'a', 'low'), (None, None, None)] ['low', 'high']"


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=2, max_dims=2),
    )
)
def test_arrays_of_any_type_and_stride(array):
    expected = [tuple(x if x == x else None for x in row) for row in array[::-1].tolist()]
    assert as_frame(array[::-1]).rows() == expected


@pytest.mark.parametrize("data", [None, 3, [[1, 2]], {"x": 1}, {"x": [[1]]}, np.array([1j])])
def test_other_kinds_are_refused(data):
    with pytest.raises(ct.InputTypeError):
        as_frame(data)


@pytest.mark.parametrize("data", [np.zeros((2, 2, 2)), {"x": [1], "y": [1, 2]}])
def test_other_shapes_are_refused(data):
    with pytest.raises(ct.InputError, match=r"dimensions|length"):
        as_frame(data)
