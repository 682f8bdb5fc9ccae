"""The Runs page: choose among what is open, overlay, and export."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from labrc_gui.control.runs import Runs
from labrc_gui.data.feed import Feed
from labrc_gui.data.tables import Snapshot
from labrc_gui.kit import dialogs
from labrc_gui.kit.background import Worker
from labrc_gui.kit.notices import Notices
from labrc_gui.kit.widgets import (
    STRETCH,
    Card,
    Choice,
    Tabs,
    add_action,
    button,
    column,
    grows,
    label,
    menu_button,
    row,
    set_tone,
    tone_of,
)
from labrc_gui.planning.preview import PreviewPage
from labrc_gui.planning.rehearsal import rehearse_stored
from labrc_gui.plots.loop import Loop
from labrc_gui.viewer.dashboard import Dashboard
from labrc_gui.viewer.exports import FIGURES, Exports
from labrc_gui.viewer.loop_files import LoopFiles, LoopFilesView
from labrc_gui.viewer.results import Record, Results
from labrc_gui.viewer.sweep import SweepView

Document = Feed | LoopFiles

_MOST_OPEN = 16


class ViewerPage(QWidget):
    open_asked = Signal()

    def __init__(self, runs: Runs, preview: PreviewPage, notices: Notices) -> None:
        super().__init__()
        self._runs, self._preview, self._notices = runs, preview, notices
        self.documents: list[Document] = []
        self.shown: Document | None = None
        self.overlays: list[Feed | Snapshot] = []
        self._overlay_files: set[Path] = set()
        self._rehearser = Worker(self)
        self.exports = Exports(self, notices)
        self.dashboard, self.results, self.record = Dashboard(notices), Results(), Record()
        self.sweep, self.loop_files = SweepView(notices), LoopFilesView()
        self._empty = _empty_card()
        self.stack = grows(QStackedWidget())
        views = self.dashboard, self.results, self.record, self.sweep, self.loop_files
        for view in (self._empty, *views):
            self.stack.addWidget(view)
        self.chooser, self.badge = grows(Choice(12)), label("", "badge")
        self.chooser.setMaximumWidth(330)
        self.chooser.activated.connect(lambda n: self.show_document(self.documents[n]))
        self.tabs = Tabs("Plots", "Results", "Log")
        self.tabs.chosen.connect(self.refresh)
        self.overlay = menu_button("Overlay", self._offer_overlays)
        self.export = menu_button("Export", self._offer_exports)
        self.close_button = button("Close", self._close, hint="The file stays on disk")
        opener = button("Open…", self.open_asked.emit, hint="Runs, sweeps or loop files")
        self._bar = row(self.chooser, self.badge, self.tabs, STRETCH, gap=6)
        self._bar.setStretch(0, 8)
        for each in (self.overlay, self.export, opener, self.close_button):
            self._bar.addWidget(each)
        self.setLayout(column(self._bar, self.stack))
        runs.dropped.connect(self._forget)
        runs.ended.connect(self._changed)
        self.refresh()

    @property
    def feed(self) -> Feed | None:
        return self.shown if isinstance(self.shown, Feed) else None

    def add(self, document: Document) -> None:
        if document not in self.documents:
            self.documents.append(document)
            self.chooser.addItem(_name(document))
            if isinstance(document, Feed):
                document.changed.connect(partial(self._changed, document))
        if isinstance(document, Feed) and document.file in self._overlay_files:
            self._overlay_files.remove(document.file)
            self.toggle_overlay(document)
        else:
            self.show_document(document)
        # A window that stays open for weeks must not hold every run of those weeks.
        spare = [each for each in self.documents if self._closable(each) and each is not self.shown]
        for each in spare[: max(0, len(self.documents) - _MOST_OPEN)]:
            self._close(each)

    def show_document(self, document: Document | None) -> None:
        if document is not self.shown:
            self.overlays = []
            self._rehearser.kill()
            self.tabs.buttons[0].setChecked(True)
        self.shown = document
        if document:
            self.chooser.setCurrentIndex(self.documents.index(document))
        if isinstance(document, LoopFiles):
            self.loop_files.show_files(document)
        self.refresh()

    def toggle_overlay(self, other: Feed | Snapshot) -> None:
        kept = [each for each in self.overlays if each is not other]
        self.overlays = kept if other in self.overlays or other is self.shown else [*kept, other]
        self.refresh()

    def overlay_files(self, paths: Sequence[Path]) -> None:
        for file in map(run_file, paths):
            self._overlay_files.add(file)
            self._runs.open(file)

    def overlay_dry_run(self) -> None:
        def take(rows: Snapshot) -> None:
            self._notices.tell("")
            self.toggle_overlay(rows)

        if feed := self.feed:
            self._notices.tell(f"Playing the dry run of {feed.file.name}…")
            job = partial(rehearse_stored, feed.file.name, feed.snapshot.meta)
            self._rehearser.call(job, take, self._notices.error)

    def refresh(self) -> None:
        """Only what is on screen is drawn."""
        feed = self.feed
        view: QWidget = self.loop_files if self.shown else self._empty
        if feed:
            self.badge.setText(feed.origin.word)
            set_tone(self.badge, tone_of(feed.origin.hardware))
            plots = self.sweep if "sweep" in feed.snapshot.meta else self.dashboard
            view = (plots, self.results, self.record)[self.tabs.current]
        self.stack.setCurrentWidget(view)
        for each in (self.badge, self.tabs):
            each.setVisible(feed is not None)
        self.chooser.setEnabled(self.shown is not None)
        self.export.setEnabled(self.shown is not None)
        self.overlay.setEnabled(view is self.dashboard)
        self.close_button.setEnabled(self.shown is not None and self._closable(self.shown))
        if feed and self.isVisible():
            if isinstance(view, Dashboard):
                others = [o.snapshot if isinstance(o, Feed) else o for o in self.overlays]
                view.show_run(feed, others)
            elif isinstance(view, SweepView | Results | Record):
                view.show_run(feed)

    def showEvent(self, event: object) -> None:
        self.refresh()

    def shut(self) -> None:
        self._rehearser.kill()
        self.exports.shut()
        self.loop_files.shut()

    def _changed(self, feed: Feed) -> None:
        if feed is self.shown or feed in self.overlays:
            self.refresh()

    def _closable(self, document: Document) -> bool:
        return not (isinstance(document, Feed) and self._runs.is_live(document))

    def _close(self, document: Document | None = None) -> None:
        document = document or self.shown
        if isinstance(document, Feed):
            self._runs.drop(document)
        elif document:
            self._forget(document)

    def _forget(self, document: Document) -> None:
        if isinstance(document, Feed):
            self._overlay_files.discard(document.file)
        if document in self.documents:
            self.chooser.removeItem(self.documents.index(document))
            self.documents.remove(document)
            self.overlays = [each for each in self.overlays if each is not document]
            last = self.documents[-1] if self.documents else None
            self.show_document(last if document is self.shown else self.shown)

    def _offer_overlays(self, menu: QMenu) -> None:
        preview = self._preview.rehearsal
        others: list[Feed | Snapshot] = [o for o in self.overlays if isinstance(o, Snapshot)]
        others += [d for d in self.documents if isinstance(d, Feed) and d is not self.shown]
        add_action(menu, "Its dry run", self.overlay_dry_run)
        if preview and preview.rows not in others:
            add_action(menu, "The preview", partial(self.toggle_overlay, preview.rows))
        pick = partial(dialogs.pick_files, self, "Overlay", "Runs (*.h5)", self.overlay_files)
        add_action(menu, "A stored run…", pick)
        menu.addSeparator()
        for other in others:
            add_action(
                menu, _name(other), partial(self.toggle_overlay, other), other in self.overlays
            )

    def _offer_exports(self, menu: QMenu) -> None:
        assert self.shown
        stem = Path(_name(self.shown)).stem

        def offer(text: str, kinds: str, suffix: str, write: Callable[[Path], None]) -> None:
            proposed = Path(stem + suffix)
            add_action(
                menu, text, partial(dialogs.pick_new_file, self, "Export", kinds, proposed, write)
            )

        exports = self.exports
        offer("This view as a picture…", "PNG (*.png)", "-view.png", partial(exports.picture, self))
        if isinstance(self.shown, Feed):
            file = self.shown.file
            offer("A figure for print…", FIGURES, ".pdf", partial(exports.figure, file))
            offer("A report…", "Pages (*.html)", ".html", partial(exports.report, file))
            pick = partial(dialogs.pick_folder, self, "Export into", partial(exports.data, file))
            add_action(menu, "Every stream as CSV…", pick)
        elif loops := [loop for _, loop in self.shown.read or () if isinstance(loop, Loop)]:
            offer("A figure for print…", FIGURES, ".pdf", partial(exports.loops_figure, loops))
            offer(
                "The table as CSV…",
                "CSV (*.csv)",
                "-loops.csv",
                partial(exports.loops_table, loops),
            )


def run_file(path: Path) -> Path:
    """A run is known by its HDF5 file's name, even while only its journal exists."""
    return (path.with_suffix("") if path.suffix == ".journal" else path).resolve()


def _name(document: Document | Snapshot) -> str:
    return document.file.name if isinstance(document, Feed) else document.name


def _empty_card() -> Card:
    lines = (
        label("No run yet", "figure"),
        label("Press Start on the left, or drop a run or some loop files here.", "muted"),
        label("A run that is started from the command line appears by itself.", "muted"),
    )
    for line in lines:
        line.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return Card(STRETCH, *lines, STRETCH)
