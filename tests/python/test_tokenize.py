"""text.tokenize, and the whole path from text files to batches."""

import sys
import types

import numpy as np
import pytest

import feedline as tf
from feedline._tokenizer import Encoder

tokenizers = pytest.importorskip("tokenizers")

Dataset = tf.data.Dataset
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "é", *(f"w{i}" for i in range(50))]


def make_tokenizer(words=WORDS):
    vocabulary = {word: i for i, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def make_texts(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS[4:], size)) for size in random.integers(12, size=count)]


def listed(dataset):
    return [tf.nest.map_structure(lambda x: np.asarray(x).tolist(), x) for x in dataset]


def tokens_of(element, *arguments, tokenizer=None, **keywords):
    stage = tf.text.tokenize(tokenizer or make_tokenizer(), *arguments, **keywords)
    return listed(Dataset.from_tensors(element).apply(stage))[0]


def test_each_text_gets_what_it_would_get_alone():
    tokenizer, texts = make_tokenizer(), make_texts(2000)
    tokenizer.enable_truncation(9)
    tokenizer.enable_padding()
    dataset = Dataset.from_tensor_slices(texts).apply(tf.text.tokenize(tokenizer))
    expected = [tokenizer.encode(text).ids for text in texts]
    assert tokenizer.padding is not None
    tokenizer.enable_truncation(3)
    assert (dataset.element_spec, len(dataset)) == (tf.TensorSpec([None], tf.int32), 2000)
    assert listed(dataset) == expected


def test_it_encodes_many_texts_in_a_call(monkeypatch):
    sizes, call = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, x: sizes.append(len(x)) or call(self, x))
    list(Dataset.from_tensor_slices(make_texts(2000)).apply(tf.text.tokenize(make_tokenizer())))
    assert sum(sizes) == 2000
    assert len(sizes) < 20


def test_fields_and_outputs():
    ids = [2, 5, 6, 3]
    assert tokens_of("w0 w1", add_special_tokens=False) == [5, 6]
    assert tokens_of(("w0 w1", 7), 0) == (ids, 7)
    assert tokens_of({"t": "w0 w1", "u": "x"}, "t") == {"t": ids, "u": b"x"}
    assert tokens_of("w0 w1", outputs=["special_tokens_mask", "input_ids"]) == {
        "input_ids": ids,
        "special_tokens_mask": [1, 0, 0, 1],
    }
    pair = {"b": "w0", "a": "w1", "j": 7}
    assert tokens_of(pair, ("b", "a")) == {"input_ids": [2, 5, 3, 6, 3], "j": 7}
    assert tokens_of(pair, ("b", "a"), outputs=["token_type_ids"])["token_type_ids"] == [
        0,
        0,
        0,
        1,
        1,
    ]


def test_a_sparse_feature_passes_through():
    element = {"a": tf.SparseTensor([[1]], [9], [2]), "text": "w0"}
    (result,) = Dataset.from_tensors(element).apply(tf.text.tokenize(make_tokenizer(), "text"))
    assert listed([(tf.sparse.to_dense(result["a"]), result["text"])]) == [([0, 9], [2, 5, 3])]


def test_padding_to_a_fixed_length_stays():
    tokenizer = make_tokenizer()
    tokenizer.enable_padding(length=5)
    result = tokens_of("w0", tokenizer=tokenizer, outputs=["input_ids", "attention_mask"])
    assert result == {"input_ids": [2, 5, 3, 0, 0], "attention_mask": [1, 1, 1, 0, 0]}


def test_a_path_or_a_tokenizer_of_transformers(tmp_path):
    tokenizer = make_tokenizer()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=9)
    fast = types.SimpleNamespace(backend_tokenizer=tokenizer)
    for given in (tmp_path, str(tmp_path / "tokenizer.json"), fast):
        assert tokens_of("w0 w1", tokenizer=given) == [2, 5, 6, 3]


def test_each_fault_takes_one_position(tmp_path):
    lines = [b"w0"] * 300
    lines[7], lines[8], lines[200] = b"w0 \xff", b"unheard", b"fail"
    (tmp_path / "a.txt").write_bytes(b"\n".join(lines))

    def check(line):
        if line == b"fail":
            raise KeyError("mine")
        return line

    def checked(line):
        return tf.numpy_function(check, [line], tf.string)

    tokenizer = make_tokenizer([word.replace("UNK", "MASK") for word in WORDS])
    dataset = tf.data.TextLineDataset(str(tmp_path / "a.txt")).map(checked, 2)
    elements = dataset.apply(tf.text.tokenize(tokenizer)).as_numpy_iterator()
    faults = {
        7: (tf.errors.InvalidArgumentError, r"^tokenize#.*not UTF-8 at byte 3.*a\.txt"),
        8: (tf.errors.InvalidArgumentError, r"^tokenize#.*\[UNK\].*a\.txt"),
        200: (KeyError, "mine"),
    }
    for position in range(300):
        if position in faults:
            with pytest.raises(faults[position][0], match=faults[position][1]):
                next(elements)
        else:
            assert next(elements).tolist() == [2, 5, 3]
    assert list(elements) == []


def test_a_state_knows_its_tokenizer():
    def iterator(tokenizer, **keywords):
        return iter(Dataset.from_tensors("w0").apply(tf.text.tokenize(tokenizer, **keywords)))

    state = iterator(make_tokenizer()).state_dict()
    iterator(make_tokenizer()).load_state_dict(state)
    for other in (
        iterator(make_tokenizer([*WORDS[:-2], WORDS[-1], WORDS[-2]])),
        iterator(make_tokenizer(), add_special_tokens=False),
    ):
        with pytest.raises(tf.errors.OpError, match="tokenizer"):
            other.load_state_dict(state)


def with_dropout():
    return tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0}, [], dropout=0.1))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tf.text.tokenize(len), "expected a tokenizers.Tokenizer"),
        (lambda: tf.text.tokenize("bert-base-cased"), "no file 'bert-base-cased'"),
        (lambda: tf.text.tokenize(__file__), "cannot load the tokenizer"),
        (lambda: tf.text.tokenize(with_dropout()), "draws at random"),
        (lambda: tokens_of("a", outputs=["ids"]), "outputs must be some of"),
        (lambda: tokens_of("a", ("a", "b", "c")), "one key or a pair"),
        (lambda: tokens_of({"text": "a"}), "field=None names no text.*'text'"),
        (lambda: tokens_of({"text": "a"}, "txt"), "field='txt' names no text"),
        (lambda: tokens_of(("a", "b"), (0, 1)), "two features of a dict"),
        (lambda: tokens_of({"t": "a", "input_ids": 1}, "t", outputs="input_ids"), "already have"),
        (lambda: tokens_of(["a"]), "tokenize before batching"),
        (lambda: tokens_of(1), "string scalar, got int32"),
    ],
)
def test_refused(build, message):
    with pytest.raises(tf.errors.OpError, match=f"^tokenize: .*{message}"):
        build()


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ImportError, match=r"feedline\[tokenizers\]"):
        tf.text.tokenize("tokenizer.json")


def test_it_is_quiet_through_a_fork_and_an_exit(scripts, tmp_path, monkeypatch):
    monkeypatch.delenv("TOKENIZERS_PARALLELISM", raising=False)
    make_tokenizer().save(str(tmp_path / "tokenizer.json"))
    code = f"""
        import warnings
        warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
        ds = Dataset.from_tensors("w0 w1").repeat().apply(tf.text.tokenize({str(tmp_path)!r}))
        live = ds.batch(5000).as_numpy_iterator()
        next(live)
        if os.fork() == 0:
            print(next(ds.skip(5000).as_numpy_iterator()))
            sys.exit()
        assert os.wait()[1] == 0
        next(live)
    """
    assert scripts.quiet(code) == "[2 5 6 3]\n"


def test_real_text_with_a_real_vocabulary(shared_data):
    tokenizer = tokenizers.BertWordPieceTokenizer(str(shared_data / "mrpc" / "vocab.txt"))
    pages = tf.datasets.load("c4/en", split="train", data_dir=shared_data / "tfds").take(50)
    texts = pages.map(lambda page: page["text"])
    expected = [tokenizer.encode(text.decode()).ids for text in texts.as_numpy_iterator()]
    rows = texts.apply(tf.text.tokenize(tokenizer)).pack(512, split="always")
    tokens = [ids[segments > 0] for ids, segments, _ in rows.as_numpy_iterator()]
    assert np.concatenate(tokens).tolist() == [token for ids in expected for token in ids]


def test_a_url_is_refused_without_its_password():
    with pytest.raises(tf.errors.UnimplementedError, match=r"'memory://\*\*\*@words' is a URL"):
        tf.text.tokenize("memory://user:secret@words")
