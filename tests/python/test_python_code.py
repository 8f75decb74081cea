"""Functions that run as Python, and generators."""

import functools
import random
import threading
import time
import uuid
import warnings

import numpy as np
import pytest
from PIL import Image

import feedline as tf
from feedline.errors import SlowPathWarning

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)
GLOBAL_GENERATOR = np.random.default_rng(0)
total = 0


def values(dataset):
    return [np.asarray(element).tolist() for element in dataset]


def slow_map(dataset, function, reason, **arguments):
    with pytest.warns(SlowPathWarning, match=reason) as caught:
        mapped = dataset.map(function, **arguments)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    return mapped


class Augmenter:
    def __init__(self):
        self.parts = {"generators": [random.Random(0)]}

    def __call__(self, x):
        return self.parts["generators"][0].random()


def from_closure():
    state = np.random.RandomState(0)
    return lambda x: state.rand()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: random.random(),
        lambda x: np.random.rand(),
        lambda x: GLOBAL_GENERATOR.random(),
        lambda x: np.random.default_rng().random(),
        lambda x, generator=np.random.default_rng(1): generator.random(),  # noqa: B008
        functools.partial(lambda generator, x: generator.random(), random.Random(0)),
        lambda x: random.Random().random(),
        lambda x: str(uuid.uuid4()),
        from_closure(),
        Augmenter(),
        Augmenter().__call__,
    ],
)
def test_python_draws_are_not_frozen(function):
    assert len(set(values(slow_map(Dataset.range(20), function, "random generator")))) == 20


@pytest.mark.parametrize(
    "body", ["mylib.aug.jitter()", "__import__('mylib.aug').aug.jitter()", "local_import()"]
)
def test_a_generator_in_another_module_is_found(scripts, tmp_path, body):
    (tmp_path / "mylib").mkdir()
    (tmp_path / "mylib" / "aug.py").write_text(
        "import numpy\nrng = numpy.random.default_rng(0)\njitter = lambda: rng.random()"
    )
    code = f"""
        import mylib.aug
        def local_import():
            from mylib.aug import rng
            return rng.random()
        print(len({{float(x) for x in Dataset.range(9).map(lambda x: {body})}}))
    """
    assert scripts.quiet(code, PYTHONWARNINGS="ignore") == "9\n"


def test_the_search_for_generators_does_not_enter_the_standard_library(tmp_path):
    watch = tf._functions.draws.DrawWatch(lambda: tmp_path / "name")
    assert len(watch._seen) < 100


def test_the_draws_of_another_thread_do_not_count():
    def meanwhile(x):
        request.set()
        done.wait()
        return x + 1

    def draw():
        request.wait()
        np.random.rand(), random.random()
        done.set()

    request, done = threading.Event(), threading.Event()
    threading.Thread(target=draw).start()
    assert "native" in Dataset.range(3).map(meanwhile).explain()


def test_a_tensor_that_is_formatted_into_a_string_has_its_value():
    ds = slow_map(Dataset.range(2), lambda i: f"image_{i}.png", "text")
    assert values(ds) == [b"image_0.png", b"image_1.png"]


def test_a_fallback_keeps_no_other_global_alive(scripts):
    code = """
        import weakref
        bystander = np.ones(3)
        alive = weakref.ref(bystander)
        ds = Dataset.range(3).map(lambda x: np.negative(x))
        del bystander
        print(alive())
    """
    assert scripts.quiet(code, PYTHONWARNINGS="ignore") == "None\n"


def test_a_coin_flip_is_not_frozen():
    ds = slow_map(Dataset.range(1, 200), lambda x: -x if random.random() < 0.5 else x, "random")
    assert set(np.sign(values(ds))) == {-1, 1}


def test_the_warning_names_the_line_and_the_reason():
    def brighten(x):
        doubled = x * 2
        return np.sqrt(doubled)

    line = brighten.__code__.co_firstlineno + 2
    ds = slow_map(
        Dataset.range(3), brighten, rf"map\(brighten\).*test_python_code.py:{line}.*NumPy"
    )
    assert "Python function brighten" in ds.explain()
    assert values(ds.map(lambda x: x * x)) == pytest.approx([0, 2, 4])


def test_pillow_works_on_a_tensor():
    images = np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3)
    ds = slow_map(
        Dataset.from_tensor_slices(images),
        lambda x: np.asarray(Image.fromarray(x).transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
        "Pillow",
    )
    assert values(ds) == images[:, :, ::-1].tolist()


def test_a_caught_exception_does_not_hide_the_need_for_a_value():
    def careful(x):
        try:
            return int(x) + 1
        except TypeError:
            return 0

    assert values(slow_map(Dataset.range(3), careful, "int")) == [1, 2, 3]


def test_a_plain_bug_raises_at_map():
    ds = Dataset.from_tensor_slices(np.ones((2, 3), np.float32))
    with pytest.raises(ValueError, match=r"map\(lambda\): add: shapes \(3,\) and \(2,\)"):
        ds.map(lambda x: x + tf.ones([2]))
    with pytest.raises(NameError):
        ds.map(lambda x: undefined)  # noqa: F821
    with pytest.warns(SlowPathWarning), pytest.raises(ZeroDivisionError):
        ds.map(lambda x: float(x[0]) / 0)


def test_lambdas_made_in_a_loop_keep_their_variable(scripts):
    ds = Dataset.range(2)
    for offset in (1, 10, 100):
        ds = slow_map(ds, lambda x: np.add(x, offset), "NumPy")  # noqa: B023
    assert values(ds) == [111, 112]
    at_module_level = """
        ds = Dataset.range(2)
        for offset in (1, 10, 100):
            ds = ds.map(lambda x: np.add(x, offset))
        print([int(x) for x in ds])
    """
    assert scripts.quiet(at_module_level, PYTHONWARNINGS="ignore") == "[111, 112]\n"


def test_names_that_a_function_assigns_stay_shared():
    global total
    total = count = 0

    def add_up(x):
        global total
        nonlocal count
        total += int(x)
        count += 1
        return x

    ds = slow_map(Dataset.range(5), add_up, "int").map(lambda x: x + 1)
    assert (values(ds), total, count) == ([1, 2, 3, 4, 5], 10, 5)


def test_py_function_sees_live_bindings():
    offset = 0
    ds = Dataset.range(2).map(lambda x: tf.py_function(lambda v: v + offset, [x], tf.int64))
    offset = 5
    assert values(ds) == [5, 6]


@pytest.mark.parametrize("make", [lambda: (i for i in range(4)), lambda: iter(range(4))])
def test_sampling_loses_nothing_of_the_only_generator(make):
    only = make()
    ds = Dataset.from_generator(lambda: only, output_signature=INT)
    assert values(slow_map(slow_map(ds, np.negative, "NumPy"), np.negative, "NumPy")) == [
        0,
        1,
        2,
        3,
    ]


def test_sampling_loses_nothing_of_a_shared_source_and_repeats_no_call():
    shared, seen = iter(range(100)), []

    def drain():
        yield from shared

    def note(x):
        seen.append(int(x))
        return x

    ds = slow_map(Dataset.from_generator(drain, output_signature=INT).shuffle(30), note, "int")
    ds = slow_map(ds.batch(4), np.negative, "NumPy").unbatch()
    assert sorted(np.negative(values(ds))) == sorted(seen) == list(range(100))


def test_a_flat_map_that_falls_back_resumes_its_shuffles():
    with pytest.warns(SlowPathWarning):
        ds = Dataset.range(3).flat_map(lambda x: Dataset.range(int(x) + 20).shuffle(20))
    it, resumed = iter(ds), iter(ds)
    for _ in range(25):
        next(it)
    resumed.load_state_dict(it.state_dict())
    assert values(resumed) == values(it)


def test_sampling_uses_up_no_epoch():
    shuffled = Dataset.range(20).shuffle(20)
    assert values(slow_map(shuffled, np.positive, "NumPy")) == values(shuffled.iterator(epoch=0))


def test_python_results_may_differ_in_size_but_not_in_dtype():
    assert values(slow_map(Dataset.range(3), lambda x: np.arange(x), "")) == [[], [0], [0, 1]]
    with pytest.raises(TypeError, match=r"map#1.*0\.5"):
        values(slow_map(Dataset.range(3), lambda x: 0.5 if int(x) else 0, "makes an int"))


def test_filter_and_flat_map_fall_back_too():
    with pytest.warns(SlowPathWarning, match="filter"):
        odd = Dataset.range(6).filter(lambda x: int(x) in {1, 3})
    with pytest.warns(SlowPathWarning, match="flat_map") as caught:
        ds = odd.flat_map(lambda x: Dataset.range(x).map(lambda y: np.add(y, x)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (values(ds), len(caught)) == ([1, 3, 4, 5], 1)


def test_each_call_gets_its_own_containers_and_arrays():
    def spoil(row):
        row["x"].numpy()[:] += 1
        row["seen"] = len(row)
        return row

    ds = slow_map(Dataset.from_tensors({"x": [1, 2]}).repeat(3), spoil, "numpy")
    assert [(list(row["x"]), row["seen"]) for row in ds.as_numpy_iterator()] == [([2, 3], 1)] * 3


def noting(calls):
    def note(x):
        calls.append((int(x), threading.get_ident()))
        return x

    return lambda x: tf.ensure_shape(tf.numpy_function(note, [x], tf.int64), [])


def test_python_with_state_runs_in_order_on_one_thread_and_only_on_demand():
    calls = []
    it = iter(Dataset.range(100).map(noting(calls)).map(lambda x: x + 1).batch(3))
    next(it), next(it)
    time.sleep(0.05)
    assert [x for x, _ in calls] == list(range(6))
    list(it)
    assert [x for x, _ in calls] == list(range(100))
    assert len({thread for _, thread in calls}) == 1


def test_prefetch_lets_python_run_that_far_ahead():
    calls = []
    it = iter(Dataset.range(100).map(noting(calls)).prefetch(4))
    next(it)
    deadline = time.monotonic() + 30
    while len(calls) < 4 and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(0.05)
    assert 4 <= len(calls) <= 5


@pytest.mark.parametrize("batch_size", [1, 60])
@pytest.mark.parametrize("limit", [1, 6])
def test_num_parallel_calls_is_reached_and_not_passed(limit, batch_size):
    lock, running, most = threading.Lock(), 0, 0

    def nap(x):
        nonlocal running, most
        with lock:
            running += 1
            most = max(most, running)
        time.sleep(0.01)
        with lock:
            running -= 1
        return x

    ds = Dataset.range(60).map(lambda x: tf.numpy_function(nap, [x], tf.int64), limit)
    assert values(ds.batch(batch_size).unbatch()) == list(range(60))
    assert most == limit


def test_interleave_runs_generators_in_parallel():
    together = threading.Barrier(4, timeout=30)

    def meet(start):
        for i in range(3):
            together.wait()
            yield start + i

    def inner(start):
        return Dataset.from_generator(meet, args=(start,), output_signature=INT)

    ds = Dataset.range(0, 40, 10).interleave(inner, 4, num_parallel_calls=4)
    assert values(ds) == [start + i for i in range(3) for start in range(0, 40, 10)]


def test_a_generator_does_not_hold_back_a_parallel_map_beside_it():
    running, overlapped = [], threading.Event()

    def nap(x):
        running.append(x)
        time.sleep(0.005)
        if len(running) > 1:
            overlapped.set()
        running.remove(x)
        return x

    parallel = Dataset.range(50).map(lambda x: tf.numpy_function(nap, [x], tf.int64), 4)
    numbers = Dataset.from_generator(lambda: range(50), output_signature=INT)
    assert values(Dataset.zip(numbers, parallel)) == [[i, i] for i in range(50)]
    assert overlapped.is_set()


def test_parallel_calls_warn_once_of_python_draws():
    ds = slow_map(
        Dataset.range(50), lambda x: int(x) + random.random(), "int", num_parallel_calls=2
    )
    with pytest.warns(UserWarning, match="depend on timing") as caught:
        values(ds), values(ds)
    assert len(caught) == 1


def test_a_pipeline_inside_a_pipeline_with_one_thread(scripts):
    code = """
        doubled = lambda n: Dataset.range(n).map(lambda x: x * 2).filter(lambda x: x > 0)
        inner = lambda n: sum(int(x) for x in doubled(n))
        ds = Dataset.range(5).map(lambda n: tf.py_function(inner, [n], tf.int64), 2)
        print([int(x) for x in ds])
    """
    assert scripts.quiet(code, FEEDLINE_THREADS="1") == "[0, 0, 2, 6, 12]\n"


def test_a_generator_that_is_cached_in_part_starts_again():
    starts = []

    def numbers():
        starts.append(None)
        yield from range(10 * len(starts), 10 * len(starts) + 3)

    ds = Dataset.from_generator(numbers, output_signature=INT).cache()
    assert int(next(iter(ds))) == 10
    live = iter(ds)
    assert int(next(live)) == 20
    assert (values(ds), values(live), values(ds)) == ([20, 21, 22], [21, 22], [20, 21, 22])


def test_require_native_refuses_python():
    options = tf.data.Options()
    options.require_native = True
    native = Dataset.range(2).map(lambda x: x + 1).with_options(options)
    assert values(native) == [1, 2]
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"map#2.*Python function note"):
        iter(native.map(noting([])))
