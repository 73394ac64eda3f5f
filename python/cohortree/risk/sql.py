"""The plan's SQL expressions, limited to what one row's values decide.

Polars runs a subquery, and opens the files that it names, while it is still parsing. So the text
is checked first, token by token, and Polars sees only the checked tokens with spaces between them:
no comment, string prefix or escape can hide a word from the check.
"""

import re

import polars as pl

from cohortree.errors import InputError
from cohortree.io import as_numbers, match_columns

_TOKEN = re.compile(
    r"""
      (?P<skipped> \s+ | --[^\n]* )
    | '(?: [^'\\] | '' | \\(?!') )*'
    | "(?: [^"\\] | "" | \\(?!") )*"
    | (?: [0-9]+\.?[0-9]* | \.[0-9]+ ) (?: [eE][+-]?[0-9]+ )?
    | [^\W\d]\w*
    | <=> | <> | [<>!=]= | \|\| | :: | // | !?~\*? | [-+*/%=<>(),&|^]
    | (?P<stray> . )
    """,
    re.VERBOSE | re.DOTALL,
)
# Polars takes time in the cube of an expression's length to parse it, and cannot be interrupted.
MAX_OPERATORS = 300
_OPERATOR = re.compile(r"[-+*/%=<>!~&|^:]+|AND|OR|XOR|NOT|IS|IN|LIKE|ILIKE|BETWEEN|WHEN")
_QUERY_WORDS = {"SELECT", "WITH", "TABLE", "VALUES", "JOIN", "FROM"}
_FUNCTIONS_TAKING_FROM = {"EXTRACT", "SUBSTRING", "SUBSTR", "TRIM"}
_ORDER_DEPENDENT = {
    *("OVER", "RANDOM", "RAND", "ROW_NUMBER", "LAG", "LEAD"),
    *("FIRST", "LAST", "FIRST_VALUE", "LAST_VALUE", "ANY_VALUE"),
    *("ARRAY_AGG", "STRING_AGG", "LISTAGG", "GROUP_CONCAT"),
}


def parse(text: str) -> pl.Expr:
    """The expression that the text spells, or an InputError that says why it cannot be used."""
    tokens = _tokens(text)
    words = [token.upper() for token in tokens]
    _refuse_queries(words)
    if (operators := sum(bool(_OPERATOR.fullmatch(word)) for word in words)) > MAX_OPERATORS:
        raise InputError(
            f"the expression has {operators:,} operators, and the limit is {MAX_OPERATORS}. "
            "Use IN (...) for a list of values, or derive it in parts."
        )
    try:
        expression = pl.sql_expr(" ".join(tokens))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{text!r} is not a valid SQL expression: {_reason(error)}.") from None
    if expression.meta.has_multiple_outputs():
        raise InputError(f"{text!r} must give one column.")
    return expression


def columns_in(expression: pl.Expr) -> list[str]:
    """The columns that an expression reads, as it spells them."""
    return list(dict.fromkeys(expression.meta.root_names()))


def evaluate(text: str, table: pl.DataFrame) -> pl.Series:
    """The expression's value for each row. Column names may differ from the table's in case."""
    expression = parse(text)
    spelled = columns_in(expression)
    actual = match_columns(spelled, table.columns, "the data")
    inputs = pl.DataFrame(dict(zip(spelled, map(table.get_column, actual), strict=True)))
    try:
        values = inputs.select(expression).to_series()
    except pl.exceptions.PolarsError as error:
        reason = _stray_text(inputs) or f"{_reason(error)}."
        raise InputError(f"cannot compute {text!r}: {reason}") from None
    if values.len() == 1:
        values = values.new_from_index(0, table.height)
    if values.len() != table.height or values.dtype.is_nested():
        raise InputError(f"{text!r} must give one value for each person.")
    return values


def _stray_text(inputs: pl.DataFrame) -> str:
    """Which cell keeps a column of mostly numbers as text, if one does."""
    for values in inputs.select(pl.col(pl.String)):
        if 2 * values.str.contains(r"^\W*\d").sum() > values.count():
            try:
                as_numbers(values, "the data")
            except InputError as error:
                return f"{error} Correct it, or list that value under [missing]."
    return ""


def _tokens(text: str) -> list[str]:
    tokens = []
    for match in _TOKEN.finditer(text):
        if stray := match["stray"]:
            advice = (
                "Close each quote, with no backslash before it."
                if stray in "'\""
                else "Put text in 'single quotes' and an unusual column name in \"double quotes\"."
            )
            raise InputError(f"unexpected {stray!r} in {text!r}. {advice}")
        if not match["skipped"]:
            tokens.append(match[0])
    return tokens


def _refuse_queries(words: list[str]) -> None:
    callers = [""]  # the word before each bracket that is still open
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "(":
            callers.append(before)
        elif word == ")" and len(callers) > 1:
            callers.pop()
        takes_from = before == "DISTINCT" or callers[-1] in _FUNCTIONS_TAKING_FROM
        if word == "FROM" and before != "(" and takes_from:
            continue
        if word in _QUERY_WORDS or (word.startswith("READ_") and after == "("):
            raise InputError(
                f"{word} is not allowed, because a subquery or table function could read files. "
                "If it is the name of a column, put it in double quotes."
            )
        if word in _ORDER_DEPENDENT and after == "(":
            raise InputError(f"{word} is not allowed: results must not depend on the row order.")


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
