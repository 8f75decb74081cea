"""Whole pipelines run unchanged on both libraries."""

import json

import numpy as np
import pipeline_files
import pipelines
import pytest
import tensorflow
from differential import assert_knows_as_much, leaf_pairs

import feedline

each_pipeline = pytest.mark.parametrize("build", pipelines.PIPELINES, ids=lambda f: f.__name__)
CALL_PYTHON = {pipelines.language_modelling, pipelines.generator}
# The sums in a resize are rounded in another order.
RESIZE = {pipelines.classification: 1e-4, pipelines.detection: 1e-3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return pipeline_files.write_all(tmp_path_factory.mktemp("pipelines"))


def on_feedline(build, folder, training, threads=0, optimize=True):
    feedline.random.set_seed(1)
    options = feedline.data.Options()
    options.require_native = build not in CALL_PYTHON
    options.threading.private_threadpool_size = threads
    options.optimize = optimize
    return build(feedline, folder, training).with_options(options)


def arrays_of(leaf):
    parts = (leaf.values, leaf.row_splits) if hasattr(leaf, "row_splits") else (leaf,)
    return [np.asarray(part.numpy()) for part in parts]


def assert_equal(ours, theirs, tolerance=0):
    for leaves in leaf_pairs(ours, theirs):
        for a, b in zip(*map(arrays_of, leaves), strict=True):
            assert (a.dtype, a.shape) == (b.dtype, b.shape)
            if tolerance and a.dtype == np.float32:
                np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)
            else:
                assert a.tolist() == b.tolist()


@each_pipeline
def test_equal_where_nothing_is_random(build, folder):
    ours, theirs = on_feedline(build, folder, False), build(tensorflow, folder, False)
    assert_knows_as_much(ours.element_spec, theirs.element_spec)
    assert int(ours.cardinality()) == int(theirs.cardinality())
    expected = list(theirs)
    assert len(expected) >= 3
    assert_equal(list(ours), expected, RESIZE.get(build, 0))


@each_pipeline
def test_alike_in_training(build, folder):
    ours, theirs = on_feedline(build, folder, True), build(tensorflow, folder, True)
    assert_knows_as_much(ours.element_spec, theirs.element_spec)
    assert len(list(ours)) == len(list(theirs))


@each_pipeline
def test_training_depends_on_the_seed_alone(build, folder):
    whole = list(on_feedline(build, folder, True, threads=1, optimize=False))
    got, state = [], None
    for _ in whole:
        with iter(on_feedline(build, folder, True)) as batches:
            if state:
                batches.load_state_dict(json.loads(state))
            got.append(next(batches))
            state = json.dumps(batches.state_dict())
    assert_equal(got, whole)


def test_masks_follow_their_images(folder):
    dataset = on_feedline(pipelines.segmentation, folder, True)
    views = set()
    for images, masks, _ in dataset.repeat(5).as_numpy_iterator():
        assert (np.round(images[..., :1] * 255) // 86 == masks).all()
        views |= {mask.tobytes() for mask in masks}
    assert len(views) > 30


def test_the_mix_is_balanced(folder):
    batches = on_feedline(pipelines.balanced_mix, folder, True).as_numpy_iterator()
    assert 0.45 < np.mean([labels for _, labels in batches]) < 0.55
