import polars as pl
import pytest

import cohortree as ct
from cohortree.risk import sql

TABLE = pl.DataFrame({"a": [1.0, 2.0, None], "Text": ["select", "it's", "x"], "values": [4, 5, 6]})


@pytest.mark.parametrize(
    "text",
    [
        "a IN (SELECT a FROM read_csv('{}'))",
        "a in (sElEcT a from READ_CSV('{}'))",
        "a IN (FROM read_csv('{}'))",
        "a IN (FROM '{}')",
        "a IN (WITH t AS (FROM read_csv('{}')) FROM t)",
        "EXISTS(SELECT/**/1 FROM read_csv('{}'))",
        "EXTRACT(year FROM (FROM read_csv('{}')))",
        "TRIM(FROM read_csv('{}'))",
        "a -- it's\n IN (SELECT a FROM read_csv('{}')) -- '",
        "a /* ' */ IN (SELECT a FROM read_csv('{}')) /* ' */",
        "E'\\'' IN (SELECT a FROM read_csv('{}')) OR '' = ''",
        "$$'$$ IN (SELECT a FROM read_csv('{}')) OR $$'$$",
        "`'` IN (SELECT a FROM read_csv('{}')) OR `'`",
        "read_parquet('{}')",
        "a IN (VALUES (1))",
    ],
)
def test_a_query_never_reaches_polars(text, tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(pl, "sql_expr", lambda text: parsed.append(text) or pl.lit(1))
    with pytest.raises(ValueError, match=r"not allowed|unexpected"):
        sql.parse(text.format(tmp_path / "other.csv"))
    assert parsed == []


@pytest.mark.parametrize("text", ["RANDOM()", "LAG(a) OVER (ORDER BY a)", "a = first(a)"])
def test_what_depends_on_row_order_is_refused(text):
    with pytest.raises(ValueError, match="row order"):
        sql.parse(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("text = 'select'", [True, False, False]),
        ("TEXT = 'it''s'", [False, True, False]),
        ('"values" >= 5.0e0', [False, True, True]),
        ("a IS DISTINCT FROM 1", [False, True, True]),
        ("SUBSTRING(text FROM 1 FOR 1)", ["s", "i", "x"]),
        ("a IN (1, 3) -- from the codebook", [True, False, None]),
        ("a > AVG(a)", [False, True, None]),
        ("A + a", [2, 4, None]),
        ("-a::INT <> -1", [False, True, None]),
        ("7", [7, 7, 7]),
    ],
)
def test_ordinary_expressions_work(text, expected):
    assert sql.evaluate(text, TABLE).to_list() == expected


def test_an_expression_too_long_to_parse_quickly_is_refused():
    with pytest.raises(ValueError, match="301 operators, and the limit is 300"):
        sql.parse("+".join(["a"] * 302))
    codes = ", ".join(map(str, range(2, 3000)))
    assert sql.evaluate(f"a IN ({codes})", TABLE).to_list() == [False, True, None]


def test_an_expression_must_give_one_column():
    with pytest.raises(ValueError, match="one column"):
        sql.parse("COLUMNS('a')")


def test_the_cell_that_keeps_numbers_as_text_is_named():
    table = pl.DataFrame({"kg": ["70", "81.5", "see note", "64"], "sex": list("mfmf")})
    with pytest.raises(ct.InputError, match=r"'kg'.*'see note'.*\[missing\]"):
        sql.evaluate("kg / 2 > 1 AND sex = 'm'", table)
