"""Any table or file as a `Dataset`."""

import os
import warnings
from typing import Unpack

from cohortree.errors import CohortreeWarning, InputError
from cohortree.io import as_frame, read
from cohortree.io.frames import with_named_index
from cohortree.io.paths import PathLike, as_path, file_errors
from cohortree.io.reader import ReadOptions
from cohortree.io.source import Source
from cohortree.trends import seerstat, wonder
from cohortree.trends.dataset import Dataset


def load(data: object, **options: Unpack[ReadOptions]) -> Dataset:
    if isinstance(data, str | os.PathLike):
        dataset = _from_file(data, **options)
    else:
        dataset = Dataset(as_frame(with_named_index(data)))
    if dataset.frame.is_empty():
        raise InputError(f"There are no rows in {dataset.where}.")
    return dataset


def _from_file(file: PathLike, **options: Unpack[ReadOptions]) -> Dataset:
    path = as_path(file)
    source = Source(path, **options)
    with file_errors("read", path), warnings.catch_warnings():
        # "Suppressed" among numbers is expected here, and other text is an error later on.
        warnings.filterwarnings("ignore", ".* was read as text, not numbers", CohortreeWarning)
        if dictionary := seerstat.dictionary_of(path):
            return seerstat.read_seerstat(dictionary, path, options.get("encoding"))
        if wonder.is_export(source):
            return wonder.read_wonder(source)
        return Dataset(read(path, **options), str(path), (path,))
