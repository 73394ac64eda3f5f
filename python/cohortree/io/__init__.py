"""Files to Polars frames, and back."""

from cohortree.io.export import write
from cohortree.io.folder import output_folder
from cohortree.io.frames import as_frame
from cohortree.io.labels import LabeledTable
from cohortree.io.names import match_columns
from cohortree.io.reader import column_names, read, read_labeled
from cohortree.io.values import as_numbers, as_yes_no
from cohortree.io.writer import write_csv

__all__ = [
    "LabeledTable",
    "as_frame",
    "as_numbers",
    "as_yes_no",
    "column_names",
    "match_columns",
    "output_folder",
    "read",
    "read_labeled",
    "write",
    "write_csv",
]
