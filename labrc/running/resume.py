"""Going on from a run that stopped early. The new file holds both parts, and the old one stays."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from labrc.arrays import Array
from labrc.bench.protocol_clock import ProtocolClock
from labrc.errors import InputError
from labrc.running.job import Job, prepare
from labrc.running.schedule import Place, RunSchedule
from labrc.running.state import state_file
from labrc.store.journal import Journal
from labrc.store.layout import FRAME, journal_folder
from labrc.store.recorder import JournalRecorder
from labrc.store.run import Run
from labrc.store.sample_state import stored_state


@dataclass(frozen=True)
class Earlier:
    run: Run
    job: Job
    place: Place
    rows: Mapping[str, int]
    """How many rows of each stream go on into the new run."""
    sample_state: Mapping[str, Array] | None

    def carry_over(
        self,
        path: Path,
        journal: Journal,
        recorder: JournalRecorder,
        clock: ProtocolClock,
        schedule: RunSchedule,
    ) -> None:
        for name, rows in self.rows.items():
            stream = self.run[name]
            columns = {column: stream[column][:rows] for column in stream if column != FRAME}
            if FRAME in stream:
                for row in range(rows):
                    recorder.add_frame(
                        name, stream[FRAME][row], **{c: v[row] for c, v in columns.items()}
                    )
            elif rows:
                recorder.extend(name, **columns)
        for time_s, message in self.run.log:
            clock.start_at(time_s)
            recorder.log(message)
        # A simulated sample lives only while it runs. A real one has aged meanwhile.
        stopped_s = now_s = self.run.duration_s
        start_time = self.run.meta["start_time"]
        if self.job.setup.rig.kind == "hardware":
            age = datetime.now().astimezone() - datetime.fromisoformat(start_time)
            now_s = max(now_s, age.total_seconds())
        recorder.add("pauses", time_s=stopped_s, gate="off", length_s=now_s - stopped_s)
        # As in a pause, the protocol's clock has stood still, so its deadlines still hold.
        paused_s = float(recorder.read("pauses")["length_s"].sum())
        clock.start_at(now_s, paused_s)
        schedule.place = self.place
        journal.update(
            {
                "start_time": start_time,
                "resumed_from": self.run.file.name,
                "earlier_recipes": [
                    *self.run.meta.get("earlier_recipes", []),
                    self.run.meta["recipe"],
                ],
                "rows_of_finished": journal.row_counts(),
            }
        )
        schedule.save()
        _sequel_note(self.run).write_text(str(path.resolve()), encoding="utf-8")

    @property
    def authorship(self) -> tuple[str, str]:
        return self.run.meta["operator"], self.run.meta["notes"]


def resumed_path(file: Path) -> Path:
    paths = (file.with_stem(f"{file.stem}-resumed{n if n > 1 else ''}") for n in count(1))
    return next(p for p in paths if not p.exists() and not journal_folder(p).exists())


def plan_resume(run: Run, rig: str | Path | None = None) -> Earlier:
    """The rig and sample files are read afresh, so that their present limits hold."""
    meta = run.meta
    if meta["status"] in ("running", "complete"):
        raise InputError(f"{run.file} is {meta['status']}, so there is nothing to resume")
    if "schedule" not in meta:
        raise InputError(
            f"{run.file} cannot be resumed: its protocol had not begun a `schedule.each`"
        )
    check_not_resumed(run)
    request = meta["request"]
    if not (rig or request["rig"]):
        raise InputError(f"{run.file} ran on a rig made in Python: name one with --rig")
    settings = run.parameters | request["set"]
    job = prepare(
        meta["recipe"]["protocol"],
        rig=rig or request["rig"],
        sample=request["sample"],
        set=settings,
        seed=meta["seed"],
    )
    simulated = job.setup.rig.kind != "hardware"
    if simulated != (meta["rig"]["kind"] != "hardware"):
        raise InputError("one run cannot be part simulated and part measured")
    if (name := job.setup.sample.name) != meta["sample"]["name"]:
        raise InputError(f"{run.file} is of sample '{meta['sample']['name']}', and not '{name}'")
    place, rows = Place(**meta["schedule"]), run.rows
    if place.independent:
        place.begun = place.finished
        kept = meta.get("rows_of_finished", {})
        rows = {name: n if name == "pauses" else kept.get(name, 0) for name, n in rows.items()}
    else:
        place.cut_short, place.finished = run.cut_short, place.begun
    place.gaps = sorted({*place.gaps, place.begun})
    state = None
    if simulated and "sample_state" in meta:
        state = stored_state(run.file, type(job.setup.model).__name__)
    return Earlier(run, job, place, rows, state)


def _sequel_note(run: Run) -> Path:
    """Where this computer remembers a run's sequel, which may be in another folder."""
    return state_file("resumed", f"{run.meta['start_time']} {run.file.name}")


def check_not_resumed(run: Run) -> None:
    """Resuming the same part twice would play the pulses of its sequel again."""
    note = _sequel_note(run)
    noted = [Path(note.read_text(encoding="utf-8"))] if note.exists() else []
    beside = [p for p in run.file.parent.iterdir() if p.suffix in (run.file.suffix, ".journal")]
    for path in noted + sorted(beside):
        if path != run.file:
            try:
                sequel = Run(path)
            except InputError:
                continue
            meta = sequel.meta
            if (meta.get("resumed_from"), meta["start_time"]) == (
                run.file.name,
                run.meta["start_time"],
            ):
                raise InputError(
                    f"{run.file} was already resumed as {sequel.file}: resume that one"
                )
