"""What a run showed at one moment: its loop and its frame. Worked out in a thread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labrc.analysis.loop import analyse_loop
from labrc.arrays import Array
from labrc.bench.capabilities import Region
from labrc.report.text import duration_text
from labrc.store.layout import FRAME
from labrc.store.run import Run
from labrc_gui.data.tables import Snapshot, Table, nearest_row
from labrc_gui.kit import theme
from labrc_gui.plots.loop import Loop
from labrc_gui.plots.strips import overlay_colour

_REGION_COLUMNS = [f"{name}_px" for name in Region._fields]


@dataclass(frozen=True, eq=False)
class Picture:
    row: int
    time_s: float
    frame: Array
    region: Region | None


def loops_of(run: Snapshot) -> Table | None:
    return run.table("loops", "loop", "field_mt", "signal")


def frames_of(run: Snapshot) -> str | None:
    return next((name for name, table in run.tables.items() if table.has_frames), None)


def loops_at(runs: Sequence[Snapshot], time_s: float | None) -> tuple[list[Loop], list[str]]:
    """The first run's loop at `time_s`, each overlay's at that moment, and their colours.

    With no time it is the last whole loop, and over it the one that is being measured.
    """
    own, points = runs[0], loops_of(runs[0])
    if points is None:
        return [], []
    newest = points.columns["loop"][-1]
    loops, colours = [], []
    if whole := _whole_loop(own, time_s):
        number, time_s_found = whole
        loops.append(_loop(points, number, f"Loop {number:.0f}, at {duration_text(time_s_found)}"))
        colours.append(theme.BLUE)
        for place, run in enumerate(runs[1:]):
            if (theirs := loops_of(run)) and (found := _whole_loop(run, time_s_found)):
                loops.append(_loop(theirs, found[0], run.name))
                colours.append(overlay_colour(place))
    if not whole or (time_s is None and newest > whole[0]):
        loops.append(_loop(points, newest, f"Loop {newest:.0f}, not yet whole", analysed=False))
        colours.append(theme.TEAL)
    return loops, colours


def picture_at(run: Run, snapshot: Snapshot, stream: str, row: int) -> Picture:
    columns = snapshot.tables[stream].columns
    region = None
    if all(name in columns for name in _REGION_COLUMNS):
        region = Region(*(int(columns[name][row]) for name in _REGION_COLUMNS))
    return Picture(row, float(columns["time_s"][row]), run.read(stream, row)[FRAME][0], region)


def _whole_loop(run: Snapshot, time_s: float | None) -> tuple[float, float] | None:
    """The number and time of the finished loop nearest to `time_s`, or of the last one."""
    results = run.table("coercivity", "loop")
    if results is None:
        return None
    rows = results.by_time
    row = -1 if time_s is None else nearest_row(rows["time_s"], time_s)
    return float(rows["loop"][row]), float(rows["time_s"][row])


def _loop(points: Table, number: float, name: str, *, analysed: bool = True) -> Loop:
    rows = slice(*np.searchsorted(points.columns["loop"], [number, number + 1]))
    field_mt, signal = points.columns["field_mt"][rows], points.columns["signal"][rows]
    return Loop(name, field_mt, signal, analyse_loop(field_mt, signal) if analysed else None)
