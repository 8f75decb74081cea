"""`datasets.webdataset` reads what Python's tarfile writes."""

import gzip
import io
import random
import tarfile

import pytest

import feedline as tf


def archive(files, kind=tarfile.USTAR_FORMAT, **options):
    """A content of None makes a folder, and one of text a hard link."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=kind, **options) as writer:
        for name, content in files:
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
            else:
                member.type = tarfile.DIRTYPE if content is None else tarfile.LNKTYPE
                member.linkname = content or ""
            writer.addfile(member, io.BytesIO(content) if member.isreg() else None)
    return out.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "shard.tar").write_bytes(content)
        return tf.datasets.webdataset(tmp_path / "shard.tar", **options)

    return load


def samples(dataset):
    return list(dataset.as_numpy_iterator())


def keys(dataset):
    return b"".join(sample["__key__"] for sample in samples(dataset)).decode()


# Each member takes 1024 bytes.
SIMPLE = archive((f"{key}.{extension}", b"1") for key in "abcd" for extension in "xy")


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_dialect(load, kind, pack):
    rng = random.Random(0)
    names = ["a", "v1.0/é", "d" * 120 + "/" + "n" * 80]
    names += ["long" * 200] if kind != tarfile.USTAR_FORMAT else []
    expected = [
        {"__key__": name.encode(), "jpg": rng.randbytes(size), "seg.png": rng.randbytes(512)}
        for name, size in zip(names, [0, 511, 300_000, 513], strict=False)
    ]
    files = [("v1.0", None), ("README", b"no dot")]
    for name, sample in zip(names, expected, strict=True):
        files += [(f"{name}.JPG", sample["jpg"]), ("._a.jpg", b"hidden")]
        files += [(f"{name}.seg.png", sample["seg.png"])]
    options = {"pax_headers": {"comment": "global"}} if kind == tarfile.PAX_FORMAT else {}
    dataset = load(pack(archive(files, kind, **options)))
    assert samples(dataset) == expected
    if pack is bytes:
        assert samples(dataset.indexed()) == expected


def test_a_size_in_binary_or_in_pax(load):
    header = bytearray(SIMPLE[:512])
    header[124:136], header[148:156] = b"\x80" + (1).to_bytes(11, "big"), b" " * 8
    header[148:154] = b"%06o" % sum(header)
    member = tarfile.TarInfo("e.x")
    member.pax_headers = {"size": "2"}
    content = member.tobuf(tarfile.PAX_FORMAT) + b"22".ljust(512, b"\0") + header + SIMPLE[512:]
    with tarfile.open(fileobj=io.BytesIO(content)) as reader:
        expected = [reader.extractfile(each).read() for each in reader if each.name.endswith("x")]
    assert [sample["x"] for sample in samples(load(content, columns="x"))] == expected
    assert expected[:2] == [b"22", b"1"]


def test_joined_archives(load):
    assert keys(load(SIMPLE + SIMPLE, columns="x")) == "abcdabcd"


def test_a_traced_map_decodes(load):
    image = tf.io.encode_png(tf.fill([2, 3, 1], tf.constant(7, tf.uint8))).numpy()
    dataset = load(archive([("0.png", image), ("0.cls", b"5")]))
    decoded = dataset.map(
        lambda x: (tf.io.decode_png(x["png"]), tf.strings.to_number(x["cls"], tf.int32))
    )
    assert [(x.sum(), y) for x, y in samples(decoded)] == [(42, 5)]


def test_a_missing_file(load):
    content = archive([("a.x", b"1"), ("b.x", b"2"), ("b.y", b"3")])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"'a' has no 'y'.*shard.tar"):
        samples(load(content))
    assert keys(load(content).ignore_errors()) == "b"
    assert [x["y"] for x in samples(load(content, defaults={"y": b""}))] == [b"", b"3"]
    assert samples(load(content, columns=["__key__"])) == [{"__key__": b"a"}, {"__key__": b"b"}]


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        ([("a.x", b"1"), ("a.x", b"2")], "'a' has 'x' twice"),
        ([("a.x", b"1"), ("b.x", "a.x")], "'b' is a link"),
        ([("README", b"1")], "no file with a name like"),
    ],
)
def test_refusals(load, files, pattern):
    with pytest.raises(tf.errors.InvalidArgumentError, match=pattern):
        samples(load(archive(files)))


@pytest.mark.parametrize("size", [0, 100, 512, 1024, 2048, 2600, 8192, 8192 + 512, 8192 + 1023])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_no_cut_passes_for_the_end(load, size, pack):
    with pytest.raises(tf.errors.DataLossError, match=r"shard\.tar"):
        samples(load(pack(SIMPLE[:size]), columns=["x", "y"]))


def test_reading_goes_on_after_a_damaged_header(load):
    dataset = load(SIMPLE[:3072] + b"?" + SIMPLE[3073:])
    with pytest.raises(tf.errors.DataLossError, match=r"shard.tar', sample 1.*offset 3072"):
        samples(dataset)
    assert keys(dataset.ignore_errors()) == "acd"


def test_a_false_size_allocates_nothing(load):
    member = tarfile.TarInfo("a.x")
    member.size = 2**50
    with pytest.raises(tf.errors.ResourceExhaustedError, match="record_bytes"):
        samples(load(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024), columns="x"))


def test_another_format(load):
    with pytest.raises(tf.errors.DataLossError, match="not a tar archive"):
        load(b"PK" * 400)
