"""`datasets.csv` finds the table in a file however it was saved, or says why it cannot."""

import csv
import gzip
import io
import json
import random

import pytest

import csv_tables
import feedline as tf
from csv_tables import START, refused, rows_of

save, read = csv_tables.save, csv_tables.read  # Fixtures.

CLEAN = 'id,name,price,ok\n1,Zoë,1234.5,true\n2,"Köln, ""Süd""",-0.25,false\n3,€ 5,7,true\n'
ROWS = [
    {"id": 1, "name": "Zoë", "price": 1234.5, "ok": True},
    {"id": 2, "name": 'Köln, "Süd"', "price": -0.25, "ok": False},
    {"id": 3, "name": "€ 5", "price": 7.0, "ok": True},
]
GERMAN = 'id;name;price;ok\n1;Zoë;1234,5;true\n2;"Köln, ""Süd""";-0,25;false\n3;€ 5;7;true\n'
SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "cp1252", "utf-16", "utf-32"]},
    **{name: CLEAN.encode(name) for name in ["utf-16-le", "utf-16-be"]},
    "utf-16-be with a mark": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "Ctrl-Z in the last line": CLEAN.rstrip() + "\x1a",
    "zeros at the end": CLEAN + "\0" * 5000,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u202f234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "tabs": GERMAN.replace(";", "\t"),
    "bare quotes": GERMAN.replace(";", "\t").replace('"Köln, ""Süd"""', 'Köln, "Süd"'),
    "pipes": GERMAN.replace(";", "|"),
    "sep line": "sep=~\n" + GERMAN.replace(";", "~"),
    "padded": GERMAN.replace(";", " ; "),
    "title": "Prices, 2024\n" + GERMAN,
    "title with a quote": 'Pipes of 5"\n\n' + CLEAN,
    "title in a sheet": "Prices,,,\n,,,\n" + CLEAN,
    "notes": "Source,shop\nDay,1\nBy,me\nFor,you\nAt,home\n" + CLEAN,
    "notes with commas": "# By me\n# a, b, c, d, e\n" + CLEAN,
    "many notes": "# note\n" * 1500 + CLEAN,
    "blank row below the header": CLEAN.replace("ok\n", "ok\n\n"),
    "quoted blank rows": CLEAN + '"","","",""\n',
    "blank rows": "\n" + CLEAN.replace("\n2", "\n  \n,,,\n2") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": CLEAN.replace("e\n", "e,\n"),
    "trailing separator in the header": CLEAN.replace("ok\n", "ok,\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(True)),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, form):
    assert repr(read(SAVED[form])) == repr(ROWS)


def test_files_saved_in_different_ways_make_one_table(save, tmp_path):
    paths = [save(content, f"{i:02}.csv") for i, content in enumerate(SAVED.values())]
    paths.append(save("ok,price,name,id\nTRUE,2,x,9\n", "reordered.csv"))
    expected = [*ROWS * len(SAVED), {"id": 9, "name": "x", "price": 2.0, "ok": True}]
    assert rows_of(tf.datasets.csv(paths)) == expected
    assert rows_of(tf.datasets.csv(tmp_path / "*.csv")) == expected


def test_an_index_counts_rows_and_not_lines(save):
    paths = [save(SAVED["blank rows"].replace("Zoë", '"Z\ne"'), "a"), save(SAVED["title"], "b")]
    dataset = tf.datasets.csv(paths).indexed()
    assert len(dataset) == 6
    assert rows_of(dataset.skip(1)) == ROWS[1:] + ROWS


def test_files_must_have_the_same_columns_unless_some_are_chosen(save):
    paths = [save("a,b\n1,2\n", "narrow[1].csv"), save("c,b,a\n5,4,3.5\n", "wide.csv")]
    with refused("wide.csv", "a column 'c'", "narrow[1].csv"):
        tf.datasets.csv(paths)
    with refused("narrow[1].csv", "no column 'c'"):
        tf.datasets.csv(paths[::-1])
    rows = rows_of(tf.datasets.csv(paths, columns=["b", "a"]))
    assert repr(rows) == repr([{"b": 2, "a": 1.0}, {"b": 4, "a": 3.5}])


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_any_text_that_python_writes_comes_back(read, separator, quoting):
    draw = random.Random(f"{separator}{quoting}")
    for _ in range(25):
        names = [f"n{i}" for i in range(draw.randint(2, 5))]
        rows = [
            {
                name: "".join(draw.choices('ab1 ,;\t|""\n\ré', k=draw.randint(0, 6))) + end
                for name, end in zip(names, ["z", "", "", "", ""], strict=False)
            }
            for _ in range(draw.randint(1, 8))
        ]
        text = io.StringIO()
        writer = csv.DictWriter(text, names, delimiter=separator, quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
        assert read(text.getvalue(), dtype=tf.string) == rows


def test_names_are_stripped_and_made_distinct(read):
    assert list(read(', a ,a,a_2,"two\nlines"\n0,1,2,3,4\n')[0]) == (
        ["column_1", "a", "a_3", "a_2", "two\nlines"]
    )
    assert read(",x\n0,a\n") == [{"column_1": 0, "x": "a"}]
    assert read("land,2019,2020\nPeru,1,2\n") == [{"land": "Peru", "2019": 1, "2020": 2}]


def test_one_column_may_hold_other_separators(read):
    assert read("text\na; b\nc\nd | e\n") == [{"text": x} for x in ["a; b", "c", "d | e"]]


def test_commas_in_prose_do_not_decide_the_separator(read):
    table = "n;price, EUR\n1;2,5\n2;3,5\n"
    for prose in ["Prices, May\n\n", "# By me\n# At noon, today\n"]:
        assert read(prose + table) == [{"n": 1, "price, EUR": 2.5}, {"n": 2, "price, EUR": 3.5}]


def test_numpys_header_is_no_note(read):
    assert read("# By me\n# x,y\n1,2\n3,4\n")[0] == {"# x": 1, "y": 2}


def test_totals_are_noticed_even_as_text(read):
    with refused("line 4", "totals", """footer='"Grand total";3,5'"""):
        read('a;b\nx;1,5\ny;2\n"Grand total";3,5\n;\n', dtype=tf.string)


def test_a_sum_by_chance_is_no_total(read):
    assert len(read("season,n\nWinter,1\nSpring,2\nSummer,3\n")) == 3
    assert len(read("firm,n\nShell,1\nEni,2\nTotal,4\n")) == 3


def test_a_name_that_starts_like_a_total_or_a_sparse_row_is_data(read):
    assert len(read("town,n\nA,1\nB,2\nC,3\nGrand Rapids,6\n")) == 4
    assert len(read("a,b,c\nx,1,2\ny,,\n")) == 2


def test_a_footer_ends_each_file_however_it_is_read(save):
    path = save("Sum,n\n" + "x,1\n" * START + "Sum,40\ny,2\n")
    dataset = tf.datasets.csv([path, path], footer="Sum,", sample_bytes=10)
    assert rows_of(dataset) == rows_of(dataset.indexed()) == [{"Sum": "x", "n": 1}] * 2 * START


def test_padding_is_no_row_of_one_column(read):
    assert read("a\nx\n\0\0\0\0") == read("a\nx\0\0") == read('a\n"x"\x1a') == [{"a": "x"}]


@pytest.mark.parametrize("options", [{}, {"header": True}, {"dtype": tf.string}], ids=repr)
@pytest.mark.parametrize(
    ("content", "above", "first_name"),
    [
        ("name,age\n\nbob,?\nann,3\ncat,4\n", 0, "name"),
        ("name,age,\nbob,unknown,x\nann,3,y\ncat,4,z\n", 0, "name"),
        ("name,age,,\nbob,unknown,x,u\nann,3,y,v\n", 0, "name"),
        ("name,age\nbob,unknown,x\nann,3,y\ncat,4,z\n", 0, "name"),
        ("time,temp\n\ns,degC\n1,3\n2,4\n", 0, "time"),
        ("# Name,City\n# 1 fan,Oslo\nann,Rome\n", 0, "# Name"),
        ("# note\n# name,age\nbob,?\nann,3\ncat,4\n", 1, "# name"),
        ("# a, b, c, d\n" + CLEAN, 1, "id"),
        ("Tea, rice, oil, salt\n\n" + CLEAN, 2, "id"),
        ("Tea, rice\n\na,b\nx,y\n", 2, "a"),
        ("Item,,Sale,\n" + CLEAN, 1, "id"),
        ("Item,,Sale,Stock\n" + CLEAN, 1, "id"),
        pytest.param("#note\n" * 1500 + CLEAN, 1500, "id", id="many notes"),
    ],
)
def test_two_rows_that_could_be_the_header_are_refused(
    read, save, content, above, first_name, options
):
    with refused("cannot tell whether the header", "skip_lines="):
        read(content, **options)
    dataset = tf.datasets.csv(save(content), skip_lines=above, dtype=tf.string)
    assert next(iter(dataset.element_spec)) == first_name


@pytest.mark.parametrize("options", [{"names": list("abc")}, {"header": False}], ids=repr)
@pytest.mark.parametrize("title", ["Report 2020,,", "# By me", "x,y,z"])
def test_a_title_above_a_table_with_no_header_is_refused(read, title, options):
    with refused("line 1", "skip_lines="):
        read(f"{title}\n1,2,3\n4,5,6\n", **options)
    assert len(read(f"{title}\n1,2,3\n4,5,6\n", skip_lines=1, **options)) == 2


def test_a_header_alone_gives_no_rows(save):
    dataset = tf.datasets.csv(save("a,b\n"))
    assert (list(dataset.element_spec), list(dataset)) == (["a", "b"], [])


@pytest.mark.parametrize(
    ("content", "cause", "options", "rows"),
    [
        ("1,Bob\n2,Eve\n", "looks like data", {"names": ["a", "b"]}, [[1, "Bob"], [2, "Eve"]]),
        ("1\n2\n", "looks like data", {"header": False}, [[1], [2]]),
        ("0,1\n2,3\n", "looks like data", {"header": True}, [[2, 3]]),
        ("Title\na,b\nx,y\n", "skip_lines=", {"skip_lines": 1}, [["x", "y"]]),
        ("a|b, kg\nx|1,5\n", "separator=", {"separator": "|"}, [["x", 1.5]]),
        ("price\n1,5\n2,5\n", "separator=", {"separator": ";"}, [[1.5], [2.5]]),
        ("a,b\nx,1\ny,2\nTotal,3\n", "totals", {"comment": "Total"}, [["x", 1], ["y", 2]]),
        (
            "a,b\nx,1\ny,2\nTotal,3\n",
            "footer=''",
            {"footer": ""},
            [["x", 1], ["y", 2], ["Total", 3]],
        ),
        (
            "a,b\nx,1\ny,2\nSum,3\nBy: me,\n",
            "footer='Sum,3'",
            {"footer": "Sum,3"},
            [["x", 1], ["y", 2]],
        ),
        ("a,b,c\nx,1,2\n,,\nBy me,,\n", "footer='By me,,'", {"footer": "By me,,"}, [["x", 1, 2]]),
        ("a,b\nx,1\nSource: me,\n", "footer=", {"footer": "Source"}, [["x", 1]]),
        ("a,b;;\n1,x;;\n", "separator=", {"separator": ","}, [[1, "x;;"]]),
        ("a,b\t\n1,x\t\n", "separator=", {"separator": ","}, [[1, "x"]]),
        ("a,\tb\n1,\tx\n", "separator=", {"separator": ","}, [[1, "x"]]),
        ("a,b;c,d\n1,2;3,4\n", "separator=", {"separator": ","}, [[1, "2;3", 4]]),
        ("a b\n1 2\n3 4\n", "separator=' '", {"separator": " "}, [[1, 2], [3, 4]]),
        ("full name\nAl Li\n", "one column", {"separator": ","}, [["Al Li"]]),
        ("a\nkg\n1\n2\n3\n", "'kg'", {"skip_lines": 2, "names": ["a"]}, [[1], [2], [3]]),
        ("a\nЮлия\n".encode("cp1251"), "encoding=", {"encoding": "cp1251"}, [["Юлия"]]),
        ("a\nサラ\n".encode("sjis"), "encoding=", {"encoding": "sjis"}, [["サラ"]]),
        ("a\ncafé\n".encode("macroman"), "encoding=", {"encoding": "macroman"}, [["café"]]),
    ],
)
def test_what_would_be_a_guess_is_refused_until_it_is_said(read, content, cause, options, rows):
    with refused("table.csv", cause):
        read(content)
    assert [list(row.values()) for row in read(content, **options)] == rows


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("\n,,\n", ["empty"]),
        (b"PK\x03\x04\x14\x00", [".xlsx"]),
        ("<!DOCTYPE html>\n", ["web page"]),
        ("\n<HTML>\n<body>404</body>\n</HTML>\n", ["web page"]),
        ('<?xml version="1.0"?>\n<Error/>\n', ["XML"]),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:a\nsize 1\n", ["Git LFS"]),
        (bytes(range(256)), ["binary"]),
        ('a,b\n"x\ny",1\n2\n3,4\n', ["line 4", "1 cell(s)"]),
        ("a,b,c\n1,x,y\n2,x,y,\n3,x,y\n", ["line 3", "4 cell(s)"]),
        ("a,b\n1,x,\n2,x,\n3,x,z\n", ["line 1", "skip_lines="]),
        ("a,b\nx,y\na,b\nv,w\n", ["line 3", "repeats the header"]),
        ("a,b\né,é\nö,".encode() + b"\xff\n", ["line 3", "not UTF-8", r"\xff"]),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, words):
    with refused("table.csv", *words):
        read(content)


@pytest.mark.parametrize(
    "options",
    [
        {"separator": "::"},
        {"separator": '"'},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"skip_lines": -1},
        {"sample_bytes": 0},
        {"header": 0},
        {"columns": []},
        {"columns": ["id", "id"]},
        {"names": list("abcde"), "header": True},
        {"dtype": {"nome": tf.string}},
        {"defaults": {"nome": 0}},
    ],
    ids=repr,
)
def test_a_bad_argument_is_refused_by_name(read, options):
    with refused(next(iter(options))):
        read(CLEAN, **options)


def test_a_pattern_must_match(tmp_path):
    with refused("*.tsv", error=tf.errors.NotFoundError):
        tf.datasets.csv(tmp_path / "*.tsv")


def test_the_csv_spectrum_files_equal_their_json(shared_data):
    paths = sorted((shared_data / "csv" / "csvs").iterdir())
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((shared_data / "csv" / "json" / f"{path.stem}.json").read_bytes())
        assert rows_of(tf.datasets.csv(path, dtype=tf.string)) == expected, path.name


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("glue/train.tsv", 3668),
        ("glue/dev.tsv", 408),
        ("glue/test.tsv", 1725),
        ("msr/msr_paraphrase_train.txt", 4076),
        ("msr/msr_paraphrase_test.txt", 1725),
    ],
)
def test_mrpc_keeps_its_bare_quotes(shared_data, name, count):
    path = shared_data / "mrpc" / name
    with path.open(encoding="utf-8-sig", newline="") as file:
        expected = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(expected) == count
    assert rows_of(tf.datasets.csv(path, dtype=tf.string)) == expected
    dtypes = [spec.dtype for spec in tf.datasets.csv(path).element_spec.values()]
    assert dtypes == [tf.int64] * 3 + [tf.string] * 2
