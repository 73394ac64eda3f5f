import gzip

import polars as pl
import pytest

import cohortree as ct
from cohortree.io import column_names


@pytest.mark.parametrize(
    ("name", "write"),
    [("t.parquet", "write_parquet"), ("t.feather", "write_ipc"), ("t.arrow", "write_ipc_stream")],
)
def test_types_are_kept_and_damage_is_named(tmp_path, name, write):
    path, packed = tmp_path / name, tmp_path / f"{name}.gz"
    getattr(pl.DataFrame({"x": [1.0, float("nan")], "s": ["01", ""], "n": [1, 2]}), write)(path)
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert column_names(path) == ["x", "s", "n"]
    assert ct.read(path, ["S", "x"]).rows() == [("01", 1.0), (None, None)]
    assert ct.read(packed).equals(ct.read(path))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(ct.FileError, match=name):
        ct.read(path)
