"""A run's results, each beside its control, and its log and record."""

from collections.abc import Iterator, Mapping
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontDatabase, QPainter, QPaintEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from labrc.report.text import duration_text, result_rows, value_text
from labrc.store.layout import LOG
from labrc_gui.data.feed import Feed
from labrc_gui.kit import theme
from labrc_gui.kit.widgets import Card, Listing, column, grows, label, row, split

_MOST_SCORES = 4
_MOST_LOG_LINES = 1000
_ROW_PX = 20


def scores_of(results: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    """Each single number that has a control or a floor, with them."""
    for key, value in results.items():
        beside = {kind: results.get(f"{kind}_{key}") for kind in ("control", "floor")}
        if "accuracy" in key:
            beside["chance"] = results.get("chance")
        bars = {
            n: v for n, v in {"reservoir": value, **beside}.items() if isinstance(v, int | float)
        }
        if "reservoir" in bars and {"control", "floor"} & bars.keys():
            yield key, bars


class _Bars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bars: Mapping[str, float] = {}
        self.setFixedHeight(3 * _ROW_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        now, longest = theme.current(), max([1.0, *self.bars.values()])
        name_px, value_px = 62, 52
        room = self.width() - name_px - value_px
        middle = Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for number, (name, value) in enumerate(self.bars.items()):
                line = QRectF(0, number * _ROW_PX, self.width(), _ROW_PX)
                painter.setPen(QColor(now.muted))
                painter.drawText(line, middle, name)
                painter.setPen(QColor(now.text))
                painter.drawText(line, middle | Qt.AlignmentFlag.AlignRight, value_text(value))
                painter.setPen(Qt.PenStyle.NoPen)
                filled = theme.GREY if number else theme.BLUE
                for colour, share in ((now.window, 1.0), (filled, max(value, 0) / longest)):
                    painter.setBrush(QColor(colour))
                    painter.drawRoundedRect(QRectF(name_px, line.top() + 5, room * share, 10), 3, 3)


class ScoreCard(Card):
    def __init__(self) -> None:
        self.name, self.chart = label("", "title"), _Bars()
        super().__init__(self.name, self.chart)
        grows(self)


class Results(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.cards = [ScoreCard() for _ in range(_MOST_SCORES)]
        self.title, self.note = label("", "title"), label("", "muted", wrap=True)
        self.table = Listing("Result", "Value", "Beside it")
        self.setLayout(column(row(*self.cards), grows(Card(self.title, self.note, self.table))))

    def show_run(self, feed: Feed) -> None:
        results = dict(feed.snapshot.meta.get("results", {}))
        scores = list(scores_of(results))
        for number, card in enumerate(self.cards):
            card.setVisible(number < len(scores))
            if number < len(scores):
                name, card.chart.bars = scores[number]
                card.name.setText(name)
                card.chart.update()
        self.title.setText("Results" if feed.origin.hardware else "Results (simulated)")
        absent = "They come when the run ends." if feed.status == "running" else "It has none."
        explained = "A control is the same readout without the reservoir. " if scores else ""
        self.note.setText(explained + str(results.pop("note", "")) if results else absent)
        self.table.show_rows(list(result_rows(results)))


class Record(QWidget):
    """The log, and what the run was: sample, instruments, parameters."""

    def __init__(self) -> None:
        super().__init__()
        self.log, self.facts = grows(QPlainTextEdit()), Listing("", "")
        self.log.setReadOnly(True)
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.facts.setHeaderHidden(True)
        self._shown: object = None
        log, facts = (
            Card(label("Log", "title"), self.log),
            Card(label("Record", "title"), self.facts),
        )
        self.setLayout(column(split((log, 1), (facts, 1))))

    def show_run(self, feed: Feed) -> None:
        log = feed.snapshot.tables.get(LOG)
        if log is not self._shown:
            self._shown = log
            times_s, messages = (
                log.columns[name][-_MOST_LOG_LINES:] if log else ()
                for name in ("time_s", "message")
            )
            lines = (f"{duration_text(t):>12}  {m}" for t, m in zip(times_s, messages, strict=True))
            self.log.setPlainText("\n".join(lines))
            self.log.moveCursor(self.log.textCursor().MoveOperation.End)
        self.facts.show_rows(list(_facts(feed)))


def _facts(feed: Feed) -> Iterator[tuple[str, str]]:
    meta = feed.snapshot.meta
    yield "file", str(feed.file)
    for key in ("status", "error", "start_time", "end_time", "operator", "notes", "seed"):
        if meta.get(key) not in (None, ""):
            yield key.replace("_", " "), str(meta[key])
    yield "rig", f"{meta['rig'].get('name')} ({meta['rig'].get('kind')})"
    yield "sample", str(meta["sample"].get("name"))
    for role, instrument in meta.get("instruments", {}).items():
        state = meta.get("outputs", {}).get(role)
        yield role, str(instrument.get("identity", "")) + (f": {state}" if state else "")
    for key, value in meta["recipe"].get("parameters", {}).items():
        inner = value if isinstance(value, dict) else {"": value}
        for name, item in inner.items():
            if item is not None:
                yield f"{key}.{name}".rstrip("."), value_text(item)
