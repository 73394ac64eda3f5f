"""Whatever comes in, only our own errors come back. fuzz.py runs the same cases for longer."""

from contextlib import chdir, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cohortree as ct
from robustness.damage import PARSERS
from robustness.drop_ins import DROP_INS
from robustness.odd_calls import PUBLIC, call_oddly, find, usual_arguments

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", PUBLIC)
@settings(max_examples=8)
@given(st.randoms(use_true_random=True))
def test_odd_arguments(tmp_path_factory, name, random):
    with chdir(folder := tmp_path_factory.mktemp("call")):
        call_oddly(name, random.choice, folder)


@pytest.mark.parametrize("name", sorted(set(PUBLIC) - {"read", "load"}))
def test_the_usual_arguments_are_accepted(tmp_path, name):
    """Otherwise the odd ones would all meet the same first check."""
    find(name)(**usual_arguments(name, tmp_path))


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=20)
@given(st.randoms(use_true_random=True))
def test_damaged_files(tmp_path_factory, name, random):
    with suppress(ct.CohortreeError):
        PARSERS[name](random.choice, tmp_path_factory.mktemp("damaged"))


@pytest.mark.parametrize("name", DROP_INS)
@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_drop_ins(name, random):
    DROP_INS[name](random.choice, None)
