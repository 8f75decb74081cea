"""Describes TFRecord files: Examples, SequenceExamples, or records of any other kind."""

from dataclasses import dataclass

from feedline import _core, _dtypes
from feedline._cli.description import Description, Field
from feedline._cli.output import counted
from feedline._cli.survey import holds_examples, holds_images

_DEFAULTS = {"int64": "-1", "float32": "float('nan')", "string": "b''"}
_DECODE = "tf.io.decode_image({}, channels=3, expand_animations=False)"


@dataclass(frozen=True)
class _Feature:
    key: str
    tally: _core.FeatureTally
    is_list: bool
    absent: int  # From how many records.

    @property
    def dtype(self) -> str:
        # A feature list with no steps has none.
        return _dtypes.by_number(self.tally.dtypes[0]).name if self.tally.dtypes else "string"

    @property
    def size(self) -> int | None:
        """Of its lists, if all agree and are not empty."""
        return self.tally.most if 0 < self.tally.least == self.tally.most else None

    @property
    def shape(self) -> list[int | None]:
        """Of what `parser` gives."""
        varies = self.size is None or (self.absent and self.size > 1 and not self.is_list)
        own: list[int | None] = [None] if varies else [] if self.size == 1 else [self.size]
        return [None, *own] if self.is_list else own

    @property
    def is_one_image(self) -> bool:
        return self.shape == [] and not self.absent and 0 < self.tally.images == self.tally.strings

    def parser(self, is_in_sequence: bool) -> str:
        dtype, shape = f"tf.{self.dtype}", self.shape[1:] if self.is_list else self.shape
        if None in shape and is_in_sequence:
            return f"tf.io.RaggedFeature({dtype})"
        if None in shape:
            return f"tf.io.FixedLenSequenceFeature([], {dtype}, allow_missing=True)"
        if self.is_list:
            optional = ", allow_missing=True" if self.absent else ""
            return f"tf.io.FixedLenSequenceFeature({shape}, {dtype}{optional})"
        default = f", default_value={_DEFAULTS[self.dtype]}" if self.absent else ""
        return f"tf.io.FixedLenFeature({shape}, {dtype}{default})"

    def field(self) -> Field:
        def extent(least: int, most: int, noun: str) -> str:
            return counted(most, noun) if least >= most else f"{least:,} to {most:,} {noun}s"

        tally = self.tally
        notes = ["images"] if holds_images(tally) else []
        if self.is_list:
            notes.append(extent(tally.least_steps, tally.most_steps, "step"))
        if self.size is None:
            notes.append(extent(tally.least, tally.most, "value"))
        if self.absent:
            notes.append(f"absent from {counted(self.absent, 'record')}")
        return Field(self.key, self.dtype, self.shape, ", ".join(notes))


def _features(seen: _core.RecordSurvey, is_list: bool, notes: list[str]) -> list[_Feature]:
    features = []
    for raw_key, tally in seen.feature_lists() if is_list else seen.features():
        key = raw_key.decode(errors="backslashreplace")
        if key.encode() != raw_key:
            notes.append(f"The code leaves out {raw_key!r}, since a key must be UTF-8.")
        elif len(tally.dtypes) > 1:
            dtypes = " and ".join(_dtypes.by_number(number).name for number in tally.dtypes)
            notes.append(f"The code leaves out {key!r}, which holds both {dtypes} values.")
        else:
            absent = seen.records - seen.others - tally.records
            features.append(_Feature(key, tally, is_list, absent))
    return features


def _dict_statement(name: str, features: list[_Feature], is_in_sequence: bool) -> str:
    entries = "".join(f"    {each.key!r}: {each.parser(is_in_sequence)},\n" for each in features)
    return f"{name} = {{\n{entries}}}" if features else f"{name} = {{}}"


def _parse_function(call: str, features: list[_Feature], *results: str) -> str:
    """The first of the call's results holds `features`."""
    places = [f"{results[0]}[{each.key!r}]" for each in features if each.is_one_image]
    decodes = [f"{place} = {_DECODE.format(place)}" for place in places]
    body = [f"{', '.join(results)} = {call}", *decodes, f"return {', '.join(results)}"]
    body = body if decodes else [f"return {call}"]
    return "\ndef parse(record):\n" + "".join(f"    {line}\n" for line in body)


def _describe_raw(seen: _core.RecordSurvey) -> Description:
    are_images = 0 < seen.images == seen.records
    found = Description("tfrecord", "TFRecord of images" if are_images else "TFRecord")
    found.details["content"] = "image" if are_images else "raw"
    found.schema = [Field("record", "string", [], "images" if are_images else "")]
    found.code = ["ds = tf.data.TFRecordDataset(files)"]
    if are_images:
        found.code.append(f"ds = ds.map(lambda record: {_DECODE.format('record')})")
    return found


def describe_records(seen: _core.RecordSurvey) -> Description:
    """The code expects `files`, and parses every record that was seen."""
    if not holds_examples(seen):
        return _describe_raw(seen)
    notes: list[str] = []
    features, lists = _features(seen, False, notes), _features(seen, True, notes)
    if not features and not lists:
        found = _describe_raw(seen)
        found.notes += notes
        return found
    content = "SequenceExample" if lists else "Example"
    found = Description("tfrecord", f"TFRecord of tf.train.{content}", notes=notes)
    found.details["content"] = content
    found.schema = [each.field() for each in features + lists]
    if lists:
        parse = "tf.io.parse_single_sequence_example(record, context_features, sequence_features)"
        found.code = [
            _dict_statement("context_features", features, True),
            _dict_statement("sequence_features", lists, True),
            _parse_function(parse, features, "context", "steps"),
        ]
    else:
        parse = "tf.io.parse_single_example(record, features)"
        found.code = [
            _dict_statement("features", features, False),
            _parse_function(parse, features, "example"),
        ]
    found.code.append("ds = tf.data.TFRecordDataset(files).map(parse)")
    if seen.others:
        notes.append(f"The code drops what is not an Example: {counted(seen.others, 'record')}.")
        found.code.append("ds = ds.ignore_errors()")
    if seen.has_more_features:
        notes.append(f"There are more features than these {len(found.schema):,}.")
    return found
