"""Classifies reviews with one peer, and prints its time and scores as JSON.

Every peer runs one batch on each thread, which is faster than sharing a batch between threads.
"""

import argparse
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from reviews import read_reviews

Batch = dict[str, NDArray[np.int64]]
Logits: TypeAlias = NDArray[np.float32]
Engine = Callable[[list[Batch]], list[Logits]]


def openvino_engine(folder: Path, threads: int) -> Engine:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
    model = openvino.Core().compile_model(folder / "model.xml", "CPU", settings)
    queue = openvino.AsyncInferQueue(model)

    def run(batches: list[Batch]) -> list[Logits]:
        logits: dict[int, Logits] = {}
        queue.set_callback(lambda done, i: logits.update({i: done.output_tensors[0].data.copy()}))
        for index, batch in enumerate(batches):
            queue.start_async(batch, index)
        queue.wait_all()
        return [logits[index] for index in range(len(batches))]

    return run


def in_parallel(classify: Callable[[Batch], Logits], threads: int) -> Engine:
    pool = ThreadPoolExecutor(threads)
    return lambda batches: list(pool.map(classify, batches))


def onnxruntime_engine(folder: Path, threads: int) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    return in_parallel(lambda batch: np.asarray(session.run(None, batch)[0]), threads)


def pytorch_engine(folder: Path, threads: int, precision: str) -> Engine:
    import torch
    from transformers import AutoModelForSequenceClassification

    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=precision).eval()

    def classify(batch: Batch) -> Logits:
        torch.set_num_threads(1)
        with torch.inference_mode():
            output = model(**{name: torch.from_numpy(values) for name, values in batch.items()})
        return np.asarray(output.logits.float())

    return in_parallel(classify, threads)


# Each peer's engine, and the batch size in padded tokens at which it was fastest.
PEERS: dict[str, tuple[Callable[[Path, int], Engine], int]] = {
    "openvino-int8": (openvino_engine, 1024),
    "onnxruntime-int8": (onnxruntime_engine, 256),
    "pytorch-bf16": (lambda folder, threads: pytorch_engine(folder, threads, "bfloat16"), 512),
    "pytorch-f32": (lambda folder, threads: pytorch_engine(folder, threads, "float32"), 512),
}


def group_by_length(ids: list[list[int]], batch_tokens: int) -> list[list[int]]:
    """The rows of each batch, longest first."""
    groups: list[list[int]] = []
    for row in sorted(range(len(ids)), key=lambda row: -len(ids[row])):
        if groups and (len(groups[-1]) + 1) * len(ids[groups[-1][0]]) <= batch_tokens:
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def pad(rows: list[list[int]]) -> Batch:
    width = max(map(len, rows))
    return {
        "input_ids": np.array([row + [0] * (width - len(row)) for row in rows]),
        "attention_mask": np.array([[1] * len(row) + [0] * (width - len(row)) for row in rows]),
    }


def predict(engine: Engine, tokenizer: Tokenizer, texts: list[str], batch_tokens: int) -> Logits:
    """Probabilities, in the order of `texts`."""
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    groups = group_by_length(ids, batch_tokens)
    logits = np.concatenate(engine([pad([ids[row] for row in group]) for group in groups]))
    logits = logits[np.argsort(np.concatenate(groups))]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("weights", type=Path, help="the folder that the peer loads")
    parser.add_argument("tokenizer", help="a tokenizer.json that neither cuts nor pads")
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch-tokens", type=int, help="try another batch size")
    options = parser.parse_args()

    load, best_batch_tokens = PEERS[options.peer]
    batch_tokens = options.batch_tokens or best_batch_tokens
    engine = load(options.weights, options.threads)
    tokenizer = Tokenizer.from_file(options.tokenizer)
    texts = [review.text for review in read_reviews(options.reviews)]
    predict(engine, tokenizer, texts[:32], batch_tokens)
    start = time.perf_counter()
    probabilities = predict(engine, tokenizer, texts, batch_tokens)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "probabilities": probabilities.tolist()}))


if __name__ == "__main__":
    main()
