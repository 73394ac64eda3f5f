import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cohortree as ct
from cohortree.io import as_numbers, as_yes_no, match_columns


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["01", " 2 ", "NA", None], [1, 2, None, None]),
        (["1.234,5", "7"], [1234.5, 7]),
        (["1.234"], [1.234]),
        (["12%", "0"], [12, 0]),
        ([True, False], [1, 0]),
        ([1.5, float("nan")], [1.5, None]),
    ],
)
def test_as_numbers(cells, numbers):
    assert as_numbers(pl.Series("x", cells), "t.csv").to_list() == numbers


@pytest.mark.parametrize("cells", [["1", "<5"], ["1.5", "2,5"], ["7", "1,234"], ["0.5", "50%"]])
def test_as_numbers_names_the_column_row_and_value(cells):
    with pytest.raises(ct.InputError, match=f"'x' of t.csv holds '{cells[1]}' in row 2"):
        as_numbers(pl.Series("x", cells), "t.csv")


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_in_each_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert as_numbers(pl.Series(cells), "t").to_list() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes", " NO", ""],
        ["y", "n", "NA"],
        ["Oui", "non", None],
        [1, 0, None],
        [1.0, 0.0, float("nan")],
    ],
)
def test_as_yes_no(cells):
    assert as_yes_no(pl.Series(cells), "t").to_list() == [True, False, None]


def test_a_code_of_two_is_not_taken_for_no():
    with pytest.raises(ct.InputError, match="'ill' of t holds '2' in row 2"):
        as_yes_no(pl.Series("ill", [1, 2]), "t")


def test_match_columns():
    available = ["Age", "AGE", "Body mass "]
    assert match_columns(["AGE", "body  MASS"], available, "t") == ["AGE", "Body mass "]
    with pytest.raises(ct.InputError, match="'Age', 'AGE' in t"):
        match_columns(["age"], available, "t")
    with pytest.raises(ct.InputError, match=r"'zzz' in t\. It has 'Age'"):
        match_columns(["zzz"], available, "t")
