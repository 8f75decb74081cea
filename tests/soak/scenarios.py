"""What is done to a `Trial`. Each raises if anything differs from the uninterrupted run."""

import contextlib
import os
import signal
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import psutil

import feedline as tf
from soak.faults import InjectedError
from soak.trial import require_equal


def _break(trial, dataset):
    last = trial.random.randint(0, len(trial.expected))
    for position, outcome in enumerate(trial.outcomes(trial.open(dataset))):
        require_equal([outcome], trial.expected[position : position + 1], position)
        if position == last:
            break


def _close(trial, dataset):
    with trial.open(dataset) as iterator:
        trial.advance(iterator)
    assert next(iterator, None) is None


def _drop(trial, dataset):
    trial.advance(trial.open(dataset))


def _drop_in_a_cycle(trial, dataset):
    cycle = [trial.open(dataset)]
    cycle.append(cycle)
    trial.advance(cycle[0])


def _raise(trial, dataset):
    with contextlib.suppress(InjectedError), trial.open(dataset) as iterator:
        trial.advance(iterator)
        raise InjectedError


def stops(trial):
    dataset = trial.dataset()
    for stop in trial.random.choices([_break, _close, _drop, _drop_in_a_cycle, _raise], k=3):
        stop(trial, dataset)
    trial.finish(trial.open(dataset))


def resumes(trial):
    dataset, state, position = trial.dataset(), None, 0
    for _ in range(trial.random.randint(1, 4)):
        iterator = trial.open(dataset, state)
        if trial.random.random() < 0.2:
            # The cursors are snapshotted every 100 ms. Until then a state is only a count.
            position = trial.advance(iterator, position)
            time.sleep(0.11)
        position = trial.advance(iterator, position)
        state = iterator.state_dict()
        dataset = trial.dataset() if trial.random.random() < 0.5 else dataset
    trial.finish(trial.open(dataset, state), position)
    trial.finish(iterator, position)


def rewinds(trial):
    iterator = trial.open(trial.dataset())
    position = trial.advance(iterator)
    state = iterator.state_dict()
    trial.advance(iterator, position)
    iterator.load_state_dict(state)
    trial.finish(iterator, position)


def live_iterators(trial):
    dataset = trial.dataset()
    positions = {trial.open(dataset): 0 for _ in range(3)}
    for iterator in trial.random.choices(list(positions), k=5):
        positions[iterator] = trial.advance(iterator, positions[iterator])
    for iterator, position in list(positions.items())[1:]:
        trial.finish(iterator, position)


def threads(trial):
    dataset = trial.dataset()
    doomed = trial.open(dataset)
    with ThreadPoolExecutor(3) as pool:
        cut_short = pool.submit(list, trial.outcomes(doomed))
        whole = [pool.submit(trial.finish, trial.open(dataset)) for _ in range(2)]
        time.sleep(trial.random.uniform(0, 0.005))
        doomed.close()
    for future in whole:
        future.result()
    require_equal(cut_short.result(), trial.expected[: len(cut_short.result())])


def sigint(trial):
    iterator, received = trial.open(trial.dataset()), []
    delay, reading = trial.random.uniform(0, 0.005), threading.Lock()

    def interrupt():
        with reading:
            time.sleep(delay)
            os.kill(os.getpid(), signal.SIGINT)

    sender = threading.Thread(target=interrupt)
    reading.acquire()
    sender.start()
    try:
        reading.release()
        received.extend(trial.outcomes(iterator))
        while True:
            time.sleep(0.001)
    except KeyboardInterrupt:
        sender.join()
    require_equal(received, trial.expected[: len(received)])
    rest = list(trial.outcomes(iterator))
    # The signal may have come while this code held an element.
    start = len(received) + (len(received) + len(rest) < len(trial.expected))
    require_equal(rest, trial.expected[start:], start)


def _in_forked_child(trial, dataset, inherited):
    try:
        trial.finish(trial.open(dataset))
        with contextlib.suppress(tf.errors.FailedPreconditionError):
            next(inherited)
            raise AssertionError("an inherited iterator gave an element")
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def fork(trial):
    dataset = trial.dataset()
    iterator = trial.open(dataset)
    position = trial.advance(iterator)
    if (child := os.fork()) == 0:
        _in_forked_child(trial, dataset, iterator)
    trial.finish(iterator, position)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 0, f"the forked child ended with status {status}"


def killed_worker(trial):
    iterator = trial.open(trial.dataset(tf.executors.Processes(2)))
    require_equal(islice(trial.outcomes(iterator), 1), trial.expected[:1])
    if workers := psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            trial.random.choice(workers).kill()
    position = trial.advance(iterator, min(1, len(trial.expected)))
    trial.finish(trial.open(trial.dataset(), iterator.state_dict()), position)
    if trial.random.random() < 0.5:
        trial.finish(iterator, position)


# How often each is drawn. Starting workers costs as much as dozens of other rounds.
SCENARIOS = {
    stops: 20,
    resumes: 25,
    rewinds: 10,
    live_iterators: 12,
    threads: 12,
    sigint: 10,
    fork: 10,
    killed_worker: 1,
}
