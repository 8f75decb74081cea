"""What `io.gfile` and `list_files` do where TensorFlow fails, or loses data."""

import os

import pytest

import feedline as tf

gfile = tf.io.gfile


def listed(*arguments, **options):
    return list(tf.data.Dataset.list_files(*arguments, **options).as_numpy_iterator())


def test_names_that_are_not_utf8(tmp_path):
    folder = os.fsencode(tmp_path) + b"/\xff"
    gfile.makedirs(folder)
    with gfile.GFile(folder + b"/caf\xe9", "wb") as file:
        file.write(b"content")
    (name,) = gfile.listdir(folder)
    assert gfile.glob(tmp_path / "*/caf?") == [gfile.join(folder, name)]
    assert gfile.GFile(gfile.join(folder, name)).read() == "content"
    assert listed(folder + b"/*") == [folder + b"/caf\xe9"]
    files = tf.data.Dataset.list_files(tmp_path / "*/*").map(tf.io.read_file)
    assert list(files.as_numpy_iterator()) == [b"content"]


def test_a_pattern_that_matches_nothing_is_named_at_once(tmp_path):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"/\*\.jpg', '.*/\*\.png'"):
        tf.data.Dataset.list_files([tmp_path / "*.jpg", tmp_path / "*.png"])


def test_files_are_shuffled_unless_told(tmp_path):
    for number in range(30):
        (tmp_path / f"{number:02}").touch()
    in_order = listed(tmp_path / "*", shuffle=False)
    files = tf.data.Dataset.list_files(tmp_path / "*", seed=1)
    first, second = (list(files.as_numpy_iterator()) for _ in range(2))
    assert in_order == sorted(first) == sorted(second)
    assert in_order != first != second
    assert first == listed(tmp_path / "*", seed=1)


def test_many_wildcards_take_no_time(tmp_path):
    (tmp_path / ("a" * 200)).touch()
    assert gfile.glob(tmp_path / ("*a" * 30 + "b")) == []


@pytest.mark.parametrize(
    "call",
    [
        gfile.exists,
        gfile.isdir,
        gfile.glob,
        lambda url: gfile.GFile(url).read(),
        gfile.makedirs,
        listed,
        tf.datasets.image_folder,
        tf.datasets.builder_from_directory,
    ],
)
def test_a_url_that_nothing_serves_is_refused(call):
    with pytest.raises(
        tf.errors.OpError, match=r"'nowhere://bucket/a.*(knows no scheme|feedline\[fsspec\])"
    ):
        call("nowhere://bucket/a")


@pytest.mark.parametrize("name", ["link", "link/"])
def test_rmtree_does_not_follow_a_link(tmp_path, name):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/kept").touch()
    (tmp_path / "link").symlink_to("real")
    gfile.rmtree(f"{tmp_path}/{name}")
    assert list(gfile.walk(tmp_path))[1:] == [(str(tmp_path / "real"), [], ["kept"])]


def test_a_copy_onto_itself_keeps_the_file(tmp_path):
    (tmp_path / "a").write_text("kept")
    gfile.copy(tmp_path / "a", tmp_path / "a", overwrite=True)
    assert gfile.GFile(tmp_path / "a").read(1 << 60) == "kept"


def test_walk_reports_a_missing_folder(tmp_path):
    errors = []
    assert list(gfile.walk(tmp_path / "missing", onerror=errors.append)) == []
    assert [type(error) for error in errors] == [tf.errors.NotFoundError]
