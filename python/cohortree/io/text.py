"""A text file as UTF-8, and as records of cells."""

import codecs
import csv
import re
from collections.abc import Iterator
from io import BytesIO

from cohortree.base import InputError, notify, option
from cohortree.io.numerals import is_number
from cohortree.io.source import SourceFile

Cells = list[str]

# Left to choose among all code pages, a detector is often wrong on a table's few accents.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SEPARATORS = ",;\t|"
_DIALECT_BYTES = 32_000
_DIALECT_LINES = 50


def load(source: SourceFile, size: int | None = None) -> bytes:
    """The file, or about `size` bytes of whole lines, as UTF-8."""
    with source.open() as file:
        data = file.read() if size is None else file.read(size) + file.readline()
    # ASCII is UTF-8 already. Zero bytes in it are the sign of UTF-16.
    is_plain = data.isascii() and b"\0" not in data[:4]
    return data if is_plain and not source.encoding else _as_utf8(data, source, whole=size is None)


def _as_utf8(data: bytes, source: SourceFile, whole: bool) -> bytes:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))
    encoding = source.encoding or found["encoding"]
    advice = f"name its encoding, as in {option('encoding', 'cp1250')}, or save it as UTF-8."
    if encoding is None:
        raise InputError(
            f"{source.path} does not look like text. If it is an Excel, Stata, SPSS, SAS, Parquet "
            f"or Arrow file, give it that format's ending. If it is text, {advice}"
        ).about("encoding")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=whole)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"Line {line:,} of {source.path} is not {encoding}: {advice}").about(
            "encoding"
        ) from error
    if whole and not source.encoding and codecs.lookup(encoding).name == "cp1252":
        notify(f"{source.path} was read as Windows-1252. If its letters look wrong, {advice}")
    return text.removeprefix("\ufeff").encode(errors="replace")


def _standard(data: bytes) -> bytes:
    # Polars would take a first name such as x^2 for the signature of compressed data.
    if data.startswith((b"x^", b"x\x01")):
        data = b" " + data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _find_separator(data: bytes, source: SourceFile) -> str:
    skip = max((source.header_row or 0) - 1, 0)
    lines = data[:_DIALECT_BYTES].decode(errors="ignore").replace("\0", "").split("\n")[skip:]
    lines = [line for line in lines if line.strip()][:_DIALECT_LINES]
    bare = [re.sub('"[^"]*"', "q", line) for line in lines]
    seen = [mark for mark in _SEPARATORS if any(mark in line for line in bare)]
    if not seen:
        spaced = len(bare) > 1 and " " in bare[0] and sum(map(is_number, bare[-1].split())) > 1
        return " " if spaced else ","
    # Commas may be decimal marks or prose; the others are on every line only as separators.
    likely = [mark for mark in seen if mark != "," and all(mark in line for line in bare)]
    likely = likely or [mark for mark in seen if 2 * sum(mark in b for b in bare) >= len(bare)]
    if len(likely) < 2:
        return likely[0] if likely else ","
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=likely)
    return str(dialect.delimiter if dialect and dialect.delimiter else likely[0])


class Records:
    """Reads rows of unpadded cells from any line of a text. A quoted cell may span lines."""

    def __init__(self, data: bytes, source: SourceFile, separator: str | None) -> None:
        self.data = _standard(data)
        self.separator = separator or _find_separator(self.data, source)
        self.source = source
        self._stream = BytesIO(self.data)

    def at(self, offset: int) -> tuple[Cells, int]:
        """The row that starts at a byte offset, and the offset of the next."""
        self._stream.seek(offset)
        try:
            row = next(self._parser(self._lines()), [])
            # A stray quote would swallow the lines after it, so these must be well formed.
            if "\n" in "".join(row):
                self._stream.seek(offset)
                next(self._parser(self._lines(), strict=True))
        except csv.Error as error:
            raise InputError(
                f"A quote on {self.place(offset)} of {self.source.path} is not closed."
            ) from error
        return list(map(str.strip, row)), self._stream.tell()

    def line_at(self, offset: int) -> Cells:
        """The cells of one line, taken alone: for a look at a place that may be inside a row."""
        self._stream.seek(offset)
        line = self._stream.readline().decode()
        try:
            return [cell.strip() for cell in next(self._parser(iter([line])), [])]
        except csv.Error:
            return [line]

    def place(self, start: int, stop: int = 0) -> str:
        """Such as "line 7" or "lines 7 to 9", for the bytes from `start` up to `stop`."""
        first = self.data.count(b"\n", 0, start) + 1
        last = first + self.data.count(b"\n", start, max(start, stop - 1))
        unit = "row" if self.source.is_workbook else "line"
        return f"{unit} {first:,}" if first == last else f"{unit}s {first:,} to {last:,}"

    def _lines(self) -> Iterator[str]:
        # Ending the last line too makes a quote left open there show as one.
        return (line.decode().removesuffix("\n") + "\n" for line in self._stream)

    def _parser(self, lines: Iterator[str], strict: bool = False) -> Iterator[Cells]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
