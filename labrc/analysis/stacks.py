"""Kerr frames with their fields, from a microscope's folder or from a run file."""

import re
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

import labrc
from labrc.analysis.loop_files import field_values, find_field
from labrc.analysis.paths import RUN_SUFFIXES, TABLE_SUFFIXES, files_in
from labrc.analysis.tables import Column, Table, read_table
from labrc.arrays import Array, Bools, Floats
from labrc.errors import InputError

_IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm")
# What Pillow raises for a damaged image. A broken PNG is a SyntaxError.
_BROKEN = (OSError, ValueError, EOFError, SyntaxError, TypeError, Image.DecompressionBombError)
_MAX_PIXELS = 30_000_000


@dataclass(frozen=True)
class Stack:
    """A frame for each field, read when it is asked for. `mask` is the microscope's own region."""

    field: Floats
    frame: Callable[[int], Array]
    unit: str | None = "mT"
    mask: Bools | None = None


def read_stack(
    path: str | Path, field_column: str | None = None, field_unit: str | None = None
) -> Stack:
    """Open a run file, a folder of frames with a table of their fields, or that table itself."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no folder or file {path}.")
    if path.suffix.lower() in RUN_SUFFIXES:
        return _run_stack(path)
    folder = path if path.is_dir() else path.parent
    images = files_in(folder, _IMAGE_SUFFIXES)
    masks = [image for image in images if image.stem.lower() == "mask"]
    table = _field_table(folder) if path in (folder, *images) else read_table(path)
    column = table.column(field_column) if field_column else find_field(table)
    field, unit = field_values(column, field_unit)
    if names := _frame_names(table):
        rows = [row for row, name in enumerate(names.text) if name]
        field, frame = field[rows], _listed_frames(folder, [names.text[row] for row in rows])
    else:
        frame = _numbered_frames(table, [image for image in images if image not in masks])
    if not np.isfinite(field).all():
        raise InputError(f"{table.path}: a frame has no field in column {column.label!r}.")
    return Stack(field, frame, unit, _grey(masks[0]) > 0 if masks else None)


def picture_rows(stack: Stack) -> slice:
    """The rows that show the sample, without an information bar above or below them.

    A bar is drawn, not measured: much of it has exactly one value in every frame.
    """
    picks = np.linspace(0, len(stack.field) - 1, 4).astype(int)
    first = stack.frame(0)
    frames = np.array([f for index in picks if (f := stack.frame(int(index))).shape == first.shape])
    return slice(_bar_height(frames), len(first) - _bar_height(frames[:, ::-1]))


def _bar_height(frames: Array) -> int:
    """The height of a bar that starts at row 0."""
    values, counts = np.unique(frames[0, :3], return_counts=True)
    drawn = (frames == values[counts.argmax()]).all(axis=0).mean(axis=1)
    height = int(np.cumsum(drawn[: len(drawn) // 2] - 0.2).argmax()) + 1
    is_bar = drawn[:height].mean() > 0.4 and drawn[height : 2 * height].mean() < 0.1
    return height if is_bar else 0


def _run_stack(path: Path) -> Stack:
    run = labrc.open(path)
    field = run["frames"].get("field_mt", ()) if "frames" in run else ()
    if len(set(field)) < 3:
        raise InputError(
            f"{path} has no frames along a field sweep. "
            "`labrc run loop --set every_frame=true` saves them."
        )
    frames = run["frames"]["frame"]
    _check_pixels(path, *frames.shape[-2:])
    return Stack(np.asarray(field, dtype=float), lambda index: frames[index])


def _field_table(folder: Path) -> Table:
    """The one table in the folder that names frames, or else the one table there is."""
    tables, refusals = [], []
    for path in files_in(folder, TABLE_SUFFIXES):
        try:
            tables.append(read_table(path))
        except InputError as error:
            refusals.append(f" {error}")
    tables = [table for table in tables if _frame_names(table)] or tables
    if not tables:
        raise InputError(
            f"{folder} has no text file that gives the field of each frame.{''.join(refusals)}"
        )
    if len(tables) > 1:
        names = ", ".join(table.path.name for table in tables)
        raise InputError(f"{folder} has several tables ({names}). Name one in place of the folder.")
    return tables[0]


def _frame_names(table: Table) -> Column | None:
    for column in table.columns:
        if any(cell.lower().endswith(_IMAGE_SUFFIXES) for cell in column.text):
            return column
    return None


def _listed_frames(folder: Path, names: list[str]) -> Callable[[int], Array]:
    # The table may hold paths on the microscope's computer, where letter case does not count.
    present = {path.name.casefold(): path for path in files_in(folder, _IMAGE_SUFFIXES)}
    paths = [present.get(PureWindowsPath(name).name.casefold(), folder / name) for name in names]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(
            f"{folder} lacks {len(missing)} of the {len(paths)} frames that its table lists, "
            f"first {missing[0]}."
        )
    return lambda index: _grey(paths[index])


def _numbered_frames(table: Table, images: list[Path]) -> Callable[[int], Array]:
    """The largest family of images that differ only in a number, or the pages of a lone TIFF."""
    family = {image: _without_numbers(image.name) for image in images}
    largest = [name for name, _ in Counter(family.values()).most_common(1)]
    paths = [image for image in images if family[image] in largest]
    if len(paths) == len(table):
        return lambda index: _grey(paths[index])
    tiffs = [image for image in images if image.suffix.lower() in (".tif", ".tiff")]
    if len(tiffs) == 1 and (pages := _pages(tiffs[0], len(table))):
        return pages
    raise InputError(
        f"{table.path} has {len(table)} fields for {len(paths)} images. "
        "Add a column that names the image of each field."
    )


def _without_numbers(name: str) -> str:
    """What follows a frame's number may be its field, of either sign."""
    before, *after = re.split(r"\d+", name, maxsplit=1)
    return before + re.sub(r"[-+.\d]", "", "".join(after))


def _check_pixels(path: Path, height: int, width: int) -> None:
    if height * width > _MAX_PIXELS:
        raise InputError(
            f"{path}: {width} × {height} pixels is past the limit of {_MAX_PIXELS:,} for a frame."
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            yield
    except InputError:
        raise
    except _BROKEN as error:
        raise InputError(f"Cannot read the image {path}: {error}") from None


def _grey(path: Path) -> Array:
    with _reading(path), Image.open(path) as image:
        return _decoded(path, image)


def _pages(path: Path, count: int) -> Callable[[int], Array] | None:
    """The pages of a TIFF, if it has this many. It stays open, as finding a page anew is slow."""

    def page(index: int) -> Array:
        with _reading(path):
            image.seek(index)
            return _decoded(path, image)

    with _reading(path):
        image = Image.open(path)
        weakref.finalize(page, image.close)
        return page if getattr(image, "n_frames", 1) == count else None


def _decoded(path: Path, image: Image.Image) -> Array:
    """Brightness at full depth. The size is checked before any pixel is read."""
    _check_pixels(path, image.height, image.width)
    is_grey = len(image.getbands()) == 1 and image.mode not in ("P", "1")
    return np.asarray(image if is_grey else image.convert("RGB").convert("F"))
