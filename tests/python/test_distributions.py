"""The random ops follow their distributions, and the rules for seeds. Every seed is fixed."""

import math

import numpy as np
import pytest

import feedline as tf

COUNT = 20_000
SEED = [3, 4]


@pytest.fixture(autouse=True)
def _seeded():
    tf.random.set_seed(1)
    yield
    tf.random.set_seed(None)


def assert_follows(draws, cdf):
    """Kolmogorov's test, at a level of 0.001."""
    values = np.sort(np.asarray(draws, float).ravel())
    distance = np.abs(cdf(values) - (np.arange(len(values)) + 0.5) / len(values)).max()
    assert distance < 1.95 / math.sqrt(len(values))


def assert_frequencies(draws, probabilities):
    draws, probabilities = np.asarray(draws).ravel(), np.asarray(probabilities)
    counts = np.bincount(draws, minlength=len(probabilities))
    deviation = np.sqrt(len(draws) * probabilities * (1 - probabilities))
    assert (np.abs(counts - len(draws) * probabilities) <= 4.5 * deviation).all()


def normal_cdf(x):
    return (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def gamma_cdf(alpha, x):
    term = np.exp(alpha * np.log(x) - x - math.lgamma(alpha + 1))
    total = term.copy()
    for n in range(1, 150):
        term *= x / (alpha + n)
        total += term
    return total


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64])
@pytest.mark.parametrize("alpha", [0.2, 1, 2.5, 30])
def test_gamma(alpha, dtype):
    assert_follows(tf.random.gamma([COUNT], alpha, 4, dtype), lambda x: gamma_cdf(alpha, 4 * x))
    draws = tf.random.stateless_gamma([COUNT], SEED, alpha, dtype=dtype)
    assert_follows(draws, lambda x: gamma_cdf(alpha, x))


@pytest.mark.parametrize("alpha", [0.2, 0.001])
def test_mixups_weights_have_a_beta_distribution(alpha):
    def weight(_):
        a, b = tf.random.gamma([], alpha), tf.random.gamma([], alpha)
        return a / (a + b)

    (weights,) = tf.data.Dataset.range(COUNT).map(weight).batch(COUNT).as_numpy_iterator()
    assert weights.mean() == pytest.approx(0.5, abs=0.015)
    if alpha == 0.2:  # For less, most draws are too small for float32.
        assert weights.var() == pytest.approx(1 / (4 * (2 * alpha + 1)), abs=0.003)


def test_gammas_parameters_add_axes():
    draws = tf.random.gamma([COUNT], [[1.0], [6.0]], [1.0, 2.0, 3.0]).numpy()
    np.testing.assert_allclose(draws.mean(0), [[1, 1 / 2, 1 / 3], [6, 3, 2]], rtol=0.03)
    assert tf.random.gamma([99], 0.01, dtype=tf.float16).numpy().min() > 0


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64])
def test_normal_and_uniform(dtype):
    assert_follows(tf.random.stateless_uniform([COUNT], SEED, 2, 4, dtype), lambda x: x / 2 - 1)
    assert_follows((tf.random.stateless_normal([COUNT], SEED, 1, 3, dtype) - 1) / 3, normal_cdf)
    tail = normal_cdf(np.array(-2.0))
    for draws in (
        tf.random.truncated_normal([COUNT], 1, 3, dtype),
        tf.random.stateless_truncated_normal([COUNT], SEED, 1, 3, dtype),
    ):
        assert np.abs(draws - 1).max() <= 6
        assert_follows((draws - 1) / 3, lambda x: (normal_cdf(x) - tail) / (1 - 2 * tail))


def test_integers():
    assert_frequencies(tf.random.stateless_uniform([COUNT], SEED, 0, 5, tf.int64), [0.2] * 5)
    for dtype in (tf.int32, tf.uint32, tf.int64, tf.uint64):
        draws = tf.random.stateless_uniform([COUNT], SEED, None, None, dtype)
        assert draws.dtype == dtype
        assert_follows(draws, lambda x, d=dtype: (x - d.min) / (float(d.max) - d.min))


def test_categorical():
    logits = [[900, -np.inf, 900 + math.log(3), -np.inf], [-np.inf, 0, 0, 0]]
    for draws in (
        tf.random.categorical(logits, COUNT),
        tf.random.stateless_categorical(logits, COUNT, SEED, tf.int32),
    ):
        assert_frequencies(draws[0], [0.25, 0, 0.75, 0])
        assert_frequencies(draws[1], [0, 1 / 3, 1 / 3, 1 / 3])


def test_binomial():
    for trials, p in [(0, 0.5), (5, 0.3), (40, 0), (40, 1), (17, 0.5), (200, 0.02)]:
        draws = tf.random.stateless_binomial([COUNT], SEED, trials, p).numpy()
        masses = [math.comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(trials + 1)]
        assert_frequencies(np.minimum(draws, 12), [*masses[:12], min(1, sum(masses[12:]))])
    many = tf.random.stateless_binomial([2000], SEED, 1e12, 0.1, tf.int64).numpy()
    assert_follows((many - 1e11) / 3e5, normal_cdf)


def test_poisson():
    for mean in [0, 0.3, 7, 17, 45.5]:
        draws = tf.random.stateless_poisson([COUNT], SEED, mean).numpy()
        masses = [math.exp(-mean) * mean**k / math.factorial(k) for k in range(120)]
        # The tails are pooled, since the bound on a frequency needs some tens of draws.
        low, high = max(0, int(mean - 2.5 * mean**0.5)), int(mean + 2.5 * mean**0.5) + 1
        pooled = [sum(masses[: low + 1]), *masses[low + 1 : high], sum(masses[high:])]
        assert_frequencies(np.clip(draws, low, high) - low, pooled)
    many = tf.random.poisson([2000], [1e12, 1e4], tf.float64, seed=1).numpy()
    assert_follows((many[:, 0] - 1e12) / 1e6, normal_cdf)
    assert abs(many[:, 1].mean() - 1e4) < 10


@pytest.mark.parametrize(
    ("low", "high"),
    [(-1, 0.5), (-0.5, 3), (-np.inf, np.inf), (0, 0.9), (1, 2), (6, np.inf), (-20.01, -20)],
)
def test_a_normal_between_bounds(low, high):
    draws = tf.random.stateless_parameterized_truncated_normal(
        [COUNT], SEED, np.float64(5), 2, 5 + 2 * low, 5 + 2 * high
    ).numpy()
    assert 5 + 2 * low <= draws.min() and draws.max() <= 5 + 2 * high
    side = 1 if high > 0 else -1  # The tail that erfc gives precisely.

    def tail(x):
        return math.erfc(side * x / math.sqrt(2))

    assert_follows(
        (draws - 5) / 2, np.vectorize(lambda x: (tail(low) - tail(x)) / (tail(low) - tail(high)))
    )


def test_bounds_far_out_in_a_tail_give_the_nearer():
    far = np.float64([1e200, 2e200])
    draws = tf.random.stateless_parameterized_truncated_normal([9], SEED, 0, 1, *far)
    assert draws.numpy().tolist() == [1e200] * 9


@pytest.mark.parametrize("side", [1, -1])
def test_a_far_tail_is_exponential_from_its_bound(side):
    bounds = sorted([0, side * np.inf])
    draws = tf.random.stateless_parameterized_truncated_normal(
        [COUNT], SEED, np.float64(-side * 1e9), 1, *bounds
    ).numpy()
    assert_follows(side * draws * 1e9, lambda x: 1 - np.exp(-x))


def test_near_bounds_far_from_the_mean_still_have_room():
    draws = tf.random.stateless_parameterized_truncated_normal([COUNT], SEED, 1e8, 1.0, 0.0, 1e-12)
    assert_follows(draws.numpy() * 1e12, lambda x: x)


def test_a_bounded_normal_takes_one_dtype():
    with pytest.raises(TypeError, match="float16, but an argument is float32"):
        bounded_normal(means=tf.constant(0, tf.float16), minvals=tf.constant(1.0001))


def test_every_order_of_a_shuffle_is_as_likely():
    dataset = tf.data.Dataset.range(COUNT).map(lambda _: tf.random.shuffle(tf.range(4)))
    (orders,) = dataset.batch(COUNT).as_numpy_iterator()
    assert (np.sort(orders) == range(4)).all()
    assert_frequencies(np.unique(orders, axis=0, return_inverse=True)[1], [1 / 24] * 24)
    assert tf.random.shuffle(3).numpy() == 3
    assert tf.random.shuffle(tf.zeros([0, 2])).shape == [0, 2]
    assert sorted(tf.random.shuffle(tf.range(200)).numpy()) == list(range(200))


def test_shuffles_with_one_seed_agree():
    def both(_):
        rows = tf.random.shuffle([[i, -i] for i in range(9)], seed=7)
        return rows, tf.random.shuffle([str(i) for i in range(9)], seed=7)

    elements = list(tf.data.Dataset.range(3).map(both).as_numpy_iterator())
    assert len({rows.tobytes() for rows, _ in elements}) == 3
    for rows, names in elements:
        assert rows.tolist() == [[int(name), -int(name)] for name in names]


def bounded_normal(**parameters):
    return tf.random.stateless_parameterized_truncated_normal([1], SEED, **parameters)


STATELESS = [
    lambda seed: tf.random.stateless_uniform([9], seed),
    lambda seed: tf.random.stateless_normal([9], seed),
    lambda seed: tf.random.stateless_truncated_normal([9], seed),
    lambda seed: tf.random.stateless_gamma([9], seed, 0.2),
    lambda seed: tf.random.stateless_binomial([9], seed, 50, 0.5),
    lambda seed: tf.random.stateless_poisson([9], seed, 50.0),
    lambda seed: tf.random.stateless_parameterized_truncated_normal([9], seed),
    lambda seed: tf.random.stateless_categorical([[0.0] * 9], 9, seed),
    lambda seed: tf.random.experimental.stateless_shuffle(tf.range(9), seed),
    lambda seed: tf.random.split(seed, 3),
    lambda seed: tf.random.fold_in(seed, 5),
]


@pytest.mark.parametrize("draw", STATELESS)
def test_a_stateless_draw_depends_on_its_seed_alone(draw):
    seeds = [[1, 2], [2, 1], [1, 3], [1, 2]]
    dataset = tf.data.Dataset.from_tensor_slices(seeds).map(draw)
    assert dataset.element_spec == tf.TensorSpec.from_tensor(draw(SEED))
    traced = [each.tobytes() for each in dataset]
    tf.random.set_seed(2)
    assert traced == [draw(seed).tobytes() for seed in seeds]
    assert len(set(traced)) == 3


def test_derived_seeds_give_independent_draws():
    def first_draws(index):
        seeds = tf.random.split(tf.random.fold_in(SEED, index))
        return [tf.random.stateless_uniform([], seed) for seed in seeds]

    dataset = tf.data.Dataset.range(COUNT).map(lambda i: tuple(first_draws(i)))
    ((a, b),) = dataset.batch(COUNT).as_numpy_iterator()
    for draws in (a, b, (a - b) % 1, np.diff(a) % 1):
        assert_follows(draws, lambda x: x)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: tf.random.gamma([1], 0.0), "alpha must be positive and finite, got 0"),
        (lambda: tf.random.gamma([1], 1.0, np.nan), "beta must be positive and finite, got nan"),
        (lambda: tf.random.gamma([1], 1, dtype=tf.int32), "cannot give int32"),
        (lambda: tf.random.stateless_gamma([1], SEED, [1.0, 2.0]), "do not broadcast"),
        (lambda: tf.random.stateless_binomial([1], SEED, 2.5, 0.5), "whole numbers"),
        (lambda: tf.random.stateless_binomial([1], SEED, 2, 1.5), "probs must be in"),
        (lambda: tf.random.poisson([1], -1.0), "lam must be from 0"),
        (lambda: tf.random.stateless_poisson([1], SEED, 1e12), "does not fit in int32"),
        (lambda: tf.random.stateless_binomial([1], SEED, 1e12, 0.5), "does not fit in int32"),
        (lambda: bounded_normal(minvals=2.0), "between 2.* and 2"),
        (lambda: bounded_normal(stddevs=0.0), "deviation of 0"),
        (lambda: bounded_normal(means=np.nan), "mean of nan"),
        (lambda: tf.random.categorical([0.0], 1), "batch, classes"),
        (lambda: tf.random.categorical([[np.nan]], 1), "cannot be nan"),
        (lambda: tf.random.categorical([[-np.inf]], 1), "needs a finite one"),
        (lambda: tf.random.categorical([[]], 1), "needs a finite one"),
        (lambda: tf.random.stateless_uniform([1], 3), r"seed must have shape \(2,\)"),
        (lambda: tf.random.stateless_uniform([1], SEED, None), "must be integers"),
        (lambda: tf.random.stateless_normal([1], SEED, alg="threefry"), "alg='threefry'"),
    ],
)
def test_bad_arguments(draw, message):
    with pytest.raises(tf.errors.OpError, match=message):
        draw()
