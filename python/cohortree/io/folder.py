"""A folder of results that changes only when a run has written all of them."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cohortree.errors import FileError
from cohortree.io.paths import PathLike, as_path, checksum_of, file_errors, flush, staged

# Lists what earlier runs wrote, with checksums: nothing else is ever replaced or removed.
MANIFEST = ".cohortree.json"
_WORK_PREFIX = ".cohortree-unfinished-"

_Checksums = set[tuple[str, str]]


@contextmanager
def output_folder(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield an empty staging folder, and move its files to `path` if the block succeeds.

    The files of an earlier run are replaced or removed. Any other file, and each of `inputs`,
    is left alone: if one is in the way, that is a FileError and nothing changes.
    """
    folder = as_path(path)
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    protected = [as_path(file) for file in given]
    with file_errors("write to", folder), ExitStack() as undo:
        _make_folder(folder, undo)
        abandoned = list(folder.glob(f"{_WORK_PREFIX}*"))
        for work in abandoned:
            # After a kill between two renames, it holds earlier results until there are new ones.
            if not any(work.glob("old/*")):
                shutil.rmtree(work, ignore_errors=True)
        with tempfile.TemporaryDirectory(
            prefix=_WORK_PREFIX, dir=folder, ignore_cleanup_errors=True
        ) as temporary:
            work = Path(temporary)
            (work / "new").mkdir()
            (work / "old").mkdir()
            with staged(work / "new", folder) as staging:
                yield staging
            _publish(work, folder, protected)
        undo.pop_all()
    for work in abandoned:
        shutil.rmtree(work, ignore_errors=True)


def _publish(work: Path, folder: Path, inputs: list[Path]) -> None:
    if not (work / "old").is_dir():
        raise FileError(f"Cannot write to {folder}: another run is writing there.")
    staging = work / "new"
    names = sorted(f.relative_to(staging).as_posix() for f in staging.rglob("*") if f.is_file())
    new = {(name, checksum_of(staging / name)) for name in names}
    earlier = _earlier_results(folder)
    inputs = [file for file in inputs if file.exists()]
    kept = {entry for entry in earlier if _is_among(folder / entry[0], inputs)}
    outgoing = sorted(name for name, _ in earlier - kept)
    for name in names:
        if name not in outgoing:
            _require_free(folder / name, inputs)
        flush(staging / name)

    # Listing both runs first lets the next run tidy up after a kill between two renames.
    _write_manifest(earlier | new, work, folder)
    with ExitStack() as undo:
        for name in outgoing:
            _move(folder / name, work / "old" / name, undo, folder / name)
        for name in names:
            _move(staging / name, folder / name, undo, folder / name)
        _write_manifest(kept | new, work, folder)
        undo.pop_all()
    for name in outgoing:
        for parent in Path(name).parents[:-1]:
            _remove_if_empty(folder / parent)


def _earlier_results(folder: Path) -> _Checksums:
    """The listed files that are still as they were written."""
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["files"]
        entries = {(str(name), str(checksum)) for name, checksum in listed}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()
    root = folder.resolve()
    return {
        (name, checksum)
        for name, checksum in entries
        if (file := root / name).is_file()
        and file.resolve() == file
        and file.is_relative_to(root)
        and checksum_of(file) == checksum
    }


def _require_free(target: Path, inputs: list[Path]) -> None:
    if os.path.lexists(target):
        reason = (
            "it is an input of this run"
            if _is_among(target, inputs)
            else "cohortree did not write it, or it has been edited since"
        )
        raise FileError(f"Will not overwrite {target}: {reason}. Move it or choose another folder.")


def _is_among(file: Path, others: list[Path]) -> bool:
    return file.exists() and any(file.samefile(other) for other in others)


def _write_manifest(entries: _Checksums, work: Path, folder: Path) -> None:
    (work / MANIFEST).write_text(json.dumps({"files": sorted(entries)}))
    (work / MANIFEST).replace(folder / MANIFEST)


def _move(origin: Path, target: Path, undo: ExitStack, shown: Path) -> None:
    def move_back() -> None:
        if not origin.exists():
            target.rename(origin)

    with file_errors("replace", shown):
        _make_folder(target.parent, undo)
        # Arranged first, since Ctrl-C can arrive just as the rename returns.
        undo.callback(move_back)
        origin.rename(target)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for level in reversed([folder, *folder.parents]):
        if level.is_file():
            raise FileError(f"Cannot write to {level}: it is not a folder.")
        if not level.is_dir():
            level.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, level)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
