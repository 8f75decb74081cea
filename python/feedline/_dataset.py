"""`data.Dataset`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from feedline import (
    _batching,
    _convert,
    _core,
    _data_loader,
    _dtypes,
    _elements,
    _nested,
    _progress,
    _reprs,
    _spec,
)
from feedline._composite import Composite
from feedline._credentials import hide_credentials
from feedline._functions import context, draws, generators, stages
from feedline._iterator import Iterator, IteratorWithBar, NumpyDataset
from feedline._methods import (
    choices,
    indexable,
    mixing,
    packing,
    ragged,
    reductions,
    replicas,
    running,
    saving,
    sequences,
    splitting,
    storing,
    windows,
)
from feedline._missing import refuse_keras, refuse_name
from feedline._options import Options
from feedline._structure import ELEMENTS, lists_to_tuples
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError

AUTOTUNE = -1
INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2

_SAME: Any = object()


def _count(value: Any, what: str) -> _core.Count:
    """An integer argument. Inside flat_map or interleave it may be a traced tensor."""
    if not isinstance(value, Tensor):
        value = _convert.to_int(value, what)
    return _core.Count(_convert.to_value(value, _dtypes.int64), what)


def _steps(value: Any, what: str) -> _core.Count:
    """A count of steps, which may be a whole float."""
    is_traced = isinstance(value, Tensor) and value._value.is_symbolic
    return _count(value if is_traced else _convert.to_step_count(value, what), what)


def _require_dataset(stage: str, value: Any) -> "Dataset":
    if not isinstance(value, Dataset):
        raise WrongTypeError(f"{stage}: expected a Dataset, got {type(value).__name__}")
    return value


def _source_values(stage: str, nest: Any) -> list[_core.Value]:
    try:
        return [_convert.for_source(leaf) for leaf in _elements.components_of(nest)]
    except OpError as error:
        raise type(error)(f"{stage}: {error}") from None


class _DatasetType(type):
    def __getattr__(cls, name: str) -> Any:
        refuse_name("Dataset", name)


@Composite.register
class Dataset(metaclass=_DatasetType):
    """An immutable plan for a sequence of elements, each a nest of tensors.

    The methods take `tf.data.Dataset`'s arguments and give its results. `name` and `deterministic`
    have no effect: the order never depends on timing.
    """

    _plan: _core.Plan
    _model: Any  # How the components nest: see _elements.py.
    _settings: dict[str, Any]  # The options that are set.
    _kept: tuple[Any, ...]  # The Python code of the plan, which refers to it only weakly.
    _parts: _nested.Parts | None = None  # Once it has been an element.
    _is_masked = False  # Whether its elements are `(batch, mask)` from distribute.
    _bar_settings: dict[str, Any] | None = None  # tqdm's arguments, from `progress`.

    def __init__(self) -> None:
        raise TypeError("make a Dataset with from_tensor_slices, from_generator, range or the like")

    @staticmethod
    def _make(
        plan: _core.Plan, model: Any, inputs: Sequence["Dataset"] = (), kept: Iterable[Any] = ()
    ) -> "Dataset":
        dataset = object.__new__(Dataset)
        dataset._plan, dataset._model, dataset._settings = plan, model, {}
        by_identity = {id(code): code for code in kept}
        for source in inputs:
            dataset._settings |= source._settings
            by_identity |= {id(code): code for code in source._kept}
            if source._bar_settings is not None:
                dataset._bar_settings = source._bar_settings
        dataset._kept = tuple(by_identity.values())
        if plan.replica and all(source._is_masked for source in inputs):
            dataset._is_masked = replicas.ends_with_mask(plan, model)
        return dataset

    def _then(self, plan: _core.Plan, model: Any = _SAME, kept: Iterable[Any] = ()) -> "Dataset":
        return Dataset._make(plan, self._model if model is _SAME else model, [self], kept)

    # Sources.

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> "Dataset":
        """The rows of a nest of arrays. They are copied now, unless they are read-only."""
        if any(map(choices.is_list_of_datasets, ELEMENTS.flatten(tensors))):
            return choices.from_lists(tensors)
        values = _source_values("from_tensor_slices", ELEMENTS.map(_batching.box_rows, tensors))
        rows = _core.Plan.from_tensor_slices(values)
        return Dataset._make(*_batching.unbox_rows(rows, _elements.model_of(tensors)))

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> "Dataset":
        """One element."""
        plan = _core.Plan.from_tensors(_source_values("from_tensors", tensors))
        return Dataset._make(plan, _elements.model_of(tensors))

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Any = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> "Dataset":
        """What `generator(*args)` yields, copied as it is yielded.

        Each pass calls it again, on one thread, and runs it ahead only as `prefetch` asks.
        """
        if not callable(generator):
            raise WrongTypeError(
                f"from_generator: expected a function that makes a generator, got {generator!r}"
            )
        specs = generators.output_specs(output_types, output_shapes, output_signature)
        model = _elements.model_of(specs)
        arguments = [_convert.for_source(argument) for argument in (() if args is None else args)]
        spec = [_spec.to_plain(leaf) for leaf in _elements.components_of(specs)]
        signature = _core.Signature((...,) * len(arguments), True, model, spec)
        source = generators.Source(lambda key, values: generator(*values))
        description = f"Python generator {context.name_of(generator)}"
        plan = _core.Plan.from_generator(source, description, signature, arguments)
        return Dataset._make(plan, model, kept=[source])

    @staticmethod
    def range(*args: Any, output_type: Any = _dtypes.int64, name: str | None = None) -> "Dataset":
        """As Python's `range`."""
        if not 1 <= len(args) <= 3:
            raise InvalidArgumentError(f"range: it takes 1 to 3 numbers, got {len(args)}")
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        counts = (
            _count(start, "range: start"),
            _count(stop, "range: stop"),
            _count(step, "range: step"),
        )
        return Dataset._make(_core.Plan.range(*counts, _dtypes.as_dtype(output_type)._number), ...)

    @staticmethod
    def counter(
        start: Any = 0, step: Any = 1, dtype: Any = _dtypes.int64, name: str | None = None
    ) -> "Dataset":
        """start, start + step, and so on without end."""
        counts = _count(start, "counter: start"), _count(step, "counter: step")
        return Dataset._make(_core.Plan.counter(*counts, _dtypes.as_dtype(dtype)._number), ...)

    @staticmethod
    def list_files(
        file_pattern: Any,
        shuffle: bool | None = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """The paths that match glob patterns now. By default they are shuffled."""
        from feedline._listing import list_files

        return list_files(file_pattern, shuffle, seed)

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> "Dataset":
        """Elements nested as the datasets are, until the shortest ends."""
        if bool(args) == (datasets is not None):
            raise WrongTypeError("zip: give the datasets either by position or as `datasets`")
        nest = lists_to_tuples(datasets if not args else args[0] if len(args) == 1 else args)
        inputs = [_require_dataset("zip", leaf) for leaf in ELEMENTS.flatten(nest)]
        plan = _core.Plan.zip([each._plan for each in inputs])
        return Dataset._make(plan, ELEMENTS.map(lambda each: each._model, nest), inputs)

    from_indexable = staticmethod(indexable.from_indexable)
    random = staticmethod(mixing.random)
    sample_from_datasets = staticmethod(mixing.sample_from_datasets)
    choose_from_datasets = staticmethod(mixing.choose_from_datasets)

    # Stages that take a function.

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> "Dataset":
        """Applies a function to each element.

        It is traced once, and runs in parallel as native ops. One that cannot be traced runs as
        Python, with a SlowPathWarning. Python is called in order on one thread, and may keep
        state, unless `num_parallel_calls` is given: then it must be pure.
        """
        calls = _convert.to_optional_int(num_parallel_calls, "map: num_parallel_calls")
        prepared = stages.for_tensors("map", self, map_func)
        if calls is not None:
            draws.check_in_parallel(prepared.kept)
        return self._then(self._plan.map(prepared.function, calls), prepared.model, prepared.kept)

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> "Dataset":
        """The elements for which `predicate` gives true. It is traced as for `map`."""
        prepared = stages.for_tensors("filter", self, predicate)
        return self._then(self._plan.filter(prepared.function, True), kept=prepared.kept)

    def flat_map(self, map_func: Callable[..., "Dataset"], name: str | None = None) -> "Dataset":
        """The elements of the dataset that `map_func` gives for each element, one after another."""
        prepared = stages.for_datasets("flat_map", self, map_func)
        return self._then(self._plan.flat_map(prepared.function), prepared.model, prepared.kept)

    def interleave(
        self,
        map_func: Callable[..., "Dataset"],
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """As `flat_map`, but takes `block_length` in turn from `cycle_length` datasets.

        `cycle_length` decides the order, so by default it is 16, not the number of cores.
        """
        cycle = _count(
            AUTOTUNE if cycle_length is None else cycle_length, "interleave: cycle_length"
        )
        block = _count(1 if block_length is None else block_length, "interleave: block_length")
        calls = _convert.to_optional_int(num_parallel_calls, "interleave: num_parallel_calls")
        prepared = stages.for_datasets("interleave", self, map_func)
        plan = self._plan.interleave(prepared.function, cycle, block, calls)
        return self._then(plan, prepared.model, prepared.kept)

    group_by_window = windows.group_by_window
    rejection_resample = mixing.rejection_resample
    scan = running.scan
    take_while = running.take_while
    unique = running.unique

    def apply(self, transformation_func: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        return _require_dataset("apply", transformation_func(self))

    # Stages that decide the order.

    def shuffle(
        self,
        buffer_size: Any,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> "Dataset":
        """Draws each element from a buffer, which holds positions and not values where it can."""
        size = _count(buffer_size, "shuffle: buffer_size")
        number = _convert.to_optional_int(seed, "shuffle: seed")
        reshuffle = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        return self._then(self._plan.shuffle(size, number, reshuffle))

    def global_shuffle(
        self,
        seed: int | None = None,
        reshuffle_each_iteration: bool = True,
        name: str | None = None,
    ) -> "Dataset":
        """A new permutation of the whole input every epoch, in constant memory.

        The input must be arrays, ranges, record files, `load` or `from_indexable`, through stages
        that need no values. Files are indexed now, as by `indexed`.
        """
        number = _convert.to_optional_int(seed, "global_shuffle: seed")
        plan = _core.indexed(self._plan, "global_shuffle")
        return self._then(plan.global_shuffle(number, bool(reshuffle_each_iteration)))

    def indexed(self) -> "Dataset":
        """The same elements, with a length and seeking.

        The first call reads the record files through, and keeps an index of each in the user's
        cache folder. Files that come in a random order are sorted.
        """
        return self._then(_core.indexed(self._plan, "indexed"))

    def repeat(self, count: Any = None, name: str | None = None) -> "Dataset":
        """`count` passes. With None or -1 it goes on until a pass is empty."""
        return self._then(
            self._plan.repeat(_steps(-1 if count is None else count, "repeat: count"))
        )

    def take(self, count: Any, name: str | None = None) -> "Dataset":
        return self._then(
            splitting.watched_for_leaks(self._plan.take(_steps(count, "take: count")))
        )

    def skip(self, count: Any, name: str | None = None) -> "Dataset":
        """Traced maps before it are not computed for the elements that it skips."""
        return self._then(
            splitting.watched_for_leaks(self._plan.skip(_steps(count, "skip: count")))
        )

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> "Dataset":
        counts = _count(num_shards, "shard: num_shards"), _count(index, "shard: index")
        return self._then(self._plan.shard(*counts))

    split = splitting.split

    def concatenate(self, dataset: "Dataset", name: str | None = None) -> "Dataset":
        other = _require_dataset("concatenate", dataset)
        try:
            if choices.needs_choice(self, other):
                return choices.concatenate(self, other)
            model = _elements.common_model(self._model, other._model)
        except OpError as error:
            raise WrongTypeError(f"concatenate: {error}") from None
        return Dataset._make(self._plan.concatenate(other._plan), model, [self, other])

    def enumerate(self, start: Any = 0, name: str | None = None) -> "Dataset":
        return self._then(
            self._plan.enumerate(_count(start, "enumerate: start")), (..., self._model)
        )

    # Other stages.

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> "Dataset":
        size = _count(batch_size, "batch: batch_size")
        return self._then(*_batching.batch(self._plan, self._model, size, bool(drop_remainder)))

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> "Dataset":
        """As `batch`, but first pads the end of each axis, by default with zeros.

        A dimension of `padded_shapes` that is None or -1 is that of the batch's longest row.
        """
        size = _count(batch_size, "padded_batch: batch_size")
        shapes, values = _batching.padding(self._plan, self._model, padded_shapes, padding_values)
        return self._then(self._plan.padded_batch(size, shapes, values, bool(drop_remainder)))

    bucket_by_sequence_length = sequences.bucket_by_sequence_length
    rebatch = sequences.rebatch
    pack = packing.pack
    ragged_batch = ragged.ragged_batch
    window = windows.window

    def ignore_errors(self, log_warning: bool = False, name: str | None = None) -> "Dataset":
        """Drops each element that fails, and counts it in the iterator's `stats()` as a fault."""
        return self._then(self._plan.ignore_errors(bool(log_warning)))

    def unbatch(self, name: str | None = None) -> "Dataset":
        return self._then(*_batching.unbatch(self._plan, self._model))

    def prefetch(self, buffer_size: Any, name: str | None = None) -> "Dataset":
        """Lets Python code above it run ahead by so many elements. Native stages do anyway."""
        size = AUTOTUNE if buffer_size is None else buffer_size
        return self._then(self._plan.prefetch(_convert.to_int(size, "prefetch: buffer_size")))

    def with_options(self, options: Options, name: str | None = None) -> "Dataset":
        """The options apply to the whole pipeline. Later ones override earlier ones."""
        if not isinstance(options, Options):
            raise WrongTypeError(f"with_options: expected Options, got {type(options).__name__}")
        dataset = self._then(self._plan)
        dataset._settings |= options._settings()
        return dataset

    distribute = replicas.distribute

    # Storing it.

    cache = storing.cache
    snapshot = storing.snapshot
    save = saving.save
    load = staticmethod(saving.load)
    fingerprint = storing.fingerprint

    # Looking at it.

    @property
    def element_spec(self) -> Any:
        return _elements.spec_of(self._model, self._plan.spec)

    def options(self) -> Options:
        """The options that are set so far. To change them, use `with_options`."""
        return Options._frozen_from(self._settings)

    def cardinality(self) -> Tensor:
        """The number of elements, INFINITE_CARDINALITY or UNKNOWN_CARDINALITY."""
        return Tensor(_core.cardinality(self._plan))

    def explain(self) -> str:
        """The plan as text: what is fused, what is a barrier, and what runs as Python."""
        return hide_credentials(self._plan.explain(self._settings.get("optimize", True)))

    def progress(self, **tqdm_kwargs: Any) -> "Dataset":
        """The same dataset, whose iterators and feeds each show a tqdm bar with these arguments.

        The bar counts what the loop receives, so it describes any stages that are added later too.
        """
        _progress.check(tqdm_kwargs)
        dataset = self._then(self._plan)
        dataset._bar_settings = tqdm_kwargs
        return dataset

    def __len__(self) -> int:
        _data_loader.refuse_sampler()
        length = int(self.cardinality())
        if length < 0:
            problem = "infinite" if length == INFINITE_CARDINALITY else "unknown"
            raise TypeError(f"the length of this dataset is {problem}")
        return length

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Dataset {_reprs.dataset(self)}>"

    def __getattr__(self, name: str) -> Any:
        refuse_keras(name)
        refuse_name("Dataset", name)

    # As an element of another dataset: the methods of a Composite.

    def _spec(self) -> _nested.DatasetSpec:
        return _nested.take_apart(self).spec

    def _components(self) -> tuple[Tensor, ...]:
        return _nested.take_apart(self).components

    def _numpy(self) -> NumpyDataset:
        return NumpyDataset(self)

    _boxed = _boxed_rows = staticmethod(_nested.refuse_batching)

    def __deepcopy__(self, memo: Any) -> "Dataset":
        return self

    # Reading it.

    reduce = reductions.reduce
    get_single_element = reductions.get_single_element

    def __iter__(self) -> Iterator:
        return self.iterator()

    def iterator(self, epoch: int | None = None) -> Iterator:
        """An iterator over the next epoch, or over a named one, which moves no epoch counter."""
        return self._iterator(epoch, as_numpy=False)

    def as_numpy_iterator(self, epoch: int | None = None) -> Iterator:
        """As `iterator`, but it yields NumPy arrays."""
        return self._iterator(epoch, as_numpy=True)

    def _iterator(self, epoch: int | None, *, as_numpy: bool, with_bar: bool = True) -> Iterator:
        if self._plan.is_inner:
            raise context.untraceable("reads a dataset that depends on its argument")
        _data_loader.refuse_duplicates(self)
        number = _convert.to_optional_int(epoch, "iterator: epoch")
        if with_bar and self._bar_settings is not None:
            return IteratorWithBar(self, as_numpy=as_numpy, epoch=number)
        return Iterator(self, as_numpy=as_numpy, epoch=number)
