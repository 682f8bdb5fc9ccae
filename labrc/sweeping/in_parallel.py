"""Playing simulated cells on a pool, and going on when a worker is lost."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

import cloudpickle

from labrc.errors import LabrcError
from labrc.recipes.recipe import Draft
from labrc.sweeping import worker
from labrc.sweeping.cell import Cell, CellOutcome
from labrc.sweeping.course import Course
from labrc.sweeping.pools import Pool

_POLL_S = 0.1
# A dying worker takes other cells down with it. So a cell that was lost twice is played alone,
# and only if it is lost then is it taken for the cause.
_LOSSES_BEFORE_ALONE = 2


def play_in_parallel(
    draft: Draft, cells: list[Cell], pool: Pool, course: Course
) -> Iterator[CellOutcome]:
    script = _script(draft)
    waiting, losses = deque(cells), Counter[int]()
    playing: dict[Future[CellOutcome], Cell] = {}

    def suspect(cell: Cell) -> bool:
        return losses[cell.number] >= _LOSSES_BEFORE_ALONE

    while waiting or playing:
        course.check()
        size = pool.size()
        # One cell in hand for each worker keeps it busy. An empty cluster still gets some work,
        # which is what makes an adaptive one grow.
        while waiting and len(playing) < 2 * max(size, 1) and not course.pause:
            if playing and (suspect(waiting[0]) or suspect(next(iter(playing.values())))):
                break
            cell = waiting.popleft()
            playing[pool.submit(worker.play, script, cloudpickle.dumps(cell))] = cell
        if not playing:
            time.sleep(_POLL_S)
        for future in wait(playing, _POLL_S, FIRST_COMPLETED).done:
            cell = playing.pop(future)
            if future.cancelled():
                raise LabrcError("the Dask scheduler was lost, or cancelled the work")
            if not isinstance(future.exception(), pool.lost):
                yield future.result()
            elif suspect(cell):
                yield CellOutcome(
                    cell.number, "failed", "its worker died each time; out of memory?"
                )
            else:
                losses[cell.number] += 1
                waiting.appendleft(cell)
        paused = bool(course.pause) and not playing
        course.tick(paused=paused, note="" if size else " (waiting for a worker)")


def _script(draft: Draft) -> worker.Script | None:
    """A user's protocol file goes along, so that no worker needs it or sees a later edit."""
    if not draft.procedure.function.__module__.startswith("labrc_user_"):
        return None
    path = draft.protocol.rpartition(":")[0]
    return path, Path(path).read_bytes()
