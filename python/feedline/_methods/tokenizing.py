"""`text.tokenize`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from feedline import _core, _dtypes, _elements
from feedline._dataset import Dataset
from feedline._structure import ELEMENTS
from feedline._tokenizer import COLUMNS, Encoder
from feedline.errors import InvalidArgumentError, WrongTypeError


def tokenize(
    tokenizer: Any,
    field: str | int | tuple[str, str] | None = None,
    *,
    outputs: Sequence[str] | None = None,
    add_special_tokens: bool = True,
) -> Callable[[Dataset], Dataset]:
    """A transformation for `Dataset.apply`, which turns each text into int32 token ids.

    `tokenizer` is a `tokenizers.Tokenizer`, a fast tokenizer of transformers, or the path of a
    tokenizer.json. It is copied now, and later called on many texts at a time, in parallel.

    The text is the element, or its `field`: a key of a dict or an index of a tuple. The ids take
    its place. With `outputs`, the entries of those names do: any of "input_ids", "attention_mask",
    "token_type_ids" and "special_tokens_mask". Two keys encode a pair of texts, by default into
    "input_ids".
    """
    fields = list(field) if isinstance(field, (tuple, list)) else [field]
    if len(fields) not in (1, 2):
        raise InvalidArgumentError(f"tokenize: field must be one key or a pair, got {field!r}")
    names = ["input_ids"] if outputs is None else [outputs] if isinstance(outputs, str) else outputs
    if not names or not set(names) <= set(COLUMNS):
        raise InvalidArgumentError(
            f"tokenize: outputs must be some of {list(COLUMNS)}, got {outputs!r}"
        )
    columns = sorted(set(names))
    encoder = Encoder(tokenizer, columns, bool(add_special_tokens))
    spec = [(_dtypes.int64._number, [-1])] + [(_dtypes.int32._number, [-1])] * len(columns)
    signature = _core.Signature((...,) * len(fields), True, (...,) * len(spec), spec)

    def transformation(dataset: Dataset) -> Dataset:
        width = len(dataset._plan.spec)
        element = _numbered(dataset._model)
        texts = [_text_of(element, each) for each in fields]
        tokens: Any = {name: _Leaf(..., [width + i]) for i, name in enumerate(columns)}
        if outputs is None and len(fields) == 1:
            tokens = tokens["input_ids"]
        result = _replaced(element, fields, tokens)
        sources = [index for leaf in ELEMENTS.flatten(result) for index in leaf.components]
        plan = _core.tokenize(
            dataset._plan, encoder, encoder.description, signature, texts, sources
        )
        return dataset._then(plan, ELEMENTS.map(lambda leaf: leaf.model, result), [encoder])

    return transformation


class _Leaf:
    """A leaf of a model, and the numbers of its components."""

    def __init__(self, model: Any, components: list[int]) -> None:
        self.model, self.components = model, components


def _numbered(model: Any) -> Any:
    numbers = iter(range(len(_elements.components_of(model))))
    return ELEMENTS.map(lambda x: _Leaf(x, [next(numbers) for _ in _elements.expand([x])]), model)


def _text_of(element: Any, field: Any) -> int:
    try:
        leaf = element if field is None else element[field]
    except (LookupError, TypeError):
        leaf = None
    if not isinstance(leaf, _Leaf) or leaf.model is not ...:
        raise WrongTypeError(
            f"tokenize: field={field!r} names no text in elements like {ELEMENTS.sketch(element)}"
        )
    return leaf.components[0]


def _replaced(element: Any, fields: list[Any], tokens: Any) -> Any:
    """`element`, with `tokens` in place of its texts."""
    if fields == [None]:
        return tokens
    if isinstance(element, Mapping):
        if not isinstance(tokens, dict):
            return {**element, fields[0]: tokens}
        rest = {key: value for key, value in element.items() if key not in fields}
        if taken := sorted(set(rest) & set(tokens)):
            raise InvalidArgumentError(f"tokenize: the elements already have a {taken[0]!r}")
        return rest | tokens
    if len(fields) > 1:
        raise WrongTypeError("tokenize: a pair of texts must be two features of a dict")
    items = list(element)
    items[fields[0]] = tokens
    return type(element)(*items) if hasattr(element, "_fields") else tuple(items)
