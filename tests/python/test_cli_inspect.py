"""`feedline inspect`: what it tells, and that the code that it prints reads every record."""

import gzip
import json
import os
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import feedline as tf
import prepared
import wav_files
from commands import ODD_NAME, files, flip, jpeg, png, records, run, run_json, tar
from feedline._cli import sources, survey


def described(*arguments, status=0):
    found, document = run_json("inspect", *arguments)
    assert found == status, document
    (entry,) = document["datasets"]
    return entry


def dataset_of(code):
    made = {}
    exec(code, made)
    return made["ds"]


def elements(entry):
    return list(dataset_of(entry["code"]).as_numpy_iterator())


def schema(entry):
    return {each["name"]: (each["dtype"], each["shape"]) for each in entry["schema"]}


def parquet_bytes():
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"a": [1, None, 3]}), sink)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    ("form", "count", "content"),
    [
        ("csv", 2, b"a,b\n1,x\n2,y\n"),
        ("csv", 3, "Title\n\na\tb\n1\tx\n2\ty\n3\tz\n".encode("utf-16")),
        ("csv", 2, gzip.compress(b'a;b\n1,5;"x\ny"\n2;y\n')),
        ("jsonl", 2, b'{"a": 1}\n\n{"a": 2}'),
        ("jsonl", 1, b'{"a": "' + b"x" * 100_000 + b'"}\n'),
        ("text", 3, b"BMW, they said.\nGIF89a is a format\nand, so, on\n"),
        ("text", 1, b"GIF89a is a format that people still use"),
        ("parquet", 3, parquet_bytes()),
        ("image", 1, png()),
        ("image", 1, jpeg()),
        ("wav", 1, wav_files.riff(wav_files.format_chunk(), wav_files.chunk(b"data", bytes(8)))),
        ("idx", 3, gzip.compress(struct.pack(">4I", 0x803, 3, 2, 2) + bytes(12))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_content_tells_the_format_and_the_code_takes_any_name(tmp_path, form, count, content):
    path = tmp_path / os.fsdecode(ODD_NAME.encode() + b"\xff.tfrecord")
    path.write_bytes(content)
    entry = described(path)
    assert (entry["format"], entry["count"], entry["count_is"]) == (form, count, "exact")
    assert len(elements(entry)) == len(entry["records"]) == count


@pytest.mark.parametrize("compression", [None, "GZIP", "ZLIB"])
def test_the_code_parses_features_that_vary_or_are_absent(tmp_path, compression):
    def example(i):
        values = {"pair": [1.0, 2.0], "ids": [7] * (1 + (i == 300)), ODD_NAME: [b"x"], "": [i]}
        rare = {"late": [5], "late pair": [1, 2], "clash": [1.0]}
        return values | (rare if i == 400 else {"clash": [1]})

    path = records(tmp_path / "data.csv", map(example, range(500)), compression)
    entry = described(path)
    assert (entry["content"], entry["count"]) == ("Example", 500)
    assert entry["compression"] == (compression or "none").lower()
    assert schema(entry) == {
        "": ("int64", []),
        "ids": ("int64", [None]),
        ODD_NAME: ("string", []),
        "late": ("int64", []),
        "late pair": ("int64", [None]),
        "pair": ("float32", [2]),
    }
    assert "leaves out 'clash'" in entry["notes"][0]
    rows = elements(entry)
    assert [row[""] for row in rows] == list(range(500))
    assert (rows[300]["ids"].tolist(), rows[400]["late"], rows[0]["late"]) == ([7, 7], 5, -1)

    text = run("inspect", path)[1]
    assert all(line.isprintable() for line in text.split("\n"))
    assert len(list(dataset_of(text.partition("\nCode\n")[2]))) == 500


def test_sequence_examples(tmp_path):
    def example(steps, rare):
        message = tf.train.SequenceExample()
        message.context.feature["tags"].int64_list.value.extend(range(len(steps)))
        for step in steps:
            message.feature_lists.feature_list["ids"].feature.add().int64_list.value.extend(step)
            message.feature_lists.feature_list["xy"].feature.add().float_list.value.extend([1, 2])
        if rare:
            message.feature_lists.feature_list["rare"].feature.add().bytes_list.value.append(b"r")
        return message.SerializeToString()

    entry = described(records(tmp_path / "a", [example([[1, 2], []], 0), example([[3]], 1)]))
    assert entry["content"] == "SequenceExample"
    first, second = (steps for _, steps in dataset_of(entry["code"]))
    assert (first["ids"].to_list(), first["xy"].shape) == ([[1, 2], []], (2, 2))
    assert (first["rare"].shape, second["rare"].numpy().tolist()) == ((0,), [b"r"])
    assert entry["records"][1]["context"] == {"tags": [0]}


def test_records_that_are_no_examples(tmp_path):
    raw = described(records(tmp_path / "raw", [b"one", b"\xff\x00", b""]))
    assert (raw["content"], elements(raw)) == ("raw", [b"one", b"\xff\x00", b""])
    assert raw["records"] == ["one", {"base64": "/wA=", "bytes": 2}, ""]
    images = described(records(tmp_path / "images", [png(), jpeg()]))
    assert [each.shape for each in elements(images)] == [(6, 8, 3), (24, 32, 3)]
    mixed = described(records(tmp_path / "mixed", [{"a": [1]}, b"\xff", {"a": [2]}]))
    assert (elements(mixed), mixed["count"]) == ([{"a": 1}, {"a": 2}], 3)
    for compression in (None, "GZIP"):
        empty = described(records(tmp_path / "empty.tfrecord", [], compression))
        assert (empty["count"], elements(empty)) == (0, [])


def test_values_stay_text_and_json(tmp_path):
    values = {"f": [float("nan"), float("-inf"), 0.1], "s": [b"\x1b]0;x\x07 ftp://me:secret@h/"]}
    path = records(tmp_path / "a", [values | {"long": [b"x" * 999], "many": list(range(99))}])
    assert described(path)["records"] == [
        {
            "f": ["nan", "-inf", 0.1],
            "s": "\x1b]0;x\x07 ftp://***@h/",
            "long": {"text": "x" * 200, "bytes": 999},
            "many": {"dtype": "int64", "shape": [99], "first": list(range(8))},
        }
    ]
    assert r"'\x1b]0;x\x07 ftp://***@h/'" in run("inspect", path)[1]


def test_a_pattern_in_the_code_matches_just_the_shards(tmp_path):
    folder = tmp_path / ODD_NAME
    folder.mkdir()
    for i in range(6):
        records(folder / f"train-{i:02}.rec", [{"i": [i]}])
    records(folder / "test-00.rec", [{"j": [9]}])
    test, train = run_json("inspect", folder)[1]["datasets"]
    assert "gfile.glob" in train["code"]
    assert (elements(train), elements(test)) == ([{"i": i} for i in range(6)], [{"j": 9}])
    some = described(*sorted(folder.glob("train*"))[:5])
    assert (some["files"], len(elements(some))) == (5, 5)
    assert described(tmp_path / "*" / "*.rec")["count"] == 7


def test_a_large_input_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_BYTES", 2000)
    path = records(tmp_path / "a", [{"a": [1] * (1 + (i == 999))} for i in range(1000)])
    quick, whole = described(path), described(path, "--all")
    assert (quick["count_is"], quick["count"]) == ("estimate", 1000)
    assert 0 < quick["surveyed"] < 100
    assert f"Surveyed  {quick['surveyed']} records" in run("inspect", path)[1]
    assert (whole["count_is"], "surveyed" in whole, len(elements(whole))) == ("exact", False, 1000)


def test_a_large_folder_is_listed_in_part_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_MOST_NAMES", 5)
    files(tmp_path, {f"{i}.png": png() for i in range(9)})
    entry = described(tmp_path)
    assert (entry["count"], entry["count_is"], len(elements(entry))) == (5, "at least", 9)
    assert described(tmp_path, "--all")["count"] == 9


def test_json_lines_with_missing_late_and_mixed_fields(tmp_path):
    rows = [{"id": 1, ODD_NAME: {"ok": True}, "code": 7, "pad": "x" * 2**20}, {"code": "A7"}]
    path = tmp_path / "a"
    path.write_text("".join(json.dumps(row) + "\n" for row in [*rows, {"late": 2}]))
    read = elements(described(path))
    assert [(row["id"], row[ODD_NAME]["ok"], row["code"], row["late"]) for row in read] == [
        (1, True, b"7", -1),
        (-1, False, b"A7", -1),
        (-1, False, b"", 2),
    ]


def test_a_table_in_doubt_names_the_argument_that_settles_it(tmp_path):
    path = files(tmp_path, {"a.csv": b"1,2\n3,4\n"}) / "a.csv"
    assert "header=False" in described(path, status=1)["error"]
    settled = described(path, "--set", "names=['x', 'y']", "--set", "separator=,")
    assert elements(settled) == [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
    assert elements(described(path, "--format", "text")) == [b"1,2", b"3,4"]


def test_a_setting_may_be_written_as_the_message_has_it(tmp_path):
    path = files(tmp_path, {"a": b"n,x\n1,#DIV/0!\n" + b"2,3\n" * 9}) / "a"
    assert "dtype={'x': tf.string}" in described(path)["notes"][0]
    assert elements(described(path, "--set", "dtype={'x': tf.string}"))[1] == {"n": 2, "x": b"3"}


def test_lines_that_end_in_carriage_returns_are_pointed_out(tmp_path):
    assert "CR alone" in described(files(tmp_path, {"a": b"one\rtwo\r"}) / "a")["notes"][0]


def test_tables_with_like_names_and_other_columns_are_shown_apart(tmp_path):
    files(tmp_path, {"1.csv": b"a,b\n1,2\n", "2.csv": b"c,d\n1,2\n"})
    status, document = run_json("inspect", tmp_path)
    assert (status, [[*schema(each)] for each in document["datasets"]]) == (
        0,
        [["a", "b"], ["c", "d"]],
    )


def test_tar_shards(tmp_path):
    members = {f"{i:02}.png": png() for i in range(40)} | {"39.cls": b"1"}
    entry = described(tar(tmp_path / "a", members))
    assert (entry["format"], entry["count"]) == ("webdataset", 40)
    assert entry["records"][0]["png"] == {"image": "PNG", "shape": [6, 8, 3], "bytes": len(png())}
    assert [row["cls"] for row in elements(entry)][-2:] == [b"", b"1"]


def test_a_prepared_folder_is_found_from_any_level(tmp_path):
    splits = {"train": [[{"x": [1]}], [{"x": [2]}]], "test": [[{"x": [3]}]]}
    folder = tmp_path / ODD_NAME / "toy" / "1.0.0"
    prepared.prepare(folder, {"x": prepared.tensor("int32")}, splits)
    for path in (tmp_path, folder.parent, folder, folder / "dataset_info.json"):
        entry = described(path)
        assert (entry["splits"], elements(entry)) == ({"train": 2, "test": 1}, [{"x": 1}, {"x": 2}])
    (folder / "toy-train.tfrecord-00001-of-00002").unlink()
    entry = described(folder)
    assert ("'train' lacks 1" in entry["notes"][0], elements(entry)) == (True, [{"x": 3}])


def test_a_saved_dataset(tmp_path):
    element = {
        "half": tf.cast([1.5], tf.bfloat16),
        "rows": tf.ragged.constant([[1], [2, 3]]),
        "sparse": tf.SparseTensor([[1]], [True], [3]),
    }
    tf.data.Dataset.from_tensors(element).repeat(2).save(tmp_path / ODD_NAME)
    entry = described(tmp_path)
    assert (entry["format"], entry["count"], len(dataset_of(entry["code"]))) == ("saved", 2, 2)
    assert entry["records"][0]["half"] == [1.5]
    assert entry["records"][0]["rows"] == {"values": [1, 2, 3], "row_lengths": [1, 2]}


def test_image_folders_and_their_sheet(tmp_path):
    images = {f"{part}/{name}/0.png": png(value=200) for part in "ab" for name in ("cat", "dog")}
    root = files(tmp_path / "pets", images | {"README": b"Pets\n"})
    sheet = tmp_path / "sheet.png"
    for _ in range(2):  # An earlier sheet may be replaced.
        status, document = run_json("inspect", root, "--sheet", sheet)
        assert (status, document["sheet"]["images"]) == (0, 4)
    assert [each["classes"] for each in document["datasets"]] == [{"cat": 1, "dog": 1}] * 2
    assert [label for _, label in elements(document["datasets"][0])] == [0, 1]
    assert document["not_shown"] == [str(root / "README")]
    assert (np.asarray(Image.open(sheet)) == 200).all(axis=2).sum() == 4 * 160 * 120


def test_a_sheet_is_from_all_over_a_folder(tmp_path):
    images = {f"{i // 64}/{i}.png": png(value=200 + (i // 64)) for i in range(127)}
    assert run("inspect", files(tmp_path / "in", images), "--sheet", tmp_path / "a.png")[0] == 0
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    assert [(pixels == value).all(axis=2).sum() for value in (200, 201)] == [
        33 * 160 * 120,
        31 * 160 * 120,
    ]


def test_a_damaged_image_that_is_shown_is_an_error(tmp_path):
    status, document = run_json("inspect", files(tmp_path, {"a.jpg": jpeg()[:-40]}) / "a.jpg")
    assert (status, "cut short" in document["datasets"][0]["error"]) == (1, True)


def test_a_sheet_of_embedded_images_replaces_no_other_file(tmp_path):
    path = records(tmp_path / "a", [{"x": [jpeg()]}, {"x": [jpeg()[:200]]}, {"x": [png()]}])
    assert (
        run_json("inspect", path, "-n0", "--sheet", tmp_path / "b.png")[1]["sheet"]["images"] == 2
    )
    own = files(tmp_path, {"own.png": png(), "lines": b"a\n"}) / "own.png"
    assert (run("inspect", "--sheet", own, path)[0], own.read_bytes()) == (2, png())
    status, document = run_json("inspect", tmp_path / "lines", "--sheet", tmp_path / "c.png")
    assert (status, "no images" in document["error"]) == (1, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x28\xb5\x2f\xfd\0\0", "Zstandard"),
        (b"<!DOCTYPE html><p>Sign in", "a web page"),
        (b'[\n{"a": 1},\n{"a": 2}\n]', "one object on each line"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (bytes(range(256)), "binary data"),
        (gzip.compress(b"text", mtime=0)[:11], "cut short"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, cause):
    assert cause in described(files(tmp_path, {"a": content}) / "a", status=1)["error"]


def test_damage_is_told_and_the_sound_records_are_shown(tmp_path):
    path = records(tmp_path / "a", [b"one", b"two"])
    flip(path, 12)
    entry = described(path, status=1)
    assert (entry["records"], "record 0" in entry["error"]) == (["two"], True)


def test_the_code_reads_every_record_of_real_files(shared_data):
    status, document = run_json("inspect", shared_data / "tfrecords", "--all")
    assert (status, len(document["datasets"]) > 8) == (0, True)
    for entry in document["datasets"]:
        count = dataset_of(entry["code"]).reduce(0, lambda total, _: total + 1)
        assert count == entry["count"], entry["path"]


def test_an_idx_file_that_is_cut_short_is_an_error(tmp_path):
    files(tmp_path, {"cut": struct.pack(">4I", 0x803, 5, 2, 2) + bytes(12)})
    assert described(tmp_path, status=1)["error"] == "it has 28 bytes, but its header implies 36"


def test_the_columns_that_are_set_for_tar_shards_shape_the_schema_and_the_code(tmp_path):
    path = tar(tmp_path / "a.tar", {"a.txt": b"x", "a.cls": b"1", "b.json": b"{}"})
    entry = described(path, "--set", "columns=['txt']")
    assert [each["name"] for each in entry["schema"]] == ["__key__", "txt"]
    assert [each["txt"].numpy() for each in dataset_of(entry["code"])] == [b"x", b""]
    status, document = run_json("inspect", path, "--set", "defaults=3")
    assert (status, document["error"].startswith("--set")) == (2, True)
