"""A run's plots: traces against time, and beside them its loop and its image."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSlider, QWidget

from labrc.report.text import duration_text
from labrc_gui.data.feed import Feed
from labrc_gui.data.tables import Snapshot, nearest_row
from labrc_gui.kit.background import Latest
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import Card, Line, add_action, button, column, menu_button, row, split
from labrc_gui.plots.image import ImageCard
from labrc_gui.plots.legend import Legend
from labrc_gui.plots.loop import Loop, LoopCard
from labrc_gui.plots.strips import Strips
from labrc_gui.plots.traces import MOST_STRIPS, Trace, default_traces, every_trace, title_of
from labrc_gui.plots.xy import XyCard
from labrc_gui.viewer.moments import Picture, frames_of, loops_at, loops_of, picture_at


class Dashboard(QWidget):
    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self.feed: Feed | None = None
        self.overlays: list[Snapshot] = []
        self._chosen_traces: list[Trace] | None = None
        self._chosen_s: float | None = None
        self._loop_key: object = None
        self._frame_key: object = None
        self._loop_job, self._frame_job = Latest(self, notices.error), Latest(self, notices.error)

        self.strips, self.hint, self.legend = Strips(), Line("help"), Legend()
        self.strips.picked.connect(self.choose)
        self.latest = button("Back to latest", lambda: self.choose(None), "small")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setFixedWidth(90)
        self.slider.setToolTip("Go through the frames")
        self.slider.valueChanged.connect(self._choose_frame)
        self.loop, self.xy, self.image = LoopCard(), XyCard(), ImageCard(self.slider)
        heading = row(self.hint, self.latest, menu_button("Traces", self._offer_traces, small=True))
        self._side = split((self.loop, 1), (self.xy, 1), (self.image, 1), down=True)
        traces = Card(heading, self.legend, self.strips)
        self.setLayout(column(split((traces, 9), (self._side, 5))))

    @property
    def settled(self) -> bool:
        """Whether the loop and the image are those that were last asked for."""
        return not (self._loop_job.busy or self._frame_job.busy)

    def show_run(self, feed: Feed, overlays: list[Snapshot]) -> None:
        if feed is not self.feed:
            self._chosen_traces = self._chosen_s = self._loop_key = self._frame_key = None
            self.loop.show_loops([])
            self.image.clear()
            self.strips.forget_view()
        self.feed, self.overlays = feed, overlays
        self._draw()

    def choose(self, time_s: float | None) -> None:
        """Show the loop and the frame of a moment. With None, follow the latest."""
        self._chosen_s = time_s
        self._draw()

    def _draw(self) -> None:
        assert self.feed
        run = self.feed.snapshot
        runs = [run, *self.overlays]
        traces = default_traces(run) if self._chosen_traces is None else self._chosen_traces
        has_loops, frames = loops_of(run) is not None, frames_of(run)
        has_xy = not has_loops and self.xy.show_runs(runs, traces)
        for part, shown in ((self.loop, has_loops), (self.xy, has_xy), (self.image, bool(frames))):
            part.setVisible(shown)
        self._side.setVisible(has_loops or has_xy or bool(frames))
        self.latest.setVisible(self._chosen_s is not None)
        self.legend.show_names([each.name for each in runs])
        click = "Click a point for its loop. " if has_loops else ""
        zoom = "Scroll to zoom, and double-click to see it all."
        self.hint.setText(click + zoom if every_trace(run) else "No rows yet.")
        self.strips.chosen_s = self._chosen_s
        self.strips.show_runs(runs, traces, growing=self.feed.status == "running")
        if has_loops:
            self._fetch_loops(runs)
        if frames:
            self._fetch_frame(self.feed, frames)

    def _fetch_loops(self, runs: list[Snapshot]) -> None:
        key = self._chosen_s, [(loops_of(run), run.tables.get("coercivity")) for run in runs]
        if key != self._loop_key:
            self._loop_key = key
            job = partial(loops_at, runs, self._chosen_s)
            self._loop_job.run(job, partial(self._show_loops, self.feed))

    def _show_loops(self, feed: Feed | None, found: tuple[list[Loop], list[str]]) -> None:
        if feed is self.feed:
            self.loop.show_loops(*found)

    def _fetch_frame(self, feed: Feed, stream: str) -> None:
        time_s = feed.snapshot.tables[stream].columns["time_s"]
        number = len(time_s) - 1 if self._chosen_s is None else nearest_row(time_s, self._chosen_s)
        self.slider.blockSignals(True)
        self.slider.setMaximum(len(time_s) - 1)
        self.slider.setValue(number)
        self.slider.blockSignals(False)
        if (stream, number) != self._frame_key and feed.reader.run:
            self._frame_key = stream, number
            job = partial(picture_at, feed.reader.run, feed.snapshot, stream, number)
            self._frame_job.run(job, partial(self._show_picture, feed))

    def _show_picture(self, feed: Feed, picture: Picture) -> None:
        if feed is self.feed:
            self.image.title.setText(f"Image at {duration_text(picture.time_s)}")
            self.image.show_frame(picture.frame, picture.region)

    def _choose_frame(self, number: int) -> None:
        if self.feed and (stream := frames_of(self.feed.snapshot)):
            self.choose(float(self.feed.snapshot.tables[stream].columns["time_s"][number]))

    def _offer_traces(self, menu: QMenu) -> None:
        menus: dict[str, QMenu] = {}
        for trace in every_trace(self.feed.snapshot) if self.feed else ():
            if trace.stream not in menus:
                menus[trace.stream] = menu.addMenu(trace.stream)
            shown, title = trace in self.strips.traces, title_of(trace.column)[0]
            add_action(menus[trace.stream], title, partial(self.toggle_trace, trace), shown)

    def toggle_trace(self, trace: Trace) -> None:
        shown = self.strips.traces
        traces = [each for each in shown if each != trace] if trace in shown else [*shown, trace]
        self._chosen_traces = traces[-MOST_STRIPS:]
        self._draw()
