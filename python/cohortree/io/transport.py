"""The numbers of a SAS transport file, which pyreadstat takes many times as long to read.

The layout is in SAS technical paper TS-140: 80-byte records, with the rows packed end to end after
an OBS header and padded with blanks. Only version 8 states the number of rows. pyreadstat reads one
that is cut as a shorter table.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from io import BufferedIOBase, BytesIO
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree.base import InputError
from cohortree.io.source import SourceFile

_RECORD = 80
_ROWS_HEADER = re.compile(rb"HEADER RECORD\*{7}OBS(V8| {2}) {3}HEADER RECORD!{7}(.{32})", re.DOTALL)
_MEMBER_HEADER = b"HEADER RECORD*******MEMB"
_BLOCK_BYTES = 1 << 22
_MISSING = np.isin(np.arange(256), list(b"._ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
_SCALES = np.outer([1, -1], 2.0 ** (4 * (np.arange(128) - 64) - 56)).ravel()


def numbers(
    source: SourceFile, data: bytes, widths: Mapping[str, int], names: Sequence[str]
) -> dict[str, pl.Series]:
    """The named numeric columns, given the width of every column in the file's order."""
    row_bytes = sum(widths.values())
    start, rows = _extent(data, row_bytes, source)
    if not names:
        return {}
    if not all(2 <= widths[name] <= 8 for name in names):
        raise source.damaged("a number has an impossible width")
    starts = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))
    places = [starts[name] + min(at, widths[name] - 1) for name in names for at in range(8)]
    # A short number has lost its last bytes.
    kept = np.array([2**64 - 2 ** (64 - 8 * widths[name]) for name in names], np.uint64)
    values, step = [np.empty(rows) for _ in names], max(1, _BLOCK_BYTES // row_bytes)
    with _opened(source, data) as file:
        file.seek(start)
        for at in range(0, rows, step):
            block = np.frombuffer(file.read(min(step, rows - at) * row_bytes), np.uint8)
            cells = block.reshape(-1, row_bytes).take(places, axis=1).view(">u8")
            for column, found in zip(values, _from_ibm(cells & kept).T, strict=True):
                column[at : at + step] = found
    return {name: pl.Series(name, own) for name, own in zip(names, values, strict=True)}


def _opened(source: SourceFile, data: bytes) -> AbstractContextManager[BufferedIOBase]:
    """A compressed file is not unpacked again."""
    return source.open() if source.on_disk else BytesIO(data)


def _from_ibm(bits: NDArray[np.uint64]) -> NDArray[np.float64]:
    """A sign, a power of 16 and 56 bits of fraction, of which a double keeps the first 53."""
    first, fraction = (bits >> 56).astype(np.intp), (bits & (2**56 - 1)).astype(np.int64)
    nearest = fraction.astype(np.float64)
    np.nextafter(nearest, 0, out=nearest, where=nearest.astype(np.int64) > fraction)
    return np.where(_MISSING[first] & (fraction == 0), np.nan, nearest * _SCALES[first])


def _extent(data: bytes, row_bytes: int, source: SourceFile) -> tuple[int, int]:
    """Where the rows start and how many they are, if the file holds one whole table."""
    header = _ROWS_HEADER.search(data)
    if header is None or len(data) % _RECORD or not row_bytes:
        raise source.damaged("it ends partway through a record")
    if _has_member_after(header.end(), data, source):
        raise InputError(f"{source.path} holds several tables. Export each to its own file.")
    rows, spare = divmod(len(data) - header.end(), row_bytes)
    if spare >= _RECORD or data[len(data) - spare :].strip(b" \0"):
        raise source.damaged(f"it ends partway through row {rows + 1:,}")
    stated = header[2][:15].strip()
    if header[1] == b"V8" and stated.isdigit() and rows < int(stated):
        raise source.damaged(f"it holds {rows:,} of its {int(stated):,} rows")
    start, blank = header.end(), b" " * row_bytes
    while rows and data[start + (rows - 1) * row_bytes : start + rows * row_bytes] == blank:
        rows -= 1
    return start, rows


def _has_member_after(start: int, data: bytes, source: SourceFile) -> bool:
    """Reads whole records in pieces, since a search would load all of a mapped file."""
    with _opened(source, data) as file:
        file.seek(start)
        return any(_MEMBER_HEADER in part for part in iter(lambda: file.read(_RECORD << 14), b""))
