"""Files in the order that people number them, and new files that replace nothing."""

import glob
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from labrc.errors import InputError

TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".dat", ".fld", ".lvm", ".asc")
RUN_SUFFIXES = (".h5", ".hdf5", ".nxs", ".journal")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
MAP_SUFFIXES = (".csv", ".npy")


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that loop2 comes before loop10."""
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p).casefold()))


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The folder's files of these kinds, without hidden ones."""
    try:
        return in_natural_order(
            path
            for path in folder.iterdir()
            if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
        )
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from None


def table_files(path: Path) -> list[Path]:
    """The files that a name, a folder or a wildcard stands for. Windows shells expand nothing."""
    if path.is_dir():
        found = files_in(path, TABLE_SUFFIXES)
        if not found:
            raise InputError(f"{path} holds no file that ends in {', '.join(TABLE_SUFFIXES)}.")
        return found
    if path.exists() or not re.search(r"[*?\[]", str(path)):
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 - may be absolute
    if found := in_natural_order(match for match in matches if match.is_file()):
        return found
    raise InputError(f"No file matches {path}.")


def check_new(path: Path, suffixes: Collection[str]) -> None:
    """Refuse a name that could not be written, before any work is done for it."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name {path} must end in one of {', '.join(suffixes)}.")
    if path.exists():
        raise InputError(f"{path} exists and is never overwritten. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


@contextmanager
def new_file(path: Path, suffixes: Collection[str]) -> Iterator[BinaryIO]:
    check_new(path, suffixes)
    try:
        with path.open("xb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
