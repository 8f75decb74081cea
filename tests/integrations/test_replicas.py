"""Replicas as real processes, in each framework's process group.

Starting a framework takes seconds, so each test runs several scenarios in one set of processes.
"""

import json
import signal
import textwrap

import pytest

SUM = {
    "torch": """
def total(value):
    dist.all_reduce(sum := torch.tensor(int(value)))
    return int(sum)
""",
    "jax": """
from jax.experimental.multihost_utils import process_allgather
def total(value):
    return int(process_allgather(np.int32(value)).sum())
""",
}
COMMON = """
found = {}
def evaluate(batches, **how):
    # The number of steps, and the count and sum of all ranks' ids, with an all-reduce per step.
    steps = count = ids = 0
    for batch, mask in batches.distribute(remainder="pad", **how).as_numpy_iterator():
        steps, count, ids = steps + 1, count + total(mask.sum()), ids + total(batch[mask].sum())
    return [steps, count, ids]
def refusal(batches, peek=False):
    dataset = batches.distribute(remainder="pad")
    if peek:
        iter(dataset)
    try:
        next(iter(dataset))
    except tf.errors.FailedPreconditionError as error:
        return str(error)
"""


def run(ranks, count, framework, code, **environment):
    whole = SUM[framework] + COMMON + textwrap.dedent(code) + "print(json.dumps(found))\n"
    return [json.loads(out) for out in ranks.run(whole, count, framework, **environment)]


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_two_ranks_stay_in_step(ranks, framework, tmp_path):
    code = """
        numbers = Dataset.range(17)
        even = numbers.filter(lambda i: i % 2 == 0)
        for by in ("batch", "source"):
            found[f"all by {by}"] = evaluate(numbers.batch(4), by=by)
            found[f"even by {by}"] = evaluate(even.batch(4), by=by)
        uneven = numbers.filter(lambda i: i % 4 != 1).batch(2)
        dropping = uneven.distribute(remainder="drop", by="source")
        found["dropped"] = [total(batch[0]) for batch in dropping]

        shuffled = Dataset.range(100).shuffle(100).batch(50)
        if RANK == 1:
            next(iter(shuffled))
        unseeded = shuffled.distribute(remainder="drop")
        epochs = [np.concatenate(list(unseeded.as_numpy_iterator())).tolist() for _ in range(2)]

        fixed = Dataset.range(12).shuffle(12, reshuffle_each_iteration=False)
        found["trained on"] = evaluate(fixed.take(8).batch(4))[2]
        found["validated on"] = sum(map(int, fixed.skip(8)))

        decoded = []
        def decode(i):
            decoded.append(int(i))
            return tf.io.decode_png(b"<html>").numpy() if i == 6 else i
        rows = Dataset.range(12).map(lambda i: tf.numpy_function(decode, [i], tf.int64), 2)
        found["corrupt"] = evaluate(rows.batch(4), mask_errors=True)

        found["other plans"] = refusal(numbers.take(8 + RANK).batch(4))
        found["other epochs"] = refusal(numbers.batch(4), peek=RANK == 0)
        tf.random.set_seed(RANK)
        found["other seeds"] = refusal(numbers.shuffle(5).batch(4))
        found["own"] = [epochs, sorted(decoded)]
    """
    first, second = run(ranks, 2, framework, code)
    (epochs_0, decoded_0), (epochs_1, decoded_1) = first.pop("own"), second.pop("own")
    assert first == second
    assert first["all by batch"] == first["all by source"] == [5, 17, 136]
    assert (first["even by batch"], first["even by source"]) == ([3, 9, 72], [5, 9, 72])
    assert first["dropped"] == [0 + 3, 2 + 7, 4 + 11, 6 + 15]
    for own, other in zip(epochs_0, epochs_1, strict=True):
        assert sorted(own + other) == list(range(100))
    assert epochs_0[0] != epochs_0[1]
    assert first["trained on"] + first["validated on"] == 66
    assert first["corrupt"] == [3, 11, 66 - 6]
    assert (decoded_0, decoded_1) == ([0, 1, 4, 5, 8, 9], [2, 3, 6, 7, 10, 11])
    assert "stage #1 is take(9) on replica 1, but take(8) on replica 0" in first["other plans"]
    assert "replica 0 is in epoch 1, and replica 1 in epoch 0" in first["other epochs"]
    assert "shuffle#1 has another global seed on replica 1" in first["other seeds"]


@pytest.mark.parametrize("count", [1, 3, 4])
def test_evaluation_counts_each_example_once(ranks, count):
    code = """
        for by in ("batch", "source"):
            found[by] = evaluate(Dataset.range(10).batch(4), by=by)[1:]
    """
    assert run(ranks, count, "torch", code) == [{"batch": [10, 45], "source": [10, 45]}] * count


def test_with_no_group_ranks_refuse_to_shuffle_without_a_seed(ranks):
    code = """
        try:
            next(iter(Dataset.range(8).shuffle(8).batch(4).distribute(remainder="drop")))
        except tf.errors.FailedPreconditionError as error:
            print(error)
    """
    assert ["shuffle#1 has no seed" in out for out in ranks.run(code, 2, None)] == [True, True]


def test_ranks_that_wait_for_a_dead_one_get_an_error(ranks):
    code = """
        options = tf.data.Options()
        options.stall_timeout = 2
        batches = Dataset.range(10**6).filter(lambda i: i >= 0).batch(3).with_options(options)
        dist.barrier()
        try:
            for step, _ in enumerate(batches.distribute(remainder="pad", by="source")):
                if (RANK, step) == (2, 3):
                    os._exit(0)
        except tf.errors.DeadlineExceededError as error:
            print(error, flush=True)
        os._exit(0)
    """
    *survivors, dead = ranks.run(code, 3)
    assert ["waited 2 s for replica 2 to take a step" in out for out in survivors] == [True, True]
    assert dead == ""


TRAINING = """
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    tf.random.set_seed(1)
    rows = Dataset.range(50).shuffle(20).map(lambda i: tf.random.normal([3])).repeat().batch(8)
    def step(batch):
        optimizer.zero_grad()
        (model(batch) - batch.sum(1, keepdim=True)).square().mean().backward()
        optimizer.step()
    def save(folder):
        if RANK == 0:
            torch.save([model.state_dict(), optimizer.state_dict()], folder / "model.pt")
    def restore(folder):
        for part, state in zip((model, optimizer), torch.load(folder / "model.pt")):
            part.load_state_dict(state)
    def train(name, max_steps, step=step):
        feed = tf.feed.torch(rows.distribute(remainder="drop"))
        folder = os.path.join(os.environ["FOLDER"], name)
        result = tf.loop.run(step, feed, max_steps, 8, folder, save=save, restore=restore)
        weights = model.module.weight.detach().numpy().tobytes().hex()
        print(result.steps, result.reason, weights, flush=True)
    def signalling(number, after):
        taken = iter(range(10**9))
        def signal_and_step(batch):
            if next(taken) == after and (RANK == 1 or number == 9):
                os.kill(os.getpid(), number)
            step(batch)
        return signal_and_step
"""


def test_training_that_is_stopped_and_killed_ends_with_the_same_weights(ranks, tmp_path):
    interrupt = """
    train("broken", 60, signalling(15, after=5))
    train("broken", 60, signalling(9, after=20))
    """
    processes = ranks.start(TRAINING + interrupt, 2, FOLDER=str(tmp_path))
    (stopped,) = {each.communicate(timeout=180)[0].splitlines()[-1] for each in processes}
    steps, reason, _ = stopped.split()
    assert (reason, 6 <= int(steps) < 30) == ("signal", True)
    assert -signal.SIGKILL in [each.returncode for each in processes]

    finish = """
    train("whole", 60)
    train("broken", 60)
    """
    lines = "".join(ranks.run(TRAINING + finish, 2, FOLDER=str(tmp_path))).splitlines()
    assert lines == [lines[0]] * 4
    assert lines[0].startswith("60 max_steps")
