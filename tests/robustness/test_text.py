"""Names and values stay text wherever they are shown, and other scripts come through whole."""

import csv
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

import cohortree as ct
from robustness.commands import succeed

MARKUP, FORMULA, MATH = "<script>x()</script>", "=1+1", r"$x^2$ $\no{$"
STEERING, SCRIPTS = "\x1b[31m[bold]a\u202e", "女性 Ελλάδα עברית"
TEXTS = [MARKUP, FORMULA, MATH, STEERING, SCRIPTS]
COMMANDS = {
    "study": ["study", "plan.toml", "--replicates", 2, "--data", "people.parquet"],
    "tree": ["cluster", "people.parquet", "--k", 3],
    "partition": ["cluster", "people.parquet", "--k", 3, "--method", "kmedoids"],
    "distances": [
        "distances",
        "people.parquet",
        "--axis",
        "columns",
        *(f"--columns={t}" for t in TEXTS),
    ],
    "trends": ["trends", "rates.parquet", "--by", FORMULA, "--intervals", "parametric"],
    "groups": [
        "trends",
        "rates.parquet",
        "--group",
        FORMULA,
        "--standard",
        "pooled",
        *(f"--order={t}" for t in TEXTS),
        "--intervals",
        "parametric",
    ],
}


def write_inputs(folder):
    random = np.random.default_rng(0)
    people = {"name": [f"{TEXTS[row % 5]} {row}" for row in range(40)], "group": TEXTS * 8}
    ct.write(people | {name: random.normal(size=40) for name in TEXTS}, folder / "people.parquet")
    rates = {"year": np.repeat(range(2000, 2010), 5), FORMULA: TEXTS * 10}
    rates |= {"count": random.poisson(200, 50), "population": [100_000] * 50}
    ct.write(rates, folder / "rates.parquet")
    factors = "".join(f'{json.dumps(name)} = {{ risky = "high" }}\n' for name in TEXTS)
    sections = '[exposure]\ncolumn = "group"\n[clustering]\ncuts = [3]\n[factors]\n'
    (folder / "plan.toml").write_text(f'title = "{MARKUP}"\n{sections}{factors}')


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("command", COMMANDS)
def test_text_stays_text_in_every_output(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "300")
    write_inputs(tmp_path)
    result = succeed(*COMMANDS[command], "--out", "out", "--excel", color=True)
    out = tmp_path / "out"

    assert not re.search("\x1b\\[31m\\[|\u202e", result.output)
    assert "[31ma" not in result.output

    page = Page((out / "report.html").read_text(encoding="utf-8"))
    assert page.tags.count("script") == 1
    assert all(text in page.text for text in (MARKUP, FORMULA, MATH, SCRIPTS))
    assert not re.search("[\x1b\u202e]", page.text)

    figures = [ElementTree.parse(path).getroot() for path in out.glob("*.svg")]
    assert not any(part.tag.endswith("script") for figure in figures for part in figure.iter())
    drawn = "".join(text for figure in figures for text in figure.itertext())
    assert not figures or all(text in drawn for text in ("<script>", "$x^2$", "女性"))

    cells = [
        cell
        for path in out.glob("*.csv")
        for row in csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
        for cell in row
    ]
    assert not any(cell.startswith("=") for cell in cells)
    assert {f"'{FORMULA}", SCRIPTS} <= set(cells)

    book = openpyxl.load_workbook(out / "tables.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not any(cell.data_type == "f" for cell in cells)
    assert {FORMULA, SCRIPTS} <= {cell.value for cell in cells}


def test_a_minus_survives_an_encoding_that_lacks_it(tmp_path):
    ct.write({"year": range(2001, 2006), "rate": [9, 8.1, 7, 6.4, 5.5]}, tmp_path / "t.csv")
    command = [sys.executable, "-m", "cohortree", "trends", tmp_path / "t.csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert re.search(rb"2001-2005 +-11\.\d+ \(-", printed)
