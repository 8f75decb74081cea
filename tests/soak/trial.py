"""A random pipeline, beside what an uninterrupted run of it gave."""

import hashlib
import json
import shutil
from itertools import islice, zip_longest

import numpy as np

import feedline as tf
from soak.faults import InjectedError
from soak.pipelines import Pipeline

INJECTED_ERRORS = (InjectedError, tf.errors.DataLossError, tf.errors.NotFoundError)


def digest(element):
    state = hashlib.sha1()
    for array in map(np.asarray, tf.nest.flatten(element)):
        state.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return state.hexdigest()


def outcomes(iterator, describe=digest, errors=INJECTED_ERRORS):
    """Yields a description of each element, or the type of the error in its place."""
    while True:
        try:
            yield describe(next(iterator))
        except StopIteration:
            return
        except errors as error:
            yield type(error)
        except tf.errors.UnknownError as error:
            # A state holds no Python objects, so an error that it stored comes back as this.
            if InjectedError not in errors or InjectedError.__name__ not in str(error):
                raise
            yield InjectedError


def require_equal(received, expected, start=0):
    for position, (got, wanted) in enumerate(zip_longest(received, expected), start):
        assert got == wanted, f"element {position} is {got}, and not {wanted}"


class Trial:
    def __init__(self, random, folders):
        self.random = random
        self.pipeline = Pipeline(random)
        self._folders = folders
        self._epoch = random.randrange(3)
        self.expected = []

    def run_uninterrupted(self):
        options = tf.data.Options()
        options.optimize = False
        options.threading.private_threadpool_size = 1
        self.expected = list(self.outcomes(self.open(self.pipeline.build(self._folders, options))))
        for cache in self._folders.scratch.glob("cache-*"):  # Later runs must fill their own.
            shutil.rmtree(cache)

    def dataset(self, executor=None):
        options = tf.data.Options()
        if executor:
            options.executor = executor
        if self.random.random() < 0.3:
            options.autotune.ram_budget = self.random.choice([1 << 12, 1 << 20])
        return self.pipeline.build(self._folders, options)

    def open(self, dataset, state=None):
        iterator = dataset.as_numpy_iterator(epoch=self._epoch)
        if state:
            iterator.load_state_dict(json.loads(json.dumps(state)))
        return iterator

    def outcomes(self, iterator):
        return outcomes(iterator, errors=INJECTED_ERRORS if self.pipeline.is_faulty else ())

    def advance(self, iterator, start=0):
        """Checks some more elements of an iterator that is at `start`, and says where it now is."""
        stop = self.random.randint(start, len(self.expected))
        received = islice(self.outcomes(iterator), stop - start)
        require_equal(received, self.expected[start:stop], start)
        return stop

    def finish(self, iterator, start=0):
        require_equal(self.outcomes(iterator), self.expected[start:], start)
