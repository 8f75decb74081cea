"""The whole path: text files, tokens, a weighted mix, and packed rows or padded buckets."""

import base64
import json
import re

import numpy as np
import pytest

tokenizers = pytest.importorskip("tokenizers")

WORDS = ["[PAD]", "[UNK]", "größe", "日本", *(f"w{i}" for i in range(200))]
STEPS = 240

PIPELINES = """
    import hashlib
    os.chdir(sys.path[0])
    tokenize = tf.text.tokenize("tokenizer.json")

    def sources():
        shards = Dataset.list_files("web-*.txt").repeat()
        web = shards.interleave(tf.data.TextLineDataset, cycle_length=2).shuffle(50)
        return [web, tf.data.TextLineDataset("books.txt")]

    def mix(datasets):
        return Dataset.sample_from_datasets(datasets, [0.7, 0.3])

    def tokens_then_mix():
        return mix([source.apply(tokenize).ignore_errors() for source in sources()])

    def mix_then_tokens():
        return mix(sources()).apply(tokenize).ignore_errors()

    def buckets(dataset, length):
        return dataset.bucket_by_sequence_length(length, [20, 60, 120], [16, 12, 8, 3])

    def packed():
        return tokens_then_mix().pack(128, split="long").shuffle(8).batch(4).prefetch(2)

    def bucketed():
        return buckets(mix_then_tokens().filter(lambda ids: tf.size(ids) > 0), tf.size)

    def all_stages():
        rows = tokens_then_mix().pack(150, split="long", open_rows=1)
        rows = rows.map(lambda ids, segments, _: tf.boolean_mask(ids, segments > 0))
        return buckets(rows, tf.size).unbatch().padded_batch(5).repeat()

    def digest(batch):
        parts = [(x.shape, x.tolist()) for x in tf.nest.flatten(batch)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
"""


@pytest.fixture(autouse=True)
def _corpus(tmp_path):
    """Some lines are empty, longer than a row or not UTF-8, and the books end on the way."""
    vocabulary = {word: i for i, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    random = np.random.default_rng(0)
    for name in ("web-0", "web-1", "web-2", "books"):
        sizes = random.exponential(50, 400).astype(int)
        lines = [" ".join(random.choice(WORDS[2:], size)).encode() for size in sizes]
        lines[::97] = [b"\xff"] * len(lines[::97])
        (tmp_path / f"{name}.txt").write_bytes(b"\n".join(lines))


@pytest.mark.parametrize("pipeline", ["packed", "bucketed", "all_stages"])
def test_it_resumes_in_a_new_process_from_a_small_state(scripts, pipeline):
    # No seed is set, so the state must carry the seeds. It pauses, until a snapshot is taken.
    saved = scripts.quiet(
        PIPELINES
        + f"""
    it = {pipeline}().as_numpy_iterator()
    states, digests = {{}}, []
    for step in range(20 * {STEPS}):
        if step % 7 == 0:
            states[step] = it.state_dict()
            if step >= {STEPS} and len(str(states[step])) > len(str(states[0])) + 2000:
                break
        time.sleep(0.11 if step % 40 == 0 else 0)
        digests.append(digest(next(it)))
    digests += [digest(next(it)) for _ in range(20)]
    print(json.dumps([states, digests]))
    """,
        FEEDLINE_THREADS="2",
    )
    states, digests = json.loads(saved)
    # Each resumed run is saved and resumed again on its way.
    resumed = scripts.quiet(
        PIPELINES
        + f"""
    def run(state, steps):
        with {pipeline}().as_numpy_iterator() as it:
            it.load_state_dict(state)
            return [digest(next(it)) for _ in range(steps)], it.state_dict()

    results = {{}}
    for step, state in json.load(sys.stdin).items():
        first, state = run(state, 2)
        results[step] = first + run(state, 18)[0]
    print(json.dumps(results))
    """,
        stdin=json.dumps(states),
        FEEDLINE_THREADS="3",
    )
    assert json.loads(resumed) == {step: digests[int(step) :][:20] for step in states}
    # A state names the lines that were read ahead, and holds neither their text nor their tokens.
    stored = [base64.b64decode(text) for state in states.values() for text in state.values()]
    assert max(map(len, stored)) > len(stored[0]) + 1000
    assert not any(re.search(rb"w\d+ w\d+|(.\0\0\0){8}", each) for each in stored)


def test_tokens_of_shuffled_text_can_be_split(scripts):
    scripts.quiet(
        PIPELINES
        + """
    ds = Dataset.from_tensor_slices([f"w{i}" for i in range(50)]).shuffle(50).apply(tokenize)
    train, test = ([int(ids[0]) for ids in part] for part in ds.split([0.8, 0.2]))
    assert len(test) == 10 and sorted(train + test) == list(range(4, 54))
    """
    )
