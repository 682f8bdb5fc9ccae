"""The window: a viewer and a remote control. Closing it disturbs no run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QIcon,
    QKeySequence,
    QShortcut,
)
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from labrc.analysis.paths import RUN_SUFFIXES
from labrc.running.state import state_folder
from labrc_gui.bench.page import SetupPage
from labrc_gui.control.consent import Consent
from labrc_gui.control.queue import RunQueue
from labrc_gui.control.queue_page import QueuePage
from labrc_gui.control.runs import Runs
from labrc_gui.control.speeds import watchable_speed
from labrc_gui.control.transport import Transport
from labrc_gui.data.feed import Feed
from labrc_gui.header import PAGES, Header
from labrc_gui.kit import dialogs, theme
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import column, grows, holding, split
from labrc_gui.planning.order import Order
from labrc_gui.planning.panel import PlanPanel
from labrc_gui.planning.preview import PreviewPage
from labrc_gui.viewer.loop_files import LoopFiles
from labrc_gui.viewer.page import ViewerPage, run_file

_PANEL_PX = 304
_RESTYLE_MS = 25
_OPENABLE = "Runs and loops (*.h5 *.txt *.csv *.tsv *.dat *.fld *.lvm *.asc)"


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        ini = str(state_folder("gui") / "settings.ini")
        self._settings = QSettings(ini, QSettings.Format.IniFormat, self)
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.header = Header(self.outputs_off, self.switch_theme)
        self._set_theme(dark=bool(self._settings.value("dark", system_dark, bool)))

        self.notices = notices = Notices()
        self.runs = Runs(self, notices)
        self.consent = Consent(self, notices)
        self.queue = RunQueue(self.runs, self.consent, notices, self._begin)
        self.plan, self.preview = PlanPanel(notices, self._settings), PreviewPage()
        self.setup = SetupPage(self.plan, notices)
        self.viewer = ViewerPage(self.runs, self.preview, notices)
        self.queue_page, self.transport = QueuePage(self.queue), Transport(self.runs)
        self._waiting: Order | None = None
        """Agreed to, and held until the set-up view has let go of the rig."""
        self._lay_out()
        self._wire()
        self._show_state()
        self._show_queue()

    def show_page(self, name: str) -> None:
        self.header.tabs.buttons[PAGES.index(name)].setChecked(True)
        self.pages.setCurrentIndex(PAGES.index(name))

    def open_files(self, paths: Sequence[Path]) -> None:
        """Runs, sweeps, recipes, and loop files or their folders."""
        loops = []
        for path in paths:
            if path.suffix.lower() in RUN_SUFFIXES:
                self.runs.open(run_file(path))
            elif path.suffix.lower() in (".toml", ".py"):
                self.plan.load(path.resolve())
            else:
                loops.append(path.resolve())
        if loops:
            self.viewer.add(LoopFiles(loops))
            self.show_page("Runs")

    def outputs_off(self) -> None:
        self._waiting = None
        self.plan.cancel()
        self.queue.hold()
        self.consent.withdraw()
        self.setup.let_go()
        self.runs.outputs_off(self.plan.rig_file)

    def switch_theme(self) -> None:
        self._set_theme(dark=theme.current() is theme.LIGHT)
        self._settings.setValue("dark", theme.current() is theme.DARK)
        # One part at a time, since all at once would hold up the window.
        for number, part in enumerate(self._parts, 1):
            QTimer.singleShot(_RESTYLE_MS * number, part, partial(theme.dress, part))

    def closeEvent(self, event: QCloseEvent) -> None:
        self._waiting = None
        self.queue.hold()
        self.consent.withdraw()
        self.setup.let_go()
        for part in (self.runs, self.plan, self.preview, self.viewer):
            part.shut()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_files([Path(u.toLocalFile()) for u in event.mimeData().urls() if u.isLocalFile()])

    def _lay_out(self) -> None:
        self.pages = QStackedWidget()
        for page in (self.preview, self.setup, self.viewer, self.queue_page):
            self.pages.addWidget(page)
        self._parts: list[QWidget] = [self.header, self.notices, self.plan, self.transport]
        self._parts += [self.viewer, self.preview, self.setup, self.queue_page]
        for part in self._parts:
            theme.dress(part)
        # Notices come and go below the page, where they move no button from under the pointer.
        body = split((self.plan, 0), (holding(column(grows(self.pages), self.notices)), 1))
        body.setSizes([_PANEL_PX, 1000])
        body.setCollapsible(1, False)
        middle = grows(holding(column(body, margin=8)))
        self.setCentralWidget(holding(column(self.header, middle, self.transport, gap=0)))
        self.setWindowIcon(QIcon(str(theme.ICONS / "labrc.svg")))
        self.setAcceptDrops(True)
        self.pages.setFocus()

    def _wire(self) -> None:
        self.header.tabs.chosen.connect(self.pages.setCurrentIndex)
        self.plan.checked.connect(self.preview.preview)
        self.plan.rig_changed.connect(self._show_state)
        self.plan.start_asked.connect(self._start)
        self.plan.queue_asked.connect(self._enqueue)
        self.setup.closed.connect(self._begin_waiting)
        self.runs.ticked.connect(self._show_state)
        self.runs.appeared.connect(self._show_run)
        self.queue.changed.connect(self._show_queue)
        self.viewer.open_asked.connect(self._ask_files)
        self.viewer.dashboard.image.region_saved.connect(self.plan.use_region)
        QShortcut(QKeySequence.StandardKey.Open, self, self._ask_files)

    def _start(self, order: Order) -> None:
        def answered(agreed: bool) -> None:
            if agreed and not self._begin(order):
                self._waiting = order

        self.consent.ask([order], answered)

    def _begin(self, order: Order) -> bool:
        if order.hardware and self.setup.active:
            self.setup.let_go()
            return False
        known = self.preview.rehearsal
        if order.speed is None and known and self.preview.request == order.request:
            order = replace(order, speed=watchable_speed(known.duration_s))
        self.runs.start(order)
        return True

    def _begin_waiting(self) -> None:
        order, self._waiting = self._waiting, None
        if order:
            self._begin(order)

    def _enqueue(self, order: Order) -> None:
        self.queue.add(order)
        self.show_page("Queue")

    def _show_run(self, feed: Feed) -> None:
        self.viewer.add(feed)
        # Someone's hands may be on the bench, or on the queue.
        if not (self.setup.active and self.setup.isVisible()):
            self.show_page("Runs")

    def _show_state(self) -> None:
        live = sorted({each.rig for each in self.runs.sessions if each.kind == "hardware"})
        if live:
            words = f"HARDWARE LIVE: {', '.join(live)}"
        elif self.plan.hardware:
            words = f"HARDWARE: {Path(self.plan.rig.source).name}"
        else:
            words = "SIMULATION: no instrument is driven"
        self.header.show_mode(words[:70], bool(live) or self.plan.hardware)
        self.setWindowTitle(f"labrc – {words.partition(':')[0].lower()}")
        self.transport.show_state(self.viewer.feed, checking=self.consent.checking)

    def _show_queue(self) -> None:
        count = len(self.queue.orders)
        self.header.tabs.buttons[-1].setText(f"Queue ({count})" if count else "Queue")

    def _ask_files(self) -> None:
        dialogs.pick_files(self, "Open", _OPENABLE, self.open_files)

    def _set_theme(self, *, dark: bool) -> None:
        theme.apply_palette(theme.DARK if dark else theme.LIGHT)
        self.header.theme_button.setText("Light" if dark else "Dark")
