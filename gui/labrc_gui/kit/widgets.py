"""Small widgets and layouts. Text from files is always shown as plain text."""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
Part = QWidget | QLayout | None
W = TypeVar("W", bound=QWidget)
B = TypeVar("B", bound=QBoxLayout)


def styled(widget: W, role: str) -> W:
    widget.setProperty("role", role)
    return widget


def set_tone(widget: QWidget, tone: str) -> None:
    if (widget.property("tone") or "") != tone:
        widget.setProperty("tone", tone)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def tone_of(hardware: bool) -> str:
    return "hardware" if hardware else "simulation"


def tip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    made = styled(QLabel(text), role)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    if wrap:
        # Or a long path would widen the window.
        made.setMinimumWidth(40)
    if role == "badge":
        made.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return made


class Line(QLabel):
    """One line that takes the room that is left, so that its text never moves its neighbours."""

    def __init__(self, role: str = "muted", *, right: bool = False) -> None:
        super().__init__()
        styled(self, role).setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self._side | Qt.AlignmentFlag.AlignVCenter, text)


def button(text: str, act: Callable[[], object], role: str = "", hint: str = "") -> QPushButton:
    made = styled(QPushButton(text), role)
    made.clicked.connect(lambda: act())
    made.setToolTip(tip(hint))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def toggle(text: str, act: Callable[[], object], hint: str) -> QPushButton:
    made = button(text, act, "small", hint)
    made.setCheckable(True)
    return made


def menu_button(text: str, fill: Callable[[QMenu], None], *, small: bool = False) -> QPushButton:
    """`fill` gets an empty menu each time that it opens."""
    made = styled(QPushButton(text), "small-menu" if small else "menu")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    menu = QMenu(made)

    def refill() -> None:
        menu.clear()
        fill(menu)

    menu.aboutToShow.connect(refill)
    made.setMenu(menu)
    return made


def add_action(
    menu: QMenu, text: str, act: Callable[[], object], checked: bool | None = None
) -> None:
    action = menu.addAction(text.replace("&", "&&"))
    action.setCheckable(checked is not None)
    action.setChecked(bool(checked))
    action.triggered.connect(lambda: act())


def show_unit(line: QLineEdit, unit: str) -> None:
    """Write a unit inside the box, at its right."""
    mark = label(unit, "muted")
    line.setLayout(row(STRETCH, mark))
    mark.setContentsMargins(0, 0, 7, 0)
    line.setTextMargins(0, 0, mark.sizeHint().width(), 0)


class Choice(QComboBox):
    """The wheel passes it by, so that scrolling a form cannot change a value."""

    def __init__(self, width_chars: int = 8) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(width_chars)
        self.setMaxVisibleItems(24)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def choose(self, value: object, text: str) -> None:
        """Select `value`, which is added at the top if it is new."""
        if self.findData(value) < 0:
            self.insertItem(0, text, value)
        self.setCurrentIndex(self.findData(value))


def _filled(layout: B, parts: Iterable[Part], gap: int, margin: int) -> B:
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            sideways = isinstance(layout, QHBoxLayout) and isinstance(part, Line)
            layout.addWidget(part, int(sideways or bool(part.property("grows"))))
    return layout


def grows(widget: W) -> W:
    """Mark the part of a row or column that takes the spare room."""
    widget.setProperty("grows", True)
    return widget


def row(*parts: Part, gap: int = 8, margin: int = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, gap, margin)


def column(*parts: Part, gap: int = 8, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, gap, margin)


def holding(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return grows(area)


def split(*parts: tuple[QWidget, int], down: bool = False) -> QSplitter:
    """Widgets with their shares of the room."""
    made = QSplitter(Qt.Orientation.Vertical if down else Qt.Orientation.Horizontal)
    made.setHandleWidth(8)
    for number, (part, share) in enumerate(parts):
        made.addWidget(part)
        made.setStretchFactor(number, share)
    made.setSizes([1000 * share for _, share in parts])
    return grows(made)


class Card(QFrame):
    def __init__(self, *parts: Part) -> None:
        super().__init__()
        styled(self, "card").setLayout(column(*parts, gap=6, margin=10))


class Figure(QWidget):
    """A value under its name."""

    def __init__(self, name: str, role: str = "figure") -> None:
        super().__init__()
        self.name, self.value = label(name, "help"), label("–", role)
        self.setLayout(column(self.name, self.value, gap=0))


class Tabs(QWidget):
    chosen = Signal(int)

    def __init__(self, *names: str) -> None:
        super().__init__()
        self._group = QButtonGroup(self)
        self.buttons = [styled(QPushButton(name), "tab") for name in names]
        for number, each in enumerate(self.buttons):
            each.setCheckable(True)
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self._group.addButton(each, number)
        self.buttons[0].setChecked(True)
        self._group.idClicked.connect(self.chosen)
        self.setLayout(row(*self.buttons, gap=2))

    @property
    def current(self) -> int:
        return self._group.checkedId()


class Listing(QTreeWidget):
    """Rows of text under headings."""

    def __init__(self, *headings: str) -> None:
        super().__init__()
        self.setHeaderLabels(list(headings))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.header().setResizeContentsPrecision(40)
        self.rows: Sequence[Sequence[str]] = []
        grows(self)

    def show_rows(self, rows: Sequence[Sequence[str]], widest_px: int = 340) -> None:
        if rows == self.rows:
            return
        self.rows = rows
        self.clear()
        items = [QTreeWidgetItem(list(texts)) for texts in rows]
        for item, texts in zip(items, rows, strict=True):
            for number, text in enumerate(texts):
                if len(text) > 30:
                    item.setToolTip(number, tip(text))
        self.addTopLevelItems(items)
        for number in range(self.columnCount() - 1):
            self.resizeColumnToContents(number)
            self.setColumnWidth(number, min(self.columnWidth(number) + 14, widest_px))

    def selected_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())
