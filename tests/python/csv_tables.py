"""Saves a table, and reads it with `datasets.csv`."""

import re

import pytest

import feedline as tf

# Enough rows that what follows them lies outside a sample of 10 bytes.
START = 40


def plain(value):
    return value.decode() if isinstance(value, bytes) else value.item()


def rows_of(dataset):
    return [{name: plain(row[name]) for name in row} for row in dataset.as_numpy_iterator()]


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: rows_of(tf.datasets.csv(save(content), **options))


def refused(*words, error=tf.errors.InvalidArgumentError):
    return pytest.raises(error, match="".join(f"(?=.*{re.escape(word)})" for word in words))
