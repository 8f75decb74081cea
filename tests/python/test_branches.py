"""Python's own branches on traced tensors."""

import itertools
import random

import numpy as np
import pytest

import feedline as tf
from feedline.errors import SlowPathWarning

Dataset = tf.data.Dataset
pytestmark = pytest.mark.filterwarnings("error")


def values(dataset):
    return [tf.nest.map_structure(np.ndarray.tolist, x) for x in map(arrays, dataset)]


def arrays(element):
    return tf.nest.map_structure(np.asarray, element)


def coin(chance=0.5):
    return tf.random.uniform([]) < chance


def chain(x):
    if x < -2:
        return x * 10
    if x < 0:
        x = -x
    elif x == 3:
        return x * 0
    return x + 100


def in_helpers(x):
    return chain(x) + chain(x - 2) if not x % 2 else chain(-x)


def asks_twice(x):
    odd = x % 2 == 1
    if odd:
        only_here = x * 3
    x = x + 1
    return only_here + x if odd else x


def python_state(x):
    scale = 1
    for bit in (1, 2, 4):
        if x // bit % 2:
            scale += bit
    return x * scale


def catches(x):
    try:
        assert x > 0
        return 12 // x
    except AssertionError:
        return x - 1


def swallows_everything(x):
    try:
        return x * 2 if x > 0 else x * 3
    except BaseException:
        return x * 0


def with_break(x):
    for step in range(4):
        if x > 3:
            break
        x += step
    return x


def swaps(x):
    y = x * x
    if x > 0:
        x, y = y, x
    if y > 2:
        x, y = y + 1, x
    return {"x": x - y, "both": (x, y)}


def in_cond(x):
    if x == 4:
        x = -x
    return tf.cond(x > 0, lambda: chain(x), lambda: x if x % 2 else chain(x) * 2)


@pytest.mark.parametrize(
    "function",
    [
        chain,
        in_helpers,
        asks_twice,
        python_state,
        catches,
        swallows_everything,
        with_break,
        swaps,
        in_cond,
        lambda x: (x > 0 and x < 3) or not x > -2,
        lambda x: x or x + 7,
        lambda x: max(x, 1, -x),
        lambda x: x in (1, 4),
        lambda x: 0.5 if x else 0,
        lambda x: "yes" if tf.where(x > 0, "a", "") else "no",
        lambda x: tf.range(x) if x > 0 else tf.zeros([2, 1], tf.int64),
        lambda x: tf.reduce_sum(tf.fill([2, 3], x), axis=0 if x > 0 else 1),
        lambda x: tf.numpy_function(np.square, [x], tf.int64) + (1 if x > 1 else x),
        lambda x: tf.map_fn(lambda y: y + x if y > x else -y, tf.range(3, dtype=tf.int64)),
    ],
)
def test_it_gives_what_python_gives(function):
    expected = values(
        tf.nest.map_structure(tf.convert_to_tensor, function(x)) for x in Dataset.range(-4, 6)
    )
    assert values(Dataset.range(-4, 6).map(function)) == expected


def random_program(rng, depth):
    """Few kinds of statement, so that the arms often end alike."""

    def statement():
        target, a, b = (rng.choice("xyz") for _ in range(3))
        if depth and rng.random() < 0.45:
            arms = ["".join(f"  {line}\n" for line in random_program(rng, depth - 1)) for _ in "ab"]
            return f"if {a} % 3 == {rng.randrange(3)}:\n{arms[0]}else:\n{arms[1]}".splitlines()
        choices = [f"{target} = {a} + {b}", f"{target} = {a} - n", f"{target} = {a}", "n += 1"]
        return [rng.choice(choices * 4 + (["return y, x, z"] if depth < 2 else []))]

    return [line for _ in range(rng.randint(1, 2 + depth // 2)) for line in statement()]


def test_random_programs():
    rng = random.Random(0)
    for _ in range(150):
        lines = ["y, z, n = x * 5, x // 2, 1", *random_program(rng, 2), "return x, y + n, z"]
        source = "def f(x):\n" + "".join(f"  {line}\n" for line in lines)
        exec(source, scope := {})
        assert values(Dataset.range(18).map(scope["f"])) == [*map(scope["f"], range(18))], source


AUGMENTATIONS = [
    tf.image.flip_left_right,
    lambda image: tf.image.random_brightness(image, 0.2),
    tf.image.flip_up_down,
    lambda image: image + tf.random.normal(tf.shape(image)),
    lambda image: tf.image.resize(tf.image.random_crop(image, [5, 5, 3]), [8, 8]),
    lambda image: 1 - image,
    lambda image: tf.cond(coin(), lambda: image * tf.random.uniform([]), lambda: image),
    tf.image.rot90,
]


def test_eight_flips_are_the_graph_that_eight_conds_are():
    def with_if(image):
        for change in AUGMENTATIONS:
            if coin():
                image = change(image)
        return image * 2

    def with_cond(image):
        for change in AUGMENTATIONS:
            image = tf.cond(coin(), lambda c=change, x=image: c(x), lambda x=image: x)
        return image * 2

    tf.random.set_seed(1)
    images = Dataset.from_tensors(np.random.default_rng(0).random((8, 8, 3), np.float32)).repeat(50)
    ours, by_hand = images.map(with_if), images.map(with_cond)
    assert ours.explain().partition("native")[2] == by_hand.explain().partition("native")[2]
    assert values(ours) == values(by_hand)


def test_draws_keep_their_identity():
    def draw(_):
        first = tf.random.uniform([])
        named = tf.random.uniform([], seed=3)
        inside = tf.random.uniform([]) if first < 0.5 else 1 + first
        return first, inside, tf.random.uniform([]), named - tf.random.uniform([], seed=3)

    tf.random.set_seed(0)
    first, inside, after, difference = arrays(next(iter(Dataset.range(4000).map(draw).batch(4000))))
    low = first < 0.5
    assert (inside[~low] == 1 + first[~low]).all()
    assert (inside[low] < 1).all()
    assert not difference.any()
    assert np.abs(np.corrcoef([first[low], inside[low], after[low]]) - np.eye(3)).max() < 0.1
    assert abs(after[low].mean() - after[~low].mean()) < 0.05


def test_a_shared_tail_keeps_its_static_shapes():
    def resize(x):
        wide = tf.fill([2, 6], x) if x % 2 else tf.fill([4, 6], x)
        return tf.reshape(wide, [*wide.shape, 1]), tf.zeros(tf.shape(wide))

    ds = Dataset.range(2).map(resize)
    assert [spec.shape.as_list() for spec in ds.element_spec] == [[None, 6, 1], [None, 6]]
    assert [a.shape.as_list() for a, _ in ds] == [[4, 6, 1], [2, 6, 1]]


def test_each_path_gets_fresh_containers():
    def change(example):
        example["y"] = example.pop("x") * 2
        if example["y"] > 2:
            example["y"] += 100
        return example

    ds = Dataset.range(3).map(lambda x: {"x": x}).map(change)
    assert values(ds) == [{"y": 0}, {"y": 2}, {"y": 104}]


class BadNumberError(KeyError):
    def __init__(self, *, code):
        super().__init__(f"code {code}")
        self.code = code


def test_only_elements_that_take_a_path_get_its_exception():
    def check(x):
        assert x != 1
        if x == 3:
            raise BadNumberError(code=7)
        return tf.reshape(x, [x]) if x == 4 else x

    it = Dataset.range(6).map(check).as_numpy_iterator()
    assert next(it) == 0
    with pytest.raises(AssertionError):
        next(it)
    assert next(it) == 2
    with pytest.raises(BadNumberError, match="code 7") as caught:
        next(it)
    assert caught.value.code == 7
    assert all(part in caught.value.__notes__[0] for part in ("map#1(check)", "value 3"))
    assert str(caught.traceback[-1].statement).strip() == "raise BadNumberError(code=7)"
    with pytest.raises(tf.errors.InvalidArgumentError, match="reshape"):
        next(it)
    assert list(it) == [5]
    assert values(Dataset.range(6).map(check).map(lambda x: 9).ignore_errors()) == [9] * 3


def test_a_bug_on_every_path_raises_at_once():
    def broken(x):
        if x < 0:
            raise KeyError("negative")
        return tf.reshape(x, [5])

    with pytest.raises(tf.errors.InvalidArgumentError, match=r"map\(broken\).*reshape"):
        Dataset.range(3).map(broken)
    with pytest.raises(ValueError, match="ambiguous"):
        Dataset.range(4).batch(2, drop_remainder=True).map(lambda x: x if x > 0 else -x)
    with pytest.raises(ValueError, match="one value"):
        values(Dataset.range(4).batch(2).map(lambda x: x if x > 0 else -x))


@pytest.mark.parametrize(
    ("bug", "error"),
    [
        (lambda x: tf.reshape(x, [5]), ValueError),
        (lambda x: x + tf.constant(1.5), TypeError),
        (lambda x: tf.math.no_such_op(x), AttributeError),
        (lambda x: {}["missing"], KeyError),
    ],
)
def test_a_bug_on_one_path_raises_at_once(bug, error):
    with pytest.raises(error):
        Dataset.range(3).map(lambda x: bug(x) if x > 100 else x)


def test_the_text_of_an_exception_is_no_part_of_a_state():
    def make(message):
        def check(x):
            assert x < 100, message
            return x

        return Dataset.range(3).map(check).as_numpy_iterator()

    it, resumed = make("one"), make("another")
    next(it)
    resumed.load_state_dict(it.state_dict())
    assert list(resumed) == [1, 2]


def test_tests_for_one_value_exclude_each_other():
    def choose(x):
        for kind in (x % 14, x // 14):
            for i in range(14):
                if kind == i:
                    x = x * 3 + i
        return x

    assert values(Dataset.range(210).map(choose)) == [choose(x) for x in range(210)]


def falling_back(function, reason):
    with pytest.warns(SlowPathWarning, match=reason) as caught:
        ds = Dataset.range(4).map(function)
    assert len(caught) == 1
    assert __file__ in str(caught[0].message)
    return ds


@pytest.mark.parametrize("states", [itertools.count, lambda: itertools.cycle([1, 2])])
def test_a_function_that_keeps_state_runs_as_python(states):
    before, after = states(), states()
    falling_back(lambda x: x if x + next(before) > 2 else -x, "keep state")
    falling_back(lambda x: x if x > 2 else x + next(after), "keep state")
    falling_back(lambda x: x if x > 2 else x + random.randrange(10**9), "random generator")


def test_a_path_that_cannot_happen_runs_as_python():
    def agreeing(x):
        if x > 1:
            bonus = 10
        return x + bonus if x >= 2 else x

    assert values(falling_back(agreeing, "bonus")) == [0, 1, 12, 13]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, inner: tf.cond(x >= 0, inner, lambda: x),
        lambda x, inner: tf.map_fn(inner, x[None]),
    ],
)
def test_a_branch_that_writes_to_the_function_around_it_runs_as_python(call):
    def flag(x):
        found = {"large": 0}

        def inner(*_):
            if x > 1:
                found["large"] = 1
            return x

        call(x, inner)
        return found["large"]

    assert values(falling_back(flag, "function around it")) == [0, 0, 1, 1]


def test_a_while_or_too_many_paths_run_as_python():
    calls = []

    def halve(x):
        calls.append(x)
        while x > 1:
            x //= 2
        return x

    assert values(falling_back(halve, "while_loop")) == [0, 1, 1, 1]
    assert len(calls) < 10
    count_above = lambda x: sum(1 if x > n else 0 for n in range(30))  # noqa: E731
    assert values(falling_back(count_above, "1024 paths")) == [0, 1, 2, 3]


def test_results_that_cannot_be_joined_run_as_python():
    assert values(falling_back(lambda x: x if x < 9 else (x, x), "structures")) == [0, 1, 2, 3]
    assert values(falling_back(lambda x: x if x < 9 else x / 2, "float64 and int64")) == [
        0,
        1,
        2,
        3,
    ]
    assert values(falling_back(lambda x: int(x) if x > 1 else 0, "makes an int")) == [0, 0, 2, 3]


def test_in_other_stages():
    numbers = Dataset.range(8)
    assert values(numbers.filter(lambda x: (x > 1 and not x % 3) or x == 1)) == [1, 3, 6]
    assert values(numbers.take_while(lambda x: x < 2 or x % 2 == 0)) == [0, 1, 2]
    resets = numbers.scan(np.int64(0), lambda sum, x: (0 if sum > 4 else sum + x, sum))
    assert values(resets) == [0, 0, 1, 3, 6, 0, 5, 0]


def test_in_functions_that_return_datasets():
    def inner(x):
        if x == 0:
            return Dataset.range(100, 102)
        assert x < 5
        if x % 2:
            return Dataset.from_tensor_slices(tf.range(x) * 10).map(lambda y: y if y else x)
        return Dataset.from_tensors(-x).repeat(x // 2)

    expected = [100, 101, 1, -2, 3, 10, 20, -4, -4]
    assert values(Dataset.range(5).flat_map(inner)) == expected
    assert sorted(values(Dataset.range(5).interleave(inner, 3))) == sorted(expected)
    assert values(Dataset.range(7).flat_map(inner).ignore_errors()) == expected

    def drawn(_):
        draw = tf.random.uniform([])
        return Dataset.from_tensors(draw).repeat(2) if draw < 0.5 else Dataset.from_tensors(-draw)

    assert all(0 <= x < 0.5 or x <= -0.5 for x in values(Dataset.range(100).flat_map(drawn)))


def test_a_sparse_result_and_a_state():
    def make():
        def pick(x):
            assert x >= 0
            one = tf.SparseTensor([[0]], [x], [2])
            return one if coin() else tf.SparseTensor([[0], [2]], [x, x], [3])

        return Dataset.range(20).map(pick).map(tf.sparse.to_dense)

    it, resumed = iter(make()), iter(make())
    next(it)
    resumed.load_state_dict(it.state_dict())
    rest = values(it)
    assert values(resumed) == rest
    assert {len(row) for row in rest} == {2, 3}
