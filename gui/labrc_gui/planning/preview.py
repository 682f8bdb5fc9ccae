"""The dry run of whatever the form shows: its waveform, duration, disk use and peaks."""

import math
from functools import partial

from PySide6.QtWidgets import QProgressBar, QWidget

from labrc.recipes.units import label_of, unit_of
from labrc.report.text import duration_text, size_text, value_text
from labrc_gui.data.tables import Snapshot
from labrc_gui.kit.background import Worker
from labrc_gui.kit.widgets import STRETCH, Card, Figure, column, grows, label, row, set_tone
from labrc_gui.planning.order import Order, Request
from labrc_gui.planning.rehearsal import Rehearsal, rehearse_request
from labrc_gui.plots.strips import Strips
from labrc_gui.plots.traces import CURRENT, FIELD, default_traces

_MOST_FIGURES = 6


def figures_of(rehearsal: Rehearsal) -> list[tuple[str, str]]:
    """What to know before starting, as names and values."""
    about = "about " if rehearsal.estimated else ""
    figures = [
        ("Duration", about + duration_text(rehearsal.duration_s)),
        ("Disk", about + size_text(rehearsal.size_bytes)),
    ]
    for key, peak in rehearsal.peaks.items():
        unit = unit_of(key)
        name = f"Peak {label_of(key).removesuffix(f' ({unit})')}"
        if key in rehearsal.limits:
            name += f" (limit {rehearsal.limits[key]:g})"
        figures.append((name, f"{value_text(peak)} {unit}"))
    return figures


class PreviewPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rehearsal: Rehearsal | None = None
        self.verdict, self.detail = label("", "badge"), grows(label("", "muted", wrap=True))
        self.figures = [Figure("") for _ in range(_MOST_FIGURES)]
        self.progress = QProgressBar(textVisible=False, maximum=1000)
        self.progress.setFixedWidth(160)
        self.strips = Strips()
        status = row(self.verdict, self.detail, self.progress, gap=10)
        summary = Card(status, row(*self.figures, STRETCH, gap=34))
        self.setLayout(column(summary, grows(Card(self.strips))))
        self._worker = Worker(self)
        self.request: Request | None = None
        self._show(None, "LOADING", "")

    def preview(self, order: Order | None) -> None:
        request = order.request if order else None
        if request == self.request and request:
            return
        self.request = request
        if self._worker.busy:
            self._worker.kill()
        if request is None:
            self._show(None, "NOT CHECKED", "Mend what is marked on the left.")
            return
        self._show(None, "DRY RUN", f"Playing {request.name} on simulated devices…")
        self.progress.setValue(0)
        self.progress.show()
        self._worker.call(
            partial(rehearse_request, request), self._take, self._refuse, self._advance
        )

    def shut(self) -> None:
        self._worker.kill()

    def _advance(self, fraction: float) -> None:
        self.progress.setValue(round(1000 * fraction) if math.isfinite(fraction) else 0)

    def _take(self, rehearsal: Rehearsal) -> None:
        where = f"rig {rehearsal.rig}, sample {rehearsal.sample}"
        detail = f"Dry run for {where}. Every curve here is simulated."
        self._show(rehearsal, "WITHIN EVERY LIMIT", detail, "good")

    def _refuse(self, reason: str) -> None:
        self.request = None
        self._show(None, "REFUSED", reason, "error")

    def _show(self, rehearsal: Rehearsal | None, verdict: str, detail: str, tone: str = "") -> None:
        self.rehearsal = rehearsal
        self.verdict.setText(verdict)
        set_tone(self.verdict, tone)
        self.detail.setText(detail)
        self.progress.hide()
        shown = figures_of(rehearsal) if rehearsal else [("Duration", "–"), ("Disk", "–")]
        for number, figure in enumerate(self.figures):
            figure.setVisible(number < len(shown))
            if number < len(shown):
                figure.name.setText(shown[number][0])
                figure.value.setText(shown[number][1])
        rows = rehearsal.rows if rehearsal else Snapshot("")
        traces = default_traces(rows)
        if CURRENT in traces and rows.table(*FIELD):
            traces[traces.index(CURRENT)] = FIELD
        self.strips.forget_view()
        self.strips.show_runs([rows], traces)
