import csv
import gzip
import io
import subprocess
import sys
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import cohortree as ct
from cohortree.io import column_names

no_notices = pytest.mark.filterwarnings("error::cohortree.CohortreeWarning")
allow_notices = pytest.mark.filterwarnings("ignore::cohortree.CohortreeWarning")

CLEAN = "id,site,bmi,income\n007,Zürich,22.5,52000\n012,Oslo,,1250000\n130,Lyon,-1.25,800\n"
EXPECTED = pl.DataFrame(
    {
        "id": ["007", "012", "130"],
        "site": ["Zürich", "Oslo", "Lyon"],
        "bmi": [22.5, None, -1.25],
        "income": [52000, 1250000, 800],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, ROWS = CLEAN.split("\n", 1)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "people [1].csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


SAME_TABLE = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("52000", "52.000").replace("1250000", "1.250.000"),
    "thousands spaces": EUROPEAN.replace("52000", "52\u00a0000"),
    "thousands commas": CLEAN.replace("52000", '"52,000"'),
    "percent signs": CLEAN.replace("22.5", "22.5%").replace("1.25,", "1.25 %,"),
    "typographic minus": CLEAN.replace("-", "−"),
    "whole numbers with a point": CLEAN.replace("800", "800.0"),
    "padding": CLEAN.replace(",", " , "),
    "padding before a quote": CLEAN.replace("Oslo", ' "Oslo" '),
    "empty rows": "\n" + CLEAN.replace("\n012", "\n\n,,,\n  \n012") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": f"{HEADER}\n" + ROWS.replace("\n", ",\n"),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ["NA", ".", "N/A", "#N/A", "n/a", "NaN"]},
}


@pytest.mark.parametrize("form", SAME_TABLE)
@no_notices
def test_a_file_as_people_save_it_gives_the_clean_table(save, form):
    path = save(SAME_TABLE[form])
    assert_frame_equal(ct.read(path), EXPECTED)
    assert_frame_equal(ct.read(path, ["BMI", " id"]), EXPECTED["bmi", "id"])
    assert column_names(path) == EXPECTED.columns


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("Survey, wave 2\n\n" + CLEAN, "lines 1 to 2 .above"),
        ("Survey,,,\nRows,3,,\n,,,\n" + CLEAN, "lines 1 to 3 .above"),
        ("Person,,Measures,\n" + CLEAN, "line 1 .above"),
        ("sep=;\n" + EUROPEAN, "line 1 .above"),
        (f"{HEADER}\n,,kg/m2,EUR\n{ROWS}", "line 2 .units"),
        (f"{HEADER}\n,,-,-\n{ROWS}", "line 2 .units"),
        (CLEAN + "\nSource: registry, 2020\n* provisional,,,\n", "lines 5 to 7 .notes"),
        (CLEAN + "Total,,21.25,1302800\n", "line 5 .notes or a total"),
        (CLEAN.encode("cp1252"), "Windows-1252"),
    ],
)
def test_what_was_left_out_or_assumed_is_named(save, content, notice):
    with pytest.warns(ct.CohortreeWarning, match=notice):
        assert_frame_equal(ct.read(save(content)), EXPECTED)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,,a,a_2\n1,2,3,4\n", {"a": [1], "column_2": [2], "a_3": [3], "a_2": [4]}),
        (",x\n0,1.5\n1,2\n", {"column_1": [0, 1], "x": [1.5, 2]}),
        ('"x" "y"\n"p" 2 3\n"q" 5 6\n', {"column_1": ["p", "q"], "x": [2, 5], "y": [3, 6]}),
        ("Rates\nstate,2001,2002\nOhio,5,6\n", {"state": ["Ohio"], "2001": [5], "2002": [6]}),
        ("name,x,y\nAl,1,2\nBo,,\n", {"name": ["Al", "Bo"], "x": [1, None], "y": [2, None]}),
        ("x\n1\n\n3\n", {"x": [1, None, 3]}),
        ("town name\nNew York\nSan Jose\n", {"town name": ["New York", "San Jose"]}),
        ("a, kg;b, cm\n70,5;180,2\n60,1;170,3\n", {"a, kg": [70.5, 60.1], "b, cm": [180.2, 170.3]}),
        (
            'a,b\n1,"two\nlines"\n2,5" x\n3,6" y\n',
            {"a": [1, 2, 3], "b": ["two\nlines", '5" x', '6" y']},
        ),
        ("x^2,^b$,*\n1,5,3\n", {"x^2": [1], "^b$_": [5], "*_": [3]}),
        ("id\n9007199254740993\n1\n", {"id": [9007199254740993, 1]}),
        ("id\n12345678901234567890123\n1\n", {"id": ["12345678901234567890123", "1"]}),
        ("a,b\nTRUE,yes\nfalse,no\n", {"a": [True, False], "b": ["yes", "no"]}),
        (
            "d,t\n2020-01-31,2020-01-31T08:30:00\n",
            {"d": [date(2020, 1, 31)], "t": [datetime(2020, 1, 31, 8, 30)]},
        ),
        ('x,ticked\n1.5,"1,2"\n2.5,"2,3"\n', {"x": [1.5, 2.5], "ticked": ["1,2", "2,3"]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
@allow_notices
def test_shapes_and_types(save, content, expected):
    assert ct.read(save(content)).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("content", "message", "options", "settled"),
    [
        ("a;b\nx;7\ny;1.234\n", "'1.234' on line 3.*decimal", {"decimal": ","}, [7, 1234]),
        ("a\tb\nx\t1,234\n", "'1,234' on line 2.*decimal", {"decimal": ","}, [1.234]),
        ("5,3\n8,4\n", "line 1.*'5'.*header_row=0", {"header_row": 0}, [3, 4]),
        ("x\n1,5\n2,5\n", "line 2.*separator", {"separator": ";"}, [1.5, 2.5]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    save, content, message, options, settled
):
    path = save(content)
    with pytest.raises(ct.InputError, match=message):
        ct.read(path)
    assert ct.read(path, **options)[:, -1].to_list() == settled


@no_notices
def test_only_wanted_columns_can_cause_a_complaint(save):
    assert ct.read(save("a;b;c\n1;1.234;5\n2;7;oops\n"), ["a"])["a"].to_list() == [1, 2]


@pytest.mark.parametrize(
    ("late", "expected"),
    [("2.5", 2.5), ("007", "007"), ("n/a", None), ("1e3", 1000), ("9007199254740993", 2**53 + 1)],
)
def test_a_rare_cell_far_down_widens_the_column(save, late, expected):
    rows = ["1,5"] * 20_000
    rows[15_001] = f"1,{late}"
    column = ct.read(save("a,b\n" + "\n".join(rows)))["b"]
    assert (len(column), column[15_001]) == (20_000, expected)


def test_text_far_down_a_numeric_column_is_kept_and_named(save):
    path = save("a,b\n" + "1,5\n" * 5000 + "1,refused\n" + "1,5\n" * 5000)
    with pytest.warns(ct.CohortreeWarning, match="'b'.*'refused' in row 5,001"):
        assert ct.read(path)["b"][5000] == "refused"


@pytest.mark.parametrize("columns", [None, ["a"]])
@pytest.mark.parametrize(
    ("line", "message"),
    [("1,Lyon, FR,2", "4 cells on line 502"), ('1,"Lyon,2', "line 502.*closed")],
)
def test_a_broken_row_is_refused_whichever_columns_are_read(save, columns, line, message):
    rows = "1,Oslo,2\n" * 500
    with pytest.raises(ct.InputError, match=message):
        ct.read(save(f"a,b,c\n{rows}{line}\n{rows}"), columns)


@pytest.mark.parametrize(
    "text", ["2020/01/31", "31/01/2020", "1/31/2020", "31.01.2020", "31jan2020"]
)
def test_dates_that_can_be_read_one_way(save, text):
    assert ct.read(save(f"n,seen\n1,{text}\n"))["seen"][0] == date(2020, 1, 31)


def test_dates_that_can_be_read_two_ways_stay_text(save):
    with pytest.warns(ct.CohortreeWarning, match="'01/02/2020' on line 2"):
        assert ct.read(save("n,seen\n1,01/02/2020\n"))["seen"][0] == "01/02/2020"


@pytest.mark.parametrize("content", ['a,b\n1,"cut', '\na\t"'])
def test_a_file_that_ends_inside_a_quote(save, content):
    with pytest.raises(ct.InputError, match=r"line 2.*not closed"):
        ct.read(save(content))


def test_short_rows_are_filled_with_a_notice(save):
    with pytest.warns(ct.CohortreeWarning, match="1 row with too few cells.*line 3"):
        assert ct.read(save("a,b,c\n1,2,3\n4,5\n")).rows() == [(1, 2, 3), (4, 5, None)]


def test_a_table_of_many_columns(save):
    frame = pl.DataFrame({f"v{i}": [i, i + 0.5] for i in range(1000)}, strict=False)
    assert_frame_equal(ct.read(save(frame.write_csv())), frame)


def test_a_named_encoding(save):
    path = save("town,n\nŁódź,1\n".encode("cp1250"))
    assert ct.read(path, encoding="cp1250")["town"][0] == "Łódź"
    with pytest.raises(ct.InputError, match=r"Line 2.*not utf-8"):
        ct.read(path, encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"encoding": "nope"},
        {"header_row": -1},
        {"header_row": 99},
        {"columns": []},
        {"columns": 3},
        {"columns": [3]},
    ],
)
def test_bad_options(save, options):
    with pytest.raises((ct.InputError, ct.InputTypeError)):
        ct.read(save(CLEAN), **options)


def test_errors_name_the_file(save, tmp_path):
    with pytest.raises(ct.MissingFileError, match="absent"):
        ct.read(tmp_path / "absent.csv")
    with pytest.raises(ct.FileError, match=tmp_path.name):
        ct.read(tmp_path)
    with pytest.raises(ct.FileError, match=r"people.*cut short"):
        ct.read(save(gzip.compress(CLEAN.encode())[:-12]))
    with pytest.raises(ct.InputError, match=r"people.*empty"):
        ct.read(save(""))
    with pytest.raises(ct.InputError, match=r"'incom' in .*people.*Did you mean 'income'"):
        ct.read(save(CLEAN), ["incom"])


@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.none() | st.floats(allow_nan=False),
            st.text('ab é,;\t"\n', max_size=6).map(lambda text: f"x{text}x"),
        ),
        min_size=1,
    ),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@no_notices
def test_written_values_come_back(save, rows, separator, quoting):
    rows = [*rows, (0, 0.5, "x")]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("n", "x", "s"), *rows])
    assert ct.read(save(text.getvalue())).rows() == rows


@given(st.binary(max_size=40) | st.text('01a,;."\n\r\t %-', max_size=40))
@allow_notices
def test_any_content_gives_a_table_or_our_error(save, content):
    path = save(content)
    try:
        outcome = set(column_names(path)) <= set(ct.read(path).columns)
    except ct.CohortreeError as error:
        outcome = path.name in str(error)
    assert outcome


def test_plain_text_loads_no_other_reader(save):
    code = "import sys, cohortree; cohortree.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, save("a,b\n1,2\n")]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyreadstat", "fastexcel", "chardet", "clevercsv", "pandas"} & set(loaded)
