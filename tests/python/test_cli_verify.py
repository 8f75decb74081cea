"""`feedline verify`: it finds each kind of damage, says where it is, and goes on."""

import gzip
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as tf
import prepared
import wav_files
from commands import ODD_NAME, files, flip, jpeg, png, records, run, run_json, tar

CUT_JPEG = jpeg()[:-40]
FRAMED = 16 + 4  # The size of a record of four bytes.


def checked(*arguments):
    status, document = run_json("verify", *arguments)
    assert (status, document["ok"]) in ((0, True), (1, False))
    return document


def places(document):
    return [(each["number"], each["ends_file"]) for each in document["problems"]]


def causes(document):
    return {each["file"].rpartition("/")[2]: each["cause"] for each in document["problems"]}


def test_sound_files_of_every_format_pass(tmp_path):
    records(tmp_path / "records", [{"image": [png(), jpeg()], "text": [b"BMW"]}] * 3, "GZIP")
    tar(tmp_path / "samples", {"a.png": png(), "b.png": png()})
    pq.write_table(pa.table({"image": [{"bytes": png()}]}), tmp_path / "table")
    tf.data.Dataset.from_tensors({"b": png(), "a": 1}).save(tmp_path / "saved")
    others = {
        "rows": b"a,b\n1,2\n3,4\n",
        "json": b'{"a": 1}\n',
        "lines": b"one\n",
        "idx": struct.pack(">2I", 0x801, 2) + b"\0\1",
        "clip": wav_files.riff(wav_files.format_chunk(), wav_files.chunk(b"data", bytes(8))),
        "cat/a.jpg": png(),
    }
    document = checked(files(tmp_path, others))
    assert [document[key] for key in ("ok", "files", "records", "images")] == [True, 10, 15, 11]
    assert run("verify", tmp_path) == (
        0,
        "Checked 15 records in 10 files, and decoded 11 images: no problems.\n",
        "",
    )


def test_it_goes_on_past_damaged_data_but_not_past_a_damaged_length(tmp_path):
    path = records(tmp_path / ODD_NAME, [b"\xffabc"] * 9)
    for record in (0, 2, 3, 8):
        flip(path, record * FRAMED + 13)
    document = checked(path)
    assert places(document) == [(0, False), (2, False), (8, False)]
    assert (document["problems"][1]["count"], document["records"]) == (2, 9)
    assert {each["file"] for each in document["problems"]} == {str(path)}

    flip(path, 5 * FRAMED)
    assert places(checked(path)) == [(0, False), (2, False), (5, True)]
    shown = str(tmp_path) + '/it\'s "a" [b]*?\\\\n\\x1b[31m'
    assert run("verify", path)[1].splitlines()[1:] == [
        f"{shown}: records 2 to 3: its checksum does not match",
        f"{shown}: record 5: the checksum of its length does not match "
        "(the rest of it cannot be read)",
        "Checked 6 records in 1 file: 4 problems.",
    ]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_file_that_is_cut_short(tmp_path, compress):
    path = records(tmp_path / "a", [b"\xffabc"] * 9)
    path.write_bytes(compress(path.read_bytes())[:-3])
    (problem,) = checked(path)["problems"]
    assert (problem["number"] >= 8, problem["ends_file"]) == (True, True)


def test_embedded_images_and_records_that_are_no_examples(tmp_path):
    items = [{"image": [jpeg()], "note": [b"text"]}] * 9
    items[1] = {"image": [CUT_JPEG]}
    items[3] = {"image": [b"<html>Not found"]}
    items[5] = b"\x0a\x7f"
    items[7] = {"note": [png()[:-20]]}
    document = checked(records(tmp_path / "a", items))
    assert (places(document), document["images"]) == ([(i, False) for i in (1, 3, 5, 7)], 5)
    cut, page, garbage, note = (each["cause"] for each in document["problems"])
    assert (cut[:9], note[:8]) == ("'image': ", "'note': ")
    assert ("HTML" in page, garbage.startswith("it is not an Example")) == (True, True)


def test_images_in_other_containers(tmp_path):
    images = [png(), CUT_JPEG, png(), b"text"]
    records(tmp_path / "raw", images)
    tar(tmp_path / "tar", {f"{i}.jpg": data for i, data in enumerate(images)})
    pq.write_table(pa.table({"z": [0] * 4, "x": [{"y": x} for x in images]}), tmp_path / "parquet")
    tf.data.Dataset.from_tensor_slices({"z": [0] * 4, "x": images}).save(tmp_path / "saved")
    for name, start in {"raw": "", "tar": "'3': 'jpg'", "parquet": "'x.y'", "saved": "'x'"}.items():
        document = checked(tmp_path / name)
        assert places(document) == [(1, False), (3, False)], name
        assert document["problems"][1]["cause"].startswith(start)


def test_image_files(tmp_path):
    bad = {"cut.jpg": CUT_JPEG, "page.jpg": b"<html>", "empty.png": b"", "text.jpg": b"Denied\n"}
    good = {f"good/{i}.png": png() for i in range(200)} | {"good/nameless": jpeg()}
    files(tmp_path, good | bad | {"Thumbs.db": bytes(range(256))})
    (tmp_path / "gone.png").symlink_to("nowhere")
    document = checked(tmp_path)
    assert (set(causes(document)), document["images"]) == ({*bad, "gone.png"}, 201)
    assert [each["file"] for each in document["not_checked"]] == [str(tmp_path / "Thumbs.db")]


def test_shards_that_are_missing_or_have_lost_their_format(tmp_path):
    paths = [records(tmp_path / f"part-{i}-of-6", [{"a": [i]}] * 4) for i in range(6)]
    paths[1].unlink()
    flip(paths[2], 0)
    paths[3].write_text("Access denied\n")
    paths[4].write_text("<html>Sign in</html>")
    assert set(causes(checked(tmp_path))) == {path.name for path in paths[1:5]}
    assert checked(paths[0], paths[5])["ok"]


def test_a_prepared_folder_is_compared_with_its_metadata(tmp_path):
    features = {
        "image": prepared.feature("Image", shape=(6, 8, 3), dtype="uint8"),
        "steps": prepared.feature(
            "Dataset", feature={"x": prepared.tensor("int64", 2)}, length=None
        ),
    }
    sound = {"image": [png()], "steps/x": [1, 2]}
    faulty = [sound, sound | {"image": [png(5, 8)]}, {"steps/x": []}, sound | {"steps/x": [1]}]
    folder = tmp_path / "toy" / "1.0.0"
    prepared.prepare(folder, features, {"train": [[sound] * 2] * 3})
    assert [checked(tmp_path)[key] for key in ("ok", "records", "images")] == [True, 6, 6]

    prepared.prepare(folder, features, {"train": [[sound] * 2, [sound] * 2, faulty]})
    first, second, _ = sorted(folder.glob("toy-*"))
    first.unlink()
    records(second, [sound])
    document = checked(tmp_path)
    assert [each["number"] for each in document["problems"]] == [None, None, 1, 2, 3]
    assert "missing" in causes(document)[first.name]
    assert causes(document)[second.name] == "it holds 1 record, but dataset_info.json says 2"

    (folder / "dataset_info.json").write_text("{")
    assert "damaged" in causes(checked(tmp_path))["1.0.0"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", b"a,b\n1,2\n3\n4,5\n6,7,8\n9,1\n", [(3, False), (5, False)]),
        ("a.csv", b'a,b\n1,2\n3,4\n5,"6\n7,8\n', [(4, True)]),
        ("a.jsonl", b'{"a": 1}\n{"a": \n\n{"a": 2}\n{}\n', [(2, False), (5, False)]),
        ("a.jsonl", b'{"a": 1}\n{"a": "x"}\n{"a": 2}\n[\n', [(2, False), (4, False)]),
        ("a.txt", gzip.compress(b"one\ntwo\n", mtime=0)[:-1], [(3, True)]),
        ("a.idx", struct.pack(">2I", 0x801, 3) + b"\0\1", [(None, False)]),
        ("a.wav", wav_files.riff(wav_files.format_chunk()), [(None, False)]),
        ("a.parquet", b"PAR1\x15\0\0", [(None, True)]),
        ("a.bin", bytes(range(256)), [(None, False)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats(tmp_path, name, content, expected):
    assert places(checked(files(tmp_path, {name: content}) / name)) == expected


def test_a_table_with_no_telling_name_is_not_passed_in_silence(tmp_path):
    files(tmp_path, {"cell": b"n,x\n1,#DIV/0!\n" + b"2,3\n" * 9, "headless": b"1,2\n3,4\n"})
    document = checked(tmp_path)
    assert (places(document), "#DIV/0!" in causes(document)["cell"]) == ([(2, False)], True)
    assert "only as lines" in document["notes"][0]["cause"]


def test_reader_arguments_count(tmp_path):
    path = files(tmp_path, {"a": b'{"a": 1}\n{}\n'}) / "a"
    assert "defaults=" in causes(checked(path))["a"]
    assert checked(path, "--set", "defaults={'a': 0}")["ok"]


def test_a_tar_sample_that_lacks_a_file_or_has_a_damaged_header(tmp_path):
    members = {f"{i}.{extension}": b"x" for i in range(5) for extension in ("a", "b")}
    del members["1.b"]
    path = tar(tmp_path / "a", members)
    flip(path, 6 * 1024)
    document = checked(path)
    assert places(document)[:2] == [(1, False), (3, False)]
    assert "has no 'b'" in document["problems"][0]["cause"]


def test_a_damaged_page_of_numbers_is_found(tmp_path):
    path = tmp_path / "a"
    table = pa.table({"a": range(3000)})
    pq.write_table(table, path, row_group_size=1000, write_page_checksum=True)
    flip(path, pq.read_metadata(path).row_group(1).column(0).data_page_offset + 200)
    (problem,) = checked(path)["problems"]
    assert (problem["unit"], problem["number"], problem["count"]) == ("row", 1000, 1000)


def test_a_damaged_save(tmp_path):
    tf.data.Dataset.range(100).save(tmp_path)
    (chunk,) = tmp_path.glob("saved-*/chunk-*")
    flip(chunk, -5)
    assert [each["count"] for each in checked(tmp_path)["problems"]] == [100]
    chunk.unlink()
    assert len(checked(tmp_path)["problems"]) == 1


@pytest.mark.parametrize("contents", [{}, {"a.tfrecord": b""}, {"a.json": b'{"a": [1, "x"]}'}])
def test_checking_nothing_is_no_pass(tmp_path, contents):
    status, out, _ = run("verify", files(tmp_path, contents))
    assert (status, out.splitlines()[-1]) == (1, "Nothing was checked: there are no records.")


def test_it_finds_just_the_real_images_that_are_corrupt(shared_data):
    folder = shared_data / "image-formats" / "pngsuite"
    found = set(causes(checked(folder)))
    assert found == {path.name for path in folder.glob("x*.png")}


def test_shards_with_different_columns_get_a_note(tmp_path):
    same, other = b"a,b\n1,2\n", b"a,c\n1,2\n"
    files(tmp_path, {"t-1.csv": same, "t-2.csv": other, "t-3.csv": same, "labels.csv": other})
    for number, name in enumerate("ab"):
        pq.write_table(pa.table({name: [1]}), tmp_path / f"p-{number}.parquet")
    assert {each["file"]: each["cause"] for each in checked(tmp_path)["notes"]} == {
        f"{tmp_path}/t-2.csv": "only one of it and 't-1.csv' has a column 'b'",
        f"{tmp_path}/p-1.parquet": "only one of it and 'p-0.parquet' has a column 'a'",
    }


def test_a_fault_that_asks_for_an_argument_says_how_to_give_it(tmp_path):
    files(tmp_path, {"a.csv": b"1,2\n3,4\n"})
    assert "--set NAME=VALUE" in run("verify", tmp_path)[1]
    assert run("verify", tmp_path, "--set", "header=False")[1].startswith("Checked 2 records")


@pytest.mark.parametrize("text", [b'{"error": "denied"}\n', b"No, sorry\nTry again, later\n"])
@pytest.mark.parametrize("extension", ["tfrecord", "tar", "parquet", "wav", "jpg"])
def test_a_refusal_that_looks_like_a_table_is_no_shard(tmp_path, extension, text):
    name = f"a.{extension}"
    assert set(causes(checked(files(tmp_path, {name: text})))) == {name}


def test_the_name_of_a_table_settles_a_doubt(tmp_path):
    files(tmp_path, {"a.jsonl": b"[1,2]\n[3,4]\n[5,6", "b.csv": b'{"error": "denied"}\n'})
    assert "a.jsonl" in causes(checked(tmp_path / "a.jsonl"))
    assert not checked(tmp_path / "b.csv")["ok"]


def test_an_empty_file_is_a_fault_only_if_it_needs_a_header(tmp_path):
    records(tmp_path / "sound", [b"a"])
    faults, fine = ["a.tfrecord.gz", "b.jsonl.GZ", "c.csv"], ["d.tfrecord", "e.jsonl"]
    files(tmp_path, dict.fromkeys(faults + fine, b"") | {"f.tfrecord.gz": gzip.compress(b"")})
    document = checked(tmp_path)
    assert causes(document) == dict.fromkeys(faults, "it is empty")
    assert len(document["notes"]) == 3


def test_shards_that_do_not_make_one_dataset_get_a_note(tmp_path):
    tar(tmp_path / "s0.tar", {"a.txt": b"x", "a.cls": b"1"})
    tar(tmp_path / "s1.tar", {"b.txt": b"x"})
    for number, value in enumerate([1, "x"]):
        pq.write_table(pa.table({"a": [value]}), tmp_path / f"p{number}.parquet")
    files(tmp_path, {"j0": b'{"a": 1}\n', "j1": b'{"a": null}\n', "j2": b'{"error": "no"}\n'})
    assert sorted(note["cause"] for note in checked(tmp_path)["notes"]) == [
        "its column 'a' holds string, but that of 'p0.parquet' holds int64",
        "only one of it and 'j0' has a column 'a'",
        "only one of it and 's0.tar' has a column 'cls'",
    ]
