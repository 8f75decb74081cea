"""feed.torch: its tensors, its transfers and PyTorch's checkpoints."""

import collections
import contextlib

import numpy as np
import pytest
import torch
import torch.distributed.checkpoint as dcp

import feedline as tf
from feedline.feed import _torch

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", "left right")
INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMERIC = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]


def test_nests_are_kept_and_strings_stay_numpy():
    elements = {"b": Pair([1, 2], ([1.5, 2.5], None)), "a": ["x", "y"]}
    dataset = Dataset.from_tensor_slices(elements)
    feed = tf.feed.torch(dataset.batch(2))
    assert isinstance(feed, torch.utils.data.IterableDataset)
    (batch,) = feed
    assert list(batch) == ["b", "a"]
    assert type(batch["b"]) is Pair
    assert torch.equal(batch["b"].left, torch.tensor([1, 2], dtype=torch.int32))
    assert batch["b"].right[1] is None
    assert isinstance(batch["a"], np.ndarray)
    assert batch["a"].tolist() == [b"x", b"y"]
    row = next(iter(tf.feed.torch(dataset)))
    assert (row["a"], row["b"].left.shape) == (b"x", ())


@pytest.mark.parametrize("name", NUMERIC)
def test_every_dtype_arrives_without_a_copy(name, monkeypatch):
    addresses, share = [], _torch._shared

    def noting_address(leaf):
        addresses.append(np.asarray(leaf).ctypes.data)
        return share(leaf)

    monkeypatch.setattr(_torch, "_shared", noting_address)
    dataset = Dataset.range(2).map(lambda x: tf.cast(x, getattr(tf, name))).batch(2)
    (batch,) = tf.feed.torch(dataset, "cpu")
    assert (batch.dtype, batch.tolist()) == (getattr(torch, name), [0, 1])
    assert addresses == [batch.data_ptr()]


def test_batches_that_are_kept_or_written_to_harm_no_other():
    rows = np.arange(64 * 4096, dtype=np.float32).reshape(64, -1)
    feed = tf.feed.torch(Dataset.from_tensor_slices(rows).cache().batch(2))
    for batch in feed:
        batch.zero_()
    np.testing.assert_array_equal(torch.cat(list(feed)), rows)


def test_a_device_without_streams_gets_batches_ahead():
    feed = tf.feed.torch(Dataset.range(6).batch(2).map(lambda x: (x, "text")), "meta")
    numbers, text = next(iterator := iter(feed))
    assert (numbers.device.type, numbers.shape, text) == ("meta", (2,), b"text")
    assert feed._latest._read == 2
    assert len(list(iterator)) == 2


def test_bad_devices_are_named(monkeypatch):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"feed\.torch: bad device 'gpu'"):
        tf.feed.torch(Dataset.range(1), "gpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(tf.errors.FailedPreconditionError, match="no cuda device"):
        tf.feed.torch(Dataset.range(1), "cuda")


def test_the_order_of_calls_to_cuda(monkeypatch):
    """With stand-ins for its streams, so this shows the protocol and not the hardware."""
    calls, active = [], []

    class Stream:
        def __init__(self, device, name="side"):
            self.device, self.name, self.events = torch.device("cuda:1"), name, 0

        def record_event(self):
            self.events += 1
            return f"{self.name} {self.events - 1}"

        def wait_event(self, event):
            calls.append(f"{self.name} waits for {event}")

    @contextlib.contextmanager
    def on(stream):
        active.append(stream.name)
        yield
        active.pop()

    def pin(tensor):
        pinned = tensor.clone()
        pinned.is_a_pinned_copy = True
        return pinned

    def to(tensor, device, non_blocking):
        assert tensor.is_a_pinned_copy and non_blocking
        calls.append(f"{active[-1]} copies {tensor} to {device}")
        return tensor

    def record(tensor, stream):
        calls.append(f"{stream.name} uses {tensor}")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "Stream", Stream)
    monkeypatch.setattr(torch.cuda, "stream", on)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: Stream(device, "step"))
    for name, method in {"pin_memory": pin, "to": to, "record_stream": record}.items():
        monkeypatch.setattr(torch.Tensor, name, method)
    for number in tf.feed.torch(Dataset.range(2), "cuda"):
        calls.append(f"train on {number}")
    assert calls == [
        "side copies 0 to cuda:1",
        "side copies 1 to cuda:1",
        *("step waits for side 0", "step uses 0", "train on 0"),
        *("step waits for side 1", "step uses 1", "train on 1"),
    ]


class Training:
    def __init__(self):
        rows = np.linspace(0, 1, 40, dtype=np.float32).reshape(10, 4)
        noisy = Dataset.from_tensor_slices(rows).map(lambda x: x + tf.random.uniform([4]))
        self.model = torch.nn.Linear(4, 1)
        self.feed = tf.feed.torch(noisy.shuffle(10).batch(2))

    def train(self, epochs, after_step=lambda epoch, step: None):
        for epoch in epochs:
            for step, batch in enumerate(self.feed):
                self.model.zero_grad()
                self.model(batch).square().mean().backward()
                for parameter in self.model.parameters():
                    parameter.data -= 0.1 * parameter.grad
                after_step(epoch, step)
        return self.model.weight.detach().numpy().tobytes()

    def save(self, path):
        torch.save({"model": self.model.state_dict(), "data": self.feed.state_dict()}, path)

    def load(self, path):
        saved = torch.load(path, weights_only=True)
        self.model.load_state_dict(saved["model"])
        self.feed.load_state_dict(saved["data"])


class DistributedCheckpoints(Training):
    def save(self, path):
        dcp.save({"model": self.model, "data": self.feed}, checkpoint_id=path)

    def load(self, path):
        dcp.load({"model": self.model, "data": self.feed}, checkpoint_id=path)


@pytest.mark.filterwarnings("ignore:torch.distributed is", "ignore:TypedStorage")
@pytest.mark.parametrize("kind", [Training, DistributedCheckpoints])
def test_training_resumes_from_pytorchs_checkpoints_bit_for_bit(kind, tmp_path):
    first, second, path = kind(), kind(), tmp_path / "checkpoint"
    weights = first.train(range(3), lambda *place: place == (1, 2) and first.save(path))
    second.load(path)
    assert second.train(range(1, 3)) == weights


def test_replicas_that_read_ahead_resume_from_one_distributed_checkpoint(ranks, tmp_path):
    """With no seed, and with shares of different lengths, from every place of the first epoch."""
    code = """
        import torch.distributed.checkpoint as dcp

        def new_feed(by):
            numbers = Dataset.range(11).filter(lambda x: (x % 2 == 0) | (x < 3)).shuffle(11)
            feed = tf.feed.torch(numbers.batch(4).distribute(remainder="pad", by=by))
            feed._ahead = 1
            return feed

        for by in ("batch", "source"):
            feed, seen, places = new_feed(by), [], []

            def save():
                path = f"{os.environ['FOLDER']}/{by}_{len(places)}"
                dcp.save({"data": feed}, checkpoint_id=path)
                places.append((path, len(seen)))

            save()
            for batch, mask in feed:
                seen.append(batch[mask].tolist())
                save()
            save()
            of_rank_1 = [feed.state_dict()]
            dist.broadcast_object_list(of_rank_1, 1)
            second = [batch[mask].tolist() for batch, mask in feed]
            seen += second
            if by == "batch":  # A checkpoint keeps any one replica's value of a key that all have.
                resumed = new_feed(by)
                resumed.load_state_dict(of_rank_1[0])
                assert [batch[mask].tolist() for batch, mask in resumed] == second
            for index, (path, step) in enumerate(places):
                resumed = new_feed(by)
                dcp.load({"data": resumed}, checkpoint_id=path)
                passes = range(1 if index == len(places) - 1 else 2)
                rest = [batch[mask].tolist() for _ in passes for batch, mask in resumed]
                assert rest == seen[step:], (by, index, rest, seen)
    """
    ranks.run(code, 2, FOLDER=str(tmp_path), PYTHONWARNINGS="ignore")
