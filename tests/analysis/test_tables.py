import csv
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labrc.analysis.tables import MAX_BYTES, read_table
from labrc.errors import InputError

rewrites_its_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@rewrites_its_file
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=3, max_size=20),
    separator=st.sampled_from(",;\t|"),
    decimal_comma=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "Sample 12, second try\n\n", "# gain 5\n# 300 K\n"]),
    below=st.sampled_from(["", "\n\n", "End of data\n"]),
)
def test_every_dialect_gives_the_same_table(
    write, rows, separator, decimal_comma, ending, quoting, above, below
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(["Time (s)", "Field [Oe]", "Kerr signal"])
    writer.writerows([f"{x:e}".replace(".", ".,"[decimal_comma]) for x in row] for row in rows)
    table = read_table(write((above + text.getvalue() + below).replace("\n", ending)))
    assert [(c.name, c.unit) for c in table.columns] == [
        ("Time", "s"),
        ("Field", "Oe"),
        ("Kerr signal", None),
    ]
    assert np.transpose([c.values for c in table.columns]) == pytest.approx(np.array(rows))


@rewrites_its_file
@given(text=st.text('0123456789.,;\t\n\r "#-eE(x):', max_size=120))
def test_any_text_is_read_or_refused(write, text):
    try:
        table = read_table(write(text))
        assert all(len(column.values) == len(table) for column in table.numeric)
    except InputError as error:
        assert "loop.txt" in str(error)


def test_gaps_are_nan_and_text_stays_text(write):
    table = read_table(write("a,b,label\n1,2,sine\n3,,square\n\n5,---,sine\n7,8,sine\n"))
    assert table.column("b").values == pytest.approx([2, np.nan, np.nan, 8], nan_ok=True)
    assert table.column("LABEL").text == ["sine", "square", "sine", "sine"]
    assert [column.name for column in table.numeric] == ["a", "b"]


def test_columns_go_by_label_name_or_number(write):
    table = read_table(write("Field (Oe),Field (V),Kerr_signal\n1,2,3\n4,5,6\n"))
    assert table.column("field (v)") is table.column("2") is table.columns[1]
    assert table.column("Kerr signal") is table.columns[2]
    with pytest.raises(InputError, match="several columns called 'Field'"):
        table.column("Field")
    with pytest.raises(InputError, match=r"no column 'M'.*'Kerr_signal' \(3\)"):
        table.column("M")


@pytest.mark.parametrize(
    "cells", [("1,250.5", "750.0"), ("1.250,5", "750,0"), ("1 250,5", "750"), ("1'250.5", "750")]
)
def test_thousands_separators_are_read_where_they_are_plain(write, cells):
    table = read_table(write("n;x\n1;{}\n2;{}\n".format(*cells)))
    assert table.column("x").values.tolist() == [1250.5, 750]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("only words\nand more words\n", "no rows of numbers"),
        ("x,y\n1,2\n3,4\n5,oops\n7,8\n", "line 4: 'oops' in column 'y' is not a number"),
        ('x,y\n1,"2\n"\n3,4\n5,1_0\n7,8\n', "line 5: '1_0'"),
        ("x;y\n1;750\n2;1,250\n", "line 3: '1,250'.*decimal mark or a thousands separator"),
        ("x,y\nabout 1,2\n3,4\n5,6\n7,8\n", "line 2: 'about 1'"),
        ("1,5\n2,5\n", "two numbers, or one with a decimal comma"),
        ("x,y\n1,2\n3,4\n5,6\nu,v\n1,2\n3,4\n5,6\n", "line 5 .* interrupts"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        [column.values for column in read_table(write(text)).columns]


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="it is a folder"):
        read_table(tmp_path)


def test_a_huge_file_is_refused_unread(write):
    with (path := write("")).open("r+b") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 50 MB"):
        read_table(path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "1,2\n" * 2_000_001, "2,000,000 lines"),
        (lambda: "1," * 1_000_000, "100,000 characters"),
        (lambda: ("1," * 999 + "1\n") * 10_001, "10,000,000 cells"),
        (lambda: "1.5,2\n" * 5000 + "1," * 40_000 + "\n1.5,2\n", "10,000,000 cells"),
        (lambda: "no numbers here\n" * 20_000 + "1 2\n", "few of its lines"),
    ],
    ids=["lines", "one line", "cells", "one wide row", "prose"],
)
def test_an_oversized_table_is_refused_in_little_memory(write, make, message):
    path = write(make())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("header", ["a{}(,b", "col 1: a\ncol 2:{}"])
def test_a_long_run_of_spaces_in_the_header_is_read(write, header):
    """A pattern that backtracks would take minutes."""
    assert len(read_table(write(header.format(" " * 90_000) + "\n1.5,2\n2.5,3\n"))) == 2


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n#DIV/0!,2\n1,3\n4,5\n",
        "a\n#VALUE!\n1\n4\n",
        "l,a,b\nsine,#NUM!,2\nsine,1,3\nsine,4,5\n",
    ],
)
def test_a_spreadsheet_error_is_no_comment(write, text):
    with pytest.raises(InputError, match="line 2: '#"):
        _ = read_table(write(text)).column("a").values


def test_a_volt_in_lower_case_is_a_unit(write):
    assert read_table(write("gate\nv\n1.5\n2\n")).column("gate").unit == "v"
