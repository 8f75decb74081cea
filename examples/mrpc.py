"""Fine-tunes DistilBERT on GLUE's MRPC, from a bucket, with the records parsed on Ray workers."""

import argparse
import time
from typing import Any

import torch
import transformers

import feedline as tf

MODEL = "distilbert/distilbert-base-uncased"
FEATURES = {
    "ids": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
    "label": tf.io.FixedLenFeature([], tf.int64),
}


def write_records(table: str, path: str, tokenizer: Any) -> None:
    def integers(values: Any) -> Any:
        return tf.train.Feature(int64_list=tf.train.Int64List(value=values))

    pairs = tf.datasets.csv(table).apply(tf.text.tokenize(tokenizer, ("#1 String", "#2 String")))
    with tf.io.TFRecordWriter(path) as writer:
        for pair in pairs.as_numpy_iterator():
            row = {"ids": integers(pair["input_ids"]), "label": integers([pair["Quality"]])}
            example = tf.train.Example(features=tf.train.Features(feature=row))
            writer.write(example.SerializeToString())


def batches(records: Any, arguments: argparse.Namespace) -> Any:
    def parse(record: tf.Tensor) -> Any:
        row = tf.io.parse_single_example(record, FEATURES)
        ids = row["ids"][:128]
        return {"input_ids": ids, "attention_mask": tf.ones_like(ids), "labels": row["label"]}

    options = tf.data.Options()
    options.executor = tf.executors.Ray(arguments.workers)
    dataset = records.map(parse).padded_batch(arguments.batch_size)
    return tf.feed.torch(dataset.with_options(options))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bucket", help="holds GLUE's train.tsv and dev.tsv: s3://name/MRPC")
    parser.add_argument("--records", help="where the TFRecords go (default: the bucket)")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--steps", type=int, default=460)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--validation-pairs", type=int, default=408)
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=2)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-5, fused=True)

    records = {}
    for split in ("train", "dev"):
        path = f"{arguments.records or arguments.bucket}/{split}.tfrecord"
        write_records(f"{arguments.bucket}/{split}.tsv", path, tokenizer)
        records[split] = tf.data.TFRecordDataset(path)

    def step(batch: Any) -> None:
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()

    model.train()
    start = time.perf_counter()
    train = batches(records["train"].shuffle(4096, seed=0).repeat(), arguments)
    result = tf.loop.run(step, train, arguments.steps)
    print(f"Trained for {result.steps} steps in {time.perf_counter() - start:.0f} s")

    model.eval()
    with torch.no_grad():
        validation = batches(records["dev"].take(arguments.validation_pairs), arguments)
        right = torch.cat([model(**each).logits.argmax(1) == each["labels"] for each in validation])
    print(f"Validation accuracy: {right.float().mean():.1%} of {len(right)} pairs")


if __name__ == "__main__":
    main()
