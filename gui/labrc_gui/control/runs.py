"""Every run that the window knows of: those it started, those it found live, and those opened."""

import math
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from labrc import plugins
from labrc.running.control import Control, live_sessions
from labrc_gui.control.commands import Command, Launch, sweep_up
from labrc_gui.control.speeds import watchable_speed
from labrc_gui.data.feed import Feed
from labrc_gui.kit.notices import Notices
from labrc_gui.planning.order import Order

_TICK_MS = 200


class Runs(QObject):
    ticked = Signal()
    appeared = Signal(object)
    """A Feed, once it has first been read."""
    ended = Signal(object)
    """A Feed whose run was live."""
    dropped = Signal(object)
    not_started = Signal(object)
    """An Order that left no run."""

    def __init__(self, parent: QObject, notices: Notices) -> None:
        super().__init__(parent)
        self.feeds: dict[Path, Feed] = {}
        self.sessions: list[Control] = []
        self.launches: list[Launch] = []
        self._notices = notices
        self._live: set[Path] = set()
        self._announced: set[Path] = set()
        self._met: set[Path] = set()
        self._driven_rigs: set[str] = set()
        self._rescues: dict[str, Command] = {}
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self.tick)
        self._timer.start()
        sweep_up()

    @property
    def busy(self) -> bool:
        """Whether any run is starting or live, or a rig is being made safe."""
        return bool(self._live or self.starting or self._rescues)

    @property
    def starting(self) -> list[Launch]:
        return [launch for launch in self.launches if not launch.appeared]

    def is_live(self, feed: Feed) -> bool:
        return feed.file in self._live

    def control_of(self, feed: Feed) -> Control | None:
        return self._control(feed.file)

    def start(self, order: Order) -> None:
        try:
            self.launches.append(Launch(order, {launch.file for launch in self.launches}))
        except OSError as error:
            self._notices.error(f"{order.request.name} did not start: {error}")
            self.not_started.emit(order)
        self.ticked.emit()

    def open(self, file: Path, *, expected: bool = False) -> None:
        if feed := self.feeds.get(file):
            if feed.status and not expected:
                self.appeared.emit(feed)
            return
        feed = self.feeds[file] = Feed(self, file, expected=expected)
        if expected:
            self._live.add(file)
        feed.changed.connect(lambda: self._heard(feed))
        feed.failed.connect(lambda reason: self._lost(feed, reason))

    def drop(self, feed: Feed) -> None:
        del self.feeds[feed.file]
        self._live.discard(feed.file)
        self._announced.discard(feed.file)
        feed.stop()
        self.dropped.emit(feed)
        feed.deleteLater()

    def abort(self, launch: Launch) -> None:
        launch.cancelled = True
        self.sessions = live_sessions()
        if control := self._control(launch.file):
            control.abort()
        elif not launch.appeared:
            # Should it connect in this very instant, it takes this as an abort, or its guardian
            # takes over.
            launch.process.terminate()

    def outputs_off(self, rig_file: str | None) -> None:
        """Stop all that runs on this computer. Then zero this rig, and each that was seen live."""
        self.sessions = live_sessions()
        for control in self.sessions:
            control.abort()
        for launch in self.starting:
            self.abort(launch)
        for rig in (self._driven_rigs | {rig_file or ""}) - {"", *self._rescues}:
            self._rescues[rig] = Command(lambda _, rig=rig: ["safe", f"--rig={rig}"])  # type: ignore[misc]
        if self._rescues:
            self._notices.tell("Bringing every output to zero and off…")
        elif any(control.kind == "hardware" for control in self.sessions):
            self._notices.tell("Every session was told to stop. Choose its rig file to confirm it.")
        else:
            self._notices.tell("Simulations were stopped. No hardware rig is chosen or running.")

    def tick(self) -> None:
        self.sessions = live_sessions()
        for control in self.sessions:
            if control.file and control.folder not in self._met:
                self._met.add(control.folder)
                self.open(Path(control.file), expected=True)
        for launch in list(self.launches):
            self._follow(launch)
        for feed in self.feeds.values():
            feed.expected &= self._control(feed.file) is not None
        for rig, command in list(self._rescues.items()):
            if command.ended:
                del self._rescues[rig]
                self._report_rescue(rig, command)
        self.ticked.emit()

    def shut(self) -> None:
        self._timer.stop()
        for feed in self.feeds.values():
            feed.stop()

    def _control(self, file: Path) -> Control | None:
        return next((each for each in self.sessions if each.file == str(file)), None)

    def _follow(self, launch: Launch) -> None:
        control = self._control(launch.file)
        status = control.status() if control else None
        if launch.fit_speed and control and status and math.isfinite(status.left_s):
            launch.fit_speed = False
            if status.speed == 1:
                control.set_speed(watchable_speed(status.left_s))
        if not launch.ended:
            return
        self.launches.remove(launch)
        printed, last_words = launch.conclude()
        if printed and not launch.appeared:
            self.open(launch.file, expected=True)
        elif not printed and (not launch.appeared or launch.process.returncode == 2):
            if not launch.cancelled:
                self._notices.error(f"{launch.order.request.name} did not start: {last_words}")
            self.not_started.emit(launch.order)

    def _heard(self, feed: Feed) -> None:
        feed.expected = False
        if feed.status == "running":
            self._live.add(feed.file)
        if feed.file not in self._announced:
            self._announced.add(feed.file)
            for launch in self.launches:
                launch.appeared |= launch.file == feed.file
            rig = feed.snapshot.meta.get("request", {}).get("rig")
            # Only a live run's word is taken for it: a stored one may come from anywhere.
            driving = feed.origin.hardware and self._control(feed.file)
            if driving and rig and rig not in plugins.installed("rigs"):
                self._driven_rigs.add(rig)
            self.appeared.emit(feed)
        if feed.status != "running" and feed.file in self._live:
            self._live.remove(feed.file)
            self._report_end(feed)
            self.ended.emit(feed)

    def _lost(self, feed: Feed, reason: str) -> None:
        # A run that is refused leaves no file, and its launch says why.
        refused = feed.file in self._live and (
            not feed.status or any(launch.file == feed.file for launch in self.launches)
        )
        if not refused:
            self._notices.error(reason)
        if feed.file in self._live:
            self.ended.emit(feed)
        self.drop(feed)

    def _report_end(self, feed: Feed) -> None:
        meta, name = feed.snapshot.meta, feed.file.name
        if feed.status == "failed":
            self._notices.error(f"{name} failed: {meta.get('error', 'see its log')}")
        elif feed.status == "interrupted":
            advice = " Press Outputs off to confirm that its outputs are off."
            self._notices.error(
                f"The process of {name} died. Its data are kept." + advice * feed.origin.hardware
            )
        if feed.origin.hardware:
            self._notices.warn_of(meta.get("outputs", {}))

    def _report_rescue(self, rig: str, command: Command) -> None:
        printed, last_words = command.conclude()
        name, outputs = Path(rig).name, printed.get("outputs")
        if outputs is None:
            self._notices.error(f"OUTPUTS MAY STILL BE LIVE on {name}: {last_words}")
        elif not self._notices.warn_of(outputs):
            self._driven_rigs.discard(rig)
            self._notices.tell(f"Confirmed off on {name}: {', '.join(outputs) or 'no outputs'}.")
