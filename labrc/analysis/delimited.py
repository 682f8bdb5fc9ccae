"""Where the table lies in a piece of delimited text: its separator, its rows and its header."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate, dropwhile, groupby, pairwise, takewhile

from labrc.errors import InputError

BLANKS = " "  # as a separator: any run of white space
SEPARATORS = ("\t", ";", ",", "|", BLANKS)  # the first wins a tie
COMMENT_MARKS = ("#", "%", "//", "!")
MISSING = frozenset({"", "-", "--", "---", "----", "nan", "-nan", "na", "n/a", "#n/a", "null"})
NUMBER = re.compile(
    r"[-+]?((\d+|\d{1,3}([,. '\xa0\u202f]\d{3})+)([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf",
    re.IGNORECASE | re.ASCII,
)

MAX_LINES = 2_000_000
MAX_LINE_LENGTH = 100_000
MAX_CELLS = 10_000_000

_QUOTED_CELL = re.compile(r'(?<![^\n,;\t])"(?:[^"]|""){0,1000}"(?![^\n,;\t])')
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]{3,7}!)", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_UNIT = re.compile(
    r"([kMmμunp]?(T|Oe|G|A|V|s|K|Hz|m|g|W|emu|[Oo]hms?|Ω|rad|deg)|cm|min|h|sec|°C?|%|-"
    r"|(?i:tesla|gauss|oersted|m?v|volts?|counts?|a\.? ?u\.?|arb\.? ?(u\.?|units?)?))"
    r"(\^?[-−\d]+)?([/*·].+)?"
)
_LEGEND = re.compile(r"\W*col(?:umn)?\W*(\d+)\s*[:=]\s*+(.*\S)", re.IGNORECASE)
_LONG_TEXT = 10_000  # lines. No preamble is this long, so a good share of them must be rows
_HEADER_LINES = 6  # names, units, comments and rules may all stand above the data


class _Line(Enum):
    SKIPPED = auto()  # empty, or a comment
    DATA = auto()
    DAMAGED = auto()  # a row with text where the others have a number
    TEXT = auto()


@dataclass(frozen=True)
class Grid:
    """The cells of a table, as text. Rows may be shorter than the header."""

    header: list[str]
    units: list[str]
    rows: list[list[str]]
    line_numbers: list[int]
    has_decimal_commas: bool


@dataclass(frozen=True)
class _Layout:
    separator: str
    width: int
    numeric: frozenset[int]

    def kind(self, line: str) -> _Line:
        cells = _split(line, self.separator)
        if _is_comment(line) or not line.strip(' \t,;"'):
            return _Line.SKIPPED
        expected = [cell for index, cell in enumerate(cells) if index in self.numeric]
        words = [cell for cell in expected if _is_word(cell)]
        has_number = any(map(NUMBER.fullmatch, expected))
        if not words:
            gaps_only = len(expected) == len(self.numeric) and any(expected)
            return _Line.DATA if has_number or (gaps_only and self.width == 1) else _Line.SKIPPED
        mistyped = self.width == 1 and re.fullmatch(r"[-+.]?\d[^\s:/]*( \S+)?|#\S+", words[0])
        if mistyped or (has_number and len(cells) >= self.width):
            return _Line.DAMAGED
        return _Line.TEXT

    def fills(self, line: str) -> bool:
        cells = _split(line, self.separator)
        return len(cells) == self.width and all(NUMBER.fullmatch(cells[i]) for i in self.numeric)


def find_grid(text: str) -> Grid:
    """Find the table in `text`, whatever stands above and below it."""
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines")
    text = text.replace("−", "-")
    # A line break inside quotes belongs to its cell. As "\r" it no longer ends a line.
    if '"' in text:
        text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text)
    lines = text.split("\n")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise InputError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
    # Lines that differ only in their digits are alike, so each shape is judged once.
    shapes = text.translate(_DIGITS_TO_ZERO).split("\n")
    layout = _layout(shapes)
    _check_size(shapes, layout)
    kind_of = {shape: layout.kind(shape) for shape in set(shapes)}
    indices = _data_lines(lines, [kind_of[shape] for shape in shapes], layout)
    header, units = _header(lines[: indices[0]], layout)
    if legend := _legend(lines[: indices[0]], layout.width):
        header, units = header or legend, units or [_last_unit(entry) for entry in legend]
    if not header:
        header, indices = _numbered_header(lines, indices, layout)

    separator = layout.separator
    if separator == "," and all(re.fullmatch(r"[-+]?0+(,0+)?", shapes[i].strip()) for i in indices):
        separator, header, units = _pairs_or_decimals(lines, indices, header, units)
    if '"' in text or separator == BLANKS:
        rows = [_split(lines[index], separator) for index in indices]
    else:
        rows = [lines[index].split(separator) for index in indices]
    _check_cells(len(rows) * max(map(len, rows)))
    line_numbers: Sequence[int] = range(1, len(lines) + 1)
    if "\r" in text:
        line_numbers = list(accumulate((1 + line.count("\r") for line in lines), initial=1))
    commas = separator != "," and any("0,0" in shapes[index] for index in indices)
    return Grid(header, units, rows, [line_numbers[index] for index in indices], commas)


def _check_size(shapes: Sequence[str], layout: _Layout) -> None:
    """Refuse from a sample of the lines what would take long to refuse line by line."""
    _check_cells(len(shapes) * layout.width)
    if len(shapes) > _LONG_TEXT:
        kinds = Counter(map(layout.kind, shapes[:: len(shapes) // 200]))
        if 10 * kinds[_Line.DATA] < kinds[_Line.TEXT] + kinds[_Line.DAMAGED]:
            raise InputError("few of its lines are rows of numbers")


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"its table has more than the limit of {MAX_CELLS:,} cells")


def _split(line: str, separator: str) -> list[str]:
    if '"' in line:
        line = line.replace("\r", " ")
        if separator == BLANKS:
            line = " ".join(line.split())
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(None if separator == BLANKS else separator)
    return [cell.strip() for cell in cells]


def _is_comment(line: str) -> bool:
    line = line.lstrip(' "')
    return line.startswith(COMMENT_MARKS) and not _SPREADSHEET_ERROR.match(line)


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not NUMBER.fullmatch(cell)


@lru_cache(maxsize=4096)
def _pattern(shape: str, separator: str) -> str:
    """One letter a cell: a number, a word or a gap."""
    cells = _split(shape, separator)
    return "".join("n" if NUMBER.fullmatch(c) else "w" if _is_word(c) else "-" for c in cells)


def _layout(shapes: Sequence[str]) -> _Layout:
    """Take the separator that turns the most lines into numbers and the fewest into words."""
    usable = {shape for shape in set(shapes) if "0" in shape and not _is_comment(shape)}
    filled = [shape for shape in shapes if shape in usable]
    sample = Counter(filled[:: -max(1, len(filled) // 40)])

    def patterns(separator: str) -> Counter[str]:
        found: Counter[str] = Counter()
        for shape, count in sample.items():
            if "n" in (pattern := _pattern(shape, separator)):
                # Prose and settings hold numbers too, but more words than rows of data do.
                found[pattern] += count * (1 if "w" in pattern else 3)
        return found

    def merit(separator: str) -> float:
        if separator != BLANKS and not any(separator in shape for shape in sample):
            return 0.0
        found = patterns(separator).items()
        return sum(count * p.count("n") / (p.count("n") + p.count("w")) for p, count in found)

    separator = max(SEPARATORS, key=merit)
    if not merit(separator):
        raise InputError("it holds no rows of numbers")
    found = patterns(separator)
    by_width: Counter[int] = Counter()
    for pattern, count in found.items():
        by_width[len(pattern)] += count * pattern.count("n")
    width = by_width.most_common(1)[0][0]
    votes = [0] * width
    for pattern, count in found.items():
        if len(pattern) == width:
            for index, letter in enumerate(pattern):
                votes[index] += count * {"n": 1, "w": -1, "-": 0}[letter]
    return _Layout(separator, width, frozenset(i for i in range(width) if votes[i] > 0))


def _data_lines(lines: Sequence[str], kinds: Sequence[_Line], layout: _Layout) -> list[int]:
    """The longest run of rows, with those that continue it after a repeated header or a label."""
    used = [index for index, kind in enumerate(kinds) if kind is not _Line.SKIPPED]
    runs = []
    for is_text, group in groupby(used, key=lambda index: kinds[index] is _Line.TEXT):
        run = list(group)
        # "Angle, 180" above the rows is a setting and "Total, 12" below them is a footer.
        for end in (0, -1):
            while (
                run
                and kinds[run[end]] is _Line.DAMAGED
                and _is_labelled(lines[run[end]], end, layout)
            ):
                run.pop(end)
        if run and not is_text:
            runs.append(run)
    if not runs:
        raise InputError("it holds no rows of numbers")
    # A table of another width, such as a calibration, is not the one that was laid out.
    runs = [run for run in runs if any(layout.fills(lines[i]) for i in run)] or [max(runs, key=len)]
    main = max(reversed(runs), key=len)
    # A line or two of numbers above the header are settings.
    runs = list(dropwhile(lambda run: len(run) <= 2 and layout.width > 1 and run is not main, runs))
    above = {line.strip() for line in lines[: runs[0][0]]}
    for before, after in pairwise(runs):
        between = [i for i in range(before[-1] + 1, after[0]) if kinds[i] is not _Line.SKIPPED]
        last = lines[between[-1]]
        is_label = len(between) == 1 and layout.width > 1 and not _names(last, layout)
        if last.strip() not in above and not is_label:
            raise InputError(
                f"line {between[0] + 1} ({lines[between[0]].strip()[:40]!r}) interrupts the rows "
                "of numbers. Correct it, or keep one table in each file"
            )
    return [index for run in runs for index in run]


def _is_labelled(line: str, end: int, layout: _Layout) -> bool:
    """Whether a line at this end of the rows starts with a word, unlike the slip "about 5.2"."""
    cells = _split(line, layout.separator)
    if 0 not in layout.numeric and sum(_is_word(cells[i]) for i in layout.numeric) == 1:
        return False  # every row starts with a word, and this has one bad cell
    is_slip = end == 0 and re.match(r'[\s"]*[^\W\d]+ [-+]?[\d.]+[,;\t]', line)
    return not is_slip and re.match(r'[\s"]*[^\W\d]{2}', line) is not None


def _names(line: str, layout: _Layout) -> list[str]:
    """The line as one name a column, or nothing. Headers often have a separator of their own."""
    line = unicodedata.normalize("NFKC", line).lstrip("#%/! ")
    if layout.width == 1:
        return [line.strip(' \t",;')]
    if re.search(r"\d\s*:\s*$", line):
        return []  # a label, such as "Section 2:"
    splits = [_split(line, separator) for separator in (layout.separator, *SEPARATORS)]
    if sum(bool(NUMBER.fullmatch(cell)) for cell in splits[0]) > layout.width:
        return []  # a line of settings
    if layout.separator == BLANKS:
        splits = splits[1:]
    splits += [re.split(r"\s{2,}", line.strip()), re.split(r"(?<!\s)\s++(?![(\[])", line.strip())]
    needed = max(layout.numeric, default=0) + 1
    for most in (layout.width, layout.width + 1):
        for cells in splits:
            if layout.separator == BLANKS or cells is not splits[0]:
                cells = [cell for cell in cells if cell]
            elif not any(cells[1:]):
                continue  # a title that a spreadsheet has padded
            while len(cells) > layout.width and not cells[-1]:
                cells = cells[:-1]
            if needed <= len(cells) <= most and not any(map(_BRACKETED.fullmatch, cells[1:2])):
                return cells
            if len(cells) == layout.width and _are_units(cells):
                return cells
        if layout.separator == BLANKS or layout.separator not in line:
            return []
    return splits[0] if len(splits[0]) > layout.width else []


def _are_units(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_UNIT.fullmatch(c) or _BRACKETED.fullmatch(c)) for c in filled) > len(
        filled
    )


def _header(above: Sequence[str], layout: _Layout) -> tuple[list[str], list[str]]:
    """The names and the units among the last lines above the data."""
    lettered = [line for line in above if re.search(r"[^\W\d_]", line) and not _LEGEND.match(line)]
    if layout.width > 1:  # a marker such as "[Data]" names nothing
        lettered = [line for line in lettered if re.search(r"[\s,;|]", line.strip())]
    lettered = lettered[-_HEADER_LINES:]
    # Prose can have as many words as the table has columns, so a remark is the last resort.
    plain = [line for line in lettered if not _is_comment(line)]
    for lines in (plain[-3:] if plain[-1:] == lettered[-1:] else [], lettered[-2:], plain[-1:]):
        candidates = [names for line in reversed(lines) if (names := _names(line, layout))]
        for units, names in pairwise(candidates):
            if _are_units(units):
                units = [unit.strip("()[]- ") and unit.strip("()[] ") for unit in units]
                return _told_apart(names, lettered), units
        if candidates and not any(map(NUMBER.fullmatch, candidates[0][1:2])):
            return candidates[0], []
    return [], []


def _numbered_header(
    lines: Sequence[str], indices: list[int], layout: _Layout
) -> tuple[list[str], list[int]]:
    """A header such as "label,0,1,2", which looks like a row, and the rows that are left."""
    for index in range(max(0, indices[0] - 1), min(indices[0] + 1, indices[-1])):
        cells = _split(lines[index], layout.separator)
        names = list(takewhile(lambda cell: not cell.isdecimal(), cells))
        numbers = cells[len(names) :]
        counting = ([*map(str, range(n, n + len(numbers)))] for n in (0, 1))
        if any(names) and len(numbers) > 2 and len(cells) == layout.width and numbers in counting:
            rows = [row for row in indices if row > index]
            below = (_split(lines[row], layout.separator)[: len(names)] for row in rows[:1000])
            if names not in below:
                return cells, rows
    return [], indices


def _told_apart(names: list[str], above: Sequence[str]) -> list[str]:
    """Repeated names, completed by the words that stand over them in the line before."""
    if len(set(names)) < len(names):
        for upper, line in pairwise(above):
            if line.split() == names:
                words = re.finditer(r"\S+", line)
                over = list(re.finditer(r"\S+", upper))[: len(names)]
                return [
                    " ".join(
                        w[0] for w in (*over, n) if w.start() < n.end() and n.start() < w.end()
                    )
                    for n in words
                ]
    return names


def _legend(above: Sequence[str], width: int) -> list[str]:
    """What lines such as "Column 2: Field (Oe)" say of each column, if they cover all."""
    entries = {int(m[1][:9]): m[2] for line in above if (m := _LEGEND.match(line))}
    return [entries[number] for number in sorted(entries)] if len(entries) == width else []


def _last_unit(text: str) -> str:
    unit = re.search(r"[(\[]([^()\[\]]*)[)\]]$", text)
    return unit[1] if unit else ""


def _pairs_or_decimals(
    lines: Sequence[str], indices: Sequence[int], header: list[str], units: list[str]
) -> tuple[str, list[str], list[str]]:
    """Rows like "1,5" are two whole numbers or one decimal, and only a header can tell which."""
    above = [line for line in lines[: indices[0]] if line.strip() and not _is_comment(line)]
    if header and ("," in above[-1] if above else True):
        return ",", header, units
    if above or not all("," in lines[index] for index in indices):
        return ";", *_header(lines[: indices[0]], _Layout(";", 1, frozenset({0})))
    raise InputError(
        f"line {indices[0] + 1} ({lines[indices[0]].strip()!r}) could be two numbers, or one with "
        "a decimal comma. Add a header line that names the columns"
    )
