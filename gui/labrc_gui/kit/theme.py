"""Light and dark. Widgets name a `role` and a `tone`, and the style sheet does the rest."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

ICONS = Path(__file__).with_name("icons")

# These read well on either background.
BLUE, TEAL, AMBER, VIOLET, ROSE, GREEN = TRACES = (
    "#3b82f6",
    "#12a594",
    "#e08a1e",
    "#9668f0",
    "#e5537a",
    "#5ba829",
)
GREY = "#8a94a1"
_ACCENT, _HARDWARE, _DANGER, _GOOD = "#2563eb", "#f5a524", "#d92d20", "#15803d"


@dataclass(frozen=True)
class Theme:
    window: str
    card: str
    line: str
    text: str
    muted: str
    error: str


LIGHT = Theme("#f1f3f6", "#ffffff", "#d8dde4", "#1b2129", "#5d6774", "#c4261a")
DARK = Theme("#12151a", "#1b1f26", "#323944", "#e5e8ed", "#99a3b0", "#ff8a80")


def current() -> Theme:
    return DARK if QApplication.palette().base().color() == QColor(DARK.card) else LIGHT


def apply_palette(theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.card), QColor(theme.window))
    for colour, roles in (
        (theme.card, (role.Base, role.ToolTipBase)),
        (theme.window, (role.AlternateBase,)),
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (_ACCENT, (role.Highlight, role.Accent)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    QApplication.setPalette(palette)


def dress(widget: QWidget) -> None:
    """Give a widget, and all within it, the look of the present palette."""
    widget.setStyleSheet(_style_sheet(current()))


def _style_sheet(t: Theme) -> str:
    icons = ICONS.as_posix()
    tint = "rgba(59, 130, 246, 45)"
    return f"""
* {{ color: {t.text}; }}
*:disabled {{ color: {GREY}; }}
QDialog {{ background: {t.window}; }}
QToolTip {{ background: {t.card}; border: 1px solid {t.line}; padding: 4px; }}
QScrollArea, QScrollArea > QWidget > QWidget {{ background: transparent; border: none; }}

QFrame[role=card] {{ background: {t.card}; border: 1px solid {t.line}; border-radius: 8px; }}
QFrame[role=header] {{ background: {t.card}; border-bottom: 2px solid {_ACCENT}; }}
QFrame[role=header][tone=hardware] {{ background: {_HARDWARE}; border-color: #9a5b00; }}
QFrame[role=footer] {{ background: {t.card}; border-top: 1px solid {t.line}; }}
QFrame[role=notice] {{ background: {tint}; border: 1px solid {BLUE}; border-radius: 8px; }}
QFrame[role=notice][tone=error] {{ background: rgba(217, 45, 32, 60); border-color: {_DANGER}; }}

QLabel[role=brand] {{ font-size: 17px; font-weight: 700; }}
QLabel[role=title] {{ font-weight: 600; }}
QLabel[role=figure] {{ font-size: 19px; font-weight: 600; }}
QLabel[role=muted] {{ color: {t.muted}; }}
QLabel[role=help] {{ color: {t.muted}; font-size: 11px; }}
QLabel[role=brand][tone=hardware] {{ color: #1b2129; }}
QLabel[tone=error] {{ color: {t.error}; }}
QLabel[role=badge] {{ border-radius: 4px; padding: 3px 8px; font-size: 11px; font-weight: 700;
    background: {t.line}; }}
QLabel[role=badge][tone=simulation] {{ background: {_ACCENT}; color: white; }}
QLabel[role=badge][tone=hardware] {{ background: #3d2400; color: #ffc968; }}
QLabel[role=badge][tone=good] {{ background: {_GOOD}; color: white; }}
QLabel[role=badge][tone=error] {{ background: {_DANGER}; color: white; }}

QPushButton, QComboBox, QLineEdit {{ background: {t.card}; border: 1px solid {t.line};
    border-radius: 5px; padding: 4px 6px; }}
QPushButton {{ padding: 4px 11px; outline: none; }}
QPushButton:hover, QComboBox:hover, QPushButton:focus {{ border-color: {GREY}; }}
QPushButton:pressed, QPushButton:checked {{ background: {tint}; border-color: {BLUE}; }}
QLineEdit:focus {{ border-color: {BLUE}; }}
QLineEdit[tone=error] {{ border-color: {t.error}; }}
QPushButton[role=menu] {{ padding-right: 22px; }}
QPushButton::menu-indicator {{ image: url("{icons}/down.svg"); width: 12px; height: 12px;
    right: 6px; subcontrol-position: right center; }}
QPushButton[role=small] {{ padding: 2px 7px; font-size: 11px; }}
QPushButton[role=small-menu] {{ padding: 2px 22px 2px 7px; font-size: 11px; }}
QPushButton[role=primary] {{ background: {_ACCENT}; color: white; border-color: {_ACCENT};
    font-weight: 600; }}
QPushButton[role=primary][tone=hardware] {{ background: {_HARDWARE}; color: #1b2129;
    border-color: {_HARDWARE}; }}
QPushButton[role=primary]:hover, QPushButton[role=primary]:focus {{ border-color: {t.text}; }}
QPushButton[role=primary]:disabled, QPushButton[role=primary][tone=hardware]:disabled {{
    background: {t.line}; color: {GREY}; border-color: {t.line}; }}
QPushButton[role=danger] {{ background: {_DANGER}; color: white; border: 1px solid #8f1a10;
    font-weight: 700; padding: 6px 18px; }}
QPushButton[role=danger]:hover {{ background: #b42318; }}
QPushButton[role=tab] {{ background: transparent; border: none; padding: 6px 13px;
    color: {t.muted}; font-weight: 600; }}
QPushButton[role=tab][tone=hardware] {{ color: #3d2400; }}
QPushButton[role=tab]:hover, QPushButton[role=tab]:focus {{ background: rgba(138, 148, 161, 40); }}
QPushButton[role=tab]:checked {{ background: {tint}; color: {t.text}; }}
QPushButton[role=tab][tone=hardware]:checked {{ background: #ffdd9e; color: #1b2129; }}
QComboBox {{ combobox-popup: 0; }}
QComboBox::drop-down {{ border: none; width: 22px; }}
QComboBox::down-arrow {{ image: url("{icons}/down.svg"); width: 12px; }}
QComboBox QAbstractItemView, QMenu {{ background: {t.card}; border: 1px solid {t.line}; }}
QMenu::item {{ padding: 5px 18px 5px 8px; }}
QMenu::item:selected {{ background: {tint}; }}
QCheckBox::indicator, QMenu::indicator {{ width: 14px; height: 14px; border: 1px solid {GREY};
    border-radius: 3px; }}
QMenu::indicator {{ left: 5px; }}
QCheckBox::indicator:checked, QMenu::indicator:checked {{ background: {_ACCENT};
    border-color: {_ACCENT}; image: url("{icons}/check.svg"); }}

QProgressBar {{ background: {t.line}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {BLUE}; border-radius: 3px; }}
QProgressBar[tone=hardware]::chunk {{ background: {_HARDWARE}; }}
QSlider::groove {{ background: {t.line}; height: 4px; border-radius: 2px; }}
QSlider::handle {{ background: {BLUE}; width: 12px; margin: -4px 0; border-radius: 6px; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 8px; }}
QScrollBar:horizontal {{ height: 8px; }}
QScrollBar::handle {{ background: {t.line}; border-radius: 4px; min-height: 8px; min-width: 8px; }}
QScrollBar::handle:vertical {{ min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}

QTreeWidget, QPlainTextEdit {{ background: transparent; border: none; outline: none; }}
QTreeWidget::item {{ padding: 4px 6px; border-bottom: 1px solid {t.window}; }}
QTreeWidget::item:selected {{ background: {tint}; color: {t.text}; }}
QHeaderView {{ background: transparent; }}
QHeaderView::section {{ background: transparent; color: {t.muted}; border: none;
    border-bottom: 1px solid {t.line}; padding: 4px 8px; }}
"""
