"""`datasets.csv` gives each column a dtype, and changes no cell's value."""

import math

import pytest

import csv_tables
import feedline as tf
from csv_tables import START, refused, rows_of

save, read = csv_tables.save, csv_tables.read  # Fixtures.


@pytest.fixture
def column(save):
    """The dtype and the values of a column with these cells."""

    def column(*cells, separator="\t", **options):
        lines = [f"k{separator}x", *(f"k{separator}{cell}" for cell in cells)]
        dataset = tf.datasets.csv(save("\n".join(lines)), **options)
        return dataset.element_spec["x"].dtype.name, [row["x"] for row in rows_of(dataset)]

    return column


@pytest.mark.parametrize(
    "cells",
    [
        ['"Opens', "plain", 'closes"'],
        ['"Whole"', '"Starts" and goes on'],
        ['"Whole"', 'a 5" pipe'],
        ['"Never closed', "plain"],
    ],
)
def test_bare_quotes_in_tsv_are_text(column, cells):
    assert column(*cells) == ("string", cells)


def test_a_quote_inside_a_cell_is_text_but_a_broken_quoted_cell_is_an_error(column):
    assert column('5" pipe', '"a,b"', separator=",") == ("string", ['5" pipe', "a,b"])
    with refused("line 3", "not doubled", "quotes=False"):
        column("a", r'"say \"hi\""', separator=",")
    with refused("line 3", "file ends before it closes"):
        column("a", '"cut', separator=",")
    assert column("a", '"cut', separator=",", quotes=False) == ("string", ["a", '"cut'])


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["1", "-2", "+3", "0"], "int64", [1, -2, 3, 0]),
        ([str(2**63 - 1), str(-(2**63))], "int64", [2**63 - 1, -(2**63)]),
        (["1", "2.5", "1e3", ".5", "-inf"], "float64", [1.0, 2.5, 1000.0, 0.5, -math.inf]),
        (["1", "", "NA"], "float64", [1.0, math.nan, math.nan]),
        (["1.234", "2.345"], "float64", [1.234, 2.345]),
        (["1,234", "2,5"], "float64", [1.234, 2.5]),
        (["1,234", "1,234,567"], "int64", [1234, 1234567]),
        (["True", "FALSE"], "bool", [True, False]),
        *(
            (cells, "string", cells)
            for cells in [
                ["08123", "10115"],
                ["1", str(2**63)],
                ["0.5", str(2**53 + 1)],
                ["", str(2**53 + 1)],
                ["12E4567", "13E2"],
                ["0x10", "0x11"],
                ["192.168.100.200", "172.160.100.101"],
                ["101 202", "303 404"],
                ["1.5", "1,5"],
                ["NA", "DE", ""],
                ["true", ""],
                ["", ""],
                ["1", "2", "3", "4", "A/5", "PC 17"],
            ]
        ),
    ],
)
def test_a_column_gets_a_dtype_that_changes_no_value(column, cells, dtype, values):
    assert repr(column(*cells)) == repr((dtype, values))


def test_an_ambiguous_number_takes_its_mark_from_its_column_or_from_the_user(column, read):
    with refused("line 2", "'x'", "'1,234'", "decimal="):
        column("1,234", "7")
    with refused("'1.234'", "decimal="):
        column("1.234", separator=";")
    assert column("1,234", decimal=".") == ("int64", [1234])
    assert column("1,234", decimal=",") == ("float64", [1.234])
    for text in ["day;kg\n24.12;1,250\n", "lat;p\n48.137;2,5\n", "n\tp\n1,234\t2.5\n"]:
        with refused("line 2", "decimal="):
            read(text)


@pytest.mark.parametrize("first", ["1;1", ";1", "1;1,5", "1;1.5"])
@pytest.mark.parametrize("late", ["1.000", "1.234", "1,000"])
def test_an_ambiguous_number_is_an_error_past_the_sample_too(read, first, late):
    text = f"a;b\n{first}\n" + "1;1\n" * START + f"{late};1\n"
    with refused(f"line {START + 3}", f"'{late}'", "decimal="):
        read(text, sample_bytes=10)
    last = read(text, sample_bytes=10, decimal="." if "," in late else ",", columns="a")[-1]
    assert last == {"a": int(late[0] + late[2:])}


def test_a_slip_in_a_column_of_numbers_is_named(column):
    cells = "1", "#DIV/0!", "3", "4"
    with refused("table.csv", "line 3", "'x'", "'#DIV/0!'"):
        column(*cells)
    assert column(*cells, missing="#DIV/0!", defaults={"x": -1}) == ("int64", [1, -1, 3, 4])
    assert column(*cells, dtype={"x": tf.string}) == ("string", list(cells))


@pytest.mark.parametrize(
    ("usual", "late", "words"),
    [
        ("1", "2.5", ["int64", "'2.5'", "sample_bytes="]),
        ("1", "007", ["int64", "'007'"]),
        ("1", str(2**63), ["int64", str(2**63)]),
        ("1", "", ["no value", "defaults="]),
        ("0.5", str(2**53 + 1), ["float64", str(2**53 + 1)]),
        ("0.5", "1,234", ["float64", "'1,234'"]),
        ("a", '"quoted"', ["quotes=True"]),
        ("a", "b\tc", ["3 cell(s)", "has 2"]),
        ("a", "caf\xe9", ["not UTF-8", "encoding="]),
    ],
)
def test_a_row_past_the_sample_that_does_not_fit_is_an_error_in_its_place(save, usual, late, words):
    lines = ["k\tx", *[f"k\t{usual}"] * START, f"k\t{late}", f"last\t{usual}"]
    rows = iter(tf.datasets.csv(save("\n".join(lines).encode("cp1252")), sample_bytes=10))
    for _ in range(START):
        next(rows)
    with refused("table.csv", f"line {START + 2}", *words):
        next(rows)
    assert [row["k"].numpy() for row in rows] == [b"last"]


def test_given_dtypes_are_checked(column):
    assert column("007", "12.0", dtype={"x": tf.uint8}) == ("uint8", [7, 12])
    assert column(str(2**64 - 1), dtype={"x": tf.uint64}) == ("uint64", [2**64 - 1])
    assert column("0", "true", dtype={"x": bool}) == ("bool", [False, True])
    assert column("0,5", "", dtype={"x": "float32"}, defaults={"x": 2}) == ("float32", [0.5, 2])
    for cell, dtype in [("256", "uint8"), ("-1", "uint64"), ("1.5", "int32"), ("1e39", "float32")]:
        with refused("line 2", dtype, cell):
            column(cell, dtype={"x": dtype})
    with refused("float16"):
        column("1", dtype={"x": tf.float16})
    with refused("default of column 'x'"):
        column("1", dtype={"x": tf.int32}, defaults={"x": 0.5})


def test_text_is_kept_as_it_is(read):
    text = "a,b\n 007 ,NA\n1.50,\n"
    assert read(text, dtype=tf.string) == [{"a": " 007 ", "b": "NA"}, {"a": "1.50", "b": ""}]
    assert read(text, dtype=tf.string, strip=True)[0]["a"] == "007"
    assert read('a, b\nx, "y, z"\nx, w', dtype=tf.string)[1] == {"a": "x", "b": "w"}
