"""datasets.image_folder, on folders as people really have them."""

import os

import numpy as np
import pytest
from PIL import Image

import feedline as tf


def save(path, grey, kind="PNG", mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (2, 3), grey).convert(mode).save(path, kind, lossless=True, quality=100)


def read(dataset):
    options = tf.data.Options()
    options.require_native = True
    return list(dataset.with_options(options).as_numpy_iterator())


def test_no_extra_class_no_duplicate_and_no_image_missed(tmp_path):
    wanted = [
        ("cat/A.JPG", "JPEG", "L"),
        ("cat/b.Jpeg", "JPEG", "CMYK"),
        ("cat/really_png.jpg", "PNG", "RGBA"),
        ("cat/kittens/c.gif", "GIF", "L"),
        ("dog.png/[d].webp", "WEBP", "RGB"),
        (os.fsdecode(b"\xff/\xe9.bmp"), "BMP", "RGB"),
    ]
    for number, (name, kind, mode) in enumerate(wanted):
        save(tmp_path / name, 40 * number, kind, mode)
    for litter in (
        ".ipynb_checkpoints/a.png",
        "__MACOSX/cat/a.png",
        "cat/.ipynb_checkpoints/A-checkpoint.png",
        "cat/._A.JPG",
        "cat/@eaDir/A.JPG/thumb.jpg",
        "cat/notes.txt",
        "overview.png",
    ):
        save(tmp_path / litter, 255)
    (tmp_path / "empty").mkdir()
    for link, target in {"again": "kittens", "itself": ".", "up": "..", "loop": "loop"}.items():
        (tmp_path / "cat" / link).symlink_to(target)

    images = tf.datasets.image_folder(tmp_path)
    assert images.class_names == ["cat", "dog.png", "empty", os.fsdecode(b"\xff")]
    assert images.element_spec == (
        tf.TensorSpec([None, None, 3], tf.uint8),
        tf.TensorSpec([], tf.int64),
    )
    assert len(images) == len(images.file_paths) == len(wanted)
    found = [(round(image.mean() / 40), image.shape, label) for image, label in read(images)]
    assert found == [(i, (3, 2, 3), label) for i, label in enumerate([0, 0, 0, 0, 1, 3])]
    assert sorted(label for _, label in read(images.global_shuffle())) == [0, 0, 0, 0, 1, 3]
    assert read(tf.datasets.image_folder(tmp_path, channels=1).take(1))[0][0].shape == (3, 2, 1)


def test_a_photo_is_turned_upright(tmp_path):
    (tmp_path / "a").mkdir()
    stored = np.zeros((8, 16), np.uint8)
    stored[:, :8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored).save(tmp_path / "a/phone.jpg", exif=exif, quality=100)
    ((image, _),) = read(tf.datasets.image_folder(tmp_path))
    np.testing.assert_array_equal(image[..., 0] > 127, np.rot90(stored, -1) > 127)


@pytest.mark.parametrize("name", ["b.jpg", "b.tiff"])
def test_a_file_that_cannot_be_decoded_is_named(tmp_path, name):
    save(tmp_path / "a/a.png", 0)
    save(tmp_path / "a/c.png", 0)
    (tmp_path / "a" / name).write_text("<!DOCTYPE html><html>404</html>")
    images = tf.datasets.image_folder(tmp_path)
    with pytest.raises(tf.errors.OpError, match=f"a/{name}"):
        read(images)
    assert len(read(images.ignore_errors())) == 2


def test_a_folder_with_no_classes_is_named(tmp_path):
    save(tmp_path / "a.png", 0)
    with pytest.raises(tf.errors.NotFoundError, match="one for each class"):
        tf.datasets.image_folder(tmp_path)
    with pytest.raises(tf.errors.NotFoundError, match="missing"):
        tf.datasets.image_folder(tmp_path / "missing")


def test_real_flowers(shared_data):
    flowers = tf.datasets.image_folder(shared_data / "flowers")
    assert flowers.class_names == ["daisy", "dandelion", "roses", "sunflowers", "tulips"]
    assert len(flowers) == 400
    for (image, label), path in zip(
        read(flowers.shard(40, 0)), flowers.file_paths[::40], strict=True
    ):
        with Image.open(path) as photo:
            assert image.shape == (photo.height, photo.width, 3)
        assert flowers.class_names[label] == os.path.basename(os.path.dirname(path))


def listed(folder):
    return [os.path.relpath(path, folder) for path in tf.datasets.image_folder(folder).file_paths]


@pytest.mark.parametrize("target", ["../dog", "../dog/puppies", "../..", "../../.."])
def test_a_link_brings_in_no_other_class_or_split(tmp_path, target):
    for name in ("train/cat/a.png", "train/dog/puppies/b.png", "val/cat/c.png"):
        save(tmp_path / "pets" / name, 0)
    (tmp_path / "pets/train/cat/link").symlink_to(target)
    assert listed(tmp_path / "pets/train") == ["cat/a.png", "dog/puppies/b.png"]


def test_links_to_a_store_are_followed_but_not_upwards(tmp_path):
    for name in ("store/cats/a.png", "store/dogs/b.png", "store/birds/c.png", "train/dog/d.png"):
        save(tmp_path / name, 0)
    (tmp_path / "train/cat").symlink_to("../store/cats")
    (tmp_path / "train/dog/more").symlink_to("../../store/dogs")
    (tmp_path / "store/dogs/up").symlink_to("..")
    assert listed(tmp_path / "train") == ["cat/a.png", "dog/d.png", "dog/more/b.png"]


@pytest.mark.parametrize(
    ("target", "message"),
    [("gone", "not there"), ("cat", "two labels"), (".", "all the classes"), ("..", "all the")],
)
def test_a_link_that_cannot_be_a_class_is_named(tmp_path, target, message):
    save(tmp_path / "cat/a.png", 0)
    (tmp_path / "bird").symlink_to(target)
    with pytest.raises(tf.errors.OpError, match=f"/bird'.*{message}"):
        tf.datasets.image_folder(tmp_path)


def test_a_class_whose_files_are_not_images_is_named(tmp_path):
    save(tmp_path / "cat/a.png", 0)
    save(tmp_path / "dog/b.jpg_large", 0)
    with pytest.raises(tf.errors.NotFoundError, match=r"dog/b\.jpg_large"):
        tf.datasets.image_folder(tmp_path)
