"""Classifies reviews with one peer, and prints its times and scores as JSON."""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from engines import ENGINES, Batch, Engine, Logits, Setup
from reviews import read_reviews

WARM_UP_REVIEWS = 32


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
    parser.add_argument("peer", choices=ENGINES)
    parser.add_argument("precision", choices=["int8", "bf16", "f32"])
    parser.add_argument("mode", choices=["bulk", "single", "start"])
    parser.add_argument("weights", type=Path, help="the folder that the peer loads")
    parser.add_argument("tokenizer", help="a tokenizer.json that does not pad")
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch-tokens", type=int, required=True, help="padding included")
    parser.add_argument("--compiled", type=Path, default=Path(), help="a folder that `start` may fill and use again")
    options = parser.parse_args()

    setup = Setup(options.weights, options.mode, options.threads, options.precision, options.compiled)
    engine = ENGINES[options.peer](setup)
    tokenizer = Tokenizer.from_file(options.tokenizer)
    texts = [review.text for review in read_reviews(options.reviews)]
    calls = [[text] for text in texts] if options.mode == "single" else [texts]
    # OpenVINO compiles for each new shape, at a cost that a large file would spread thin.
    bulk_warm_up = calls if options.peer == "openvino" else [texts[:WARM_UP_REVIEWS]]
    warm_up = {"bulk": bulk_warm_up, "single": calls, "start": []}[options.mode]
    for call in warm_up:
        predict(engine, tokenizer, call, options.batch_tokens)
    seconds, probabilities = [], []
    for call in calls:
        start = time.perf_counter()
        answers = predict(engine, tokenizer, call, options.batch_tokens)
        seconds.append(time.perf_counter() - start)
        probabilities += answers.tolist()
    print(json.dumps({"seconds": seconds, "probabilities": probabilities}), flush=True)
    # The answer is out, so Python's tidying up must not count against the peer's start.
    os._exit(0)


if __name__ == "__main__":
    main()
