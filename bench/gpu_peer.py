"""Fine-tunes or runs `ebla` in PyTorch on a GPU, and prints the amount of work and its time as JSON."""

import argparse
import json
import random
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel

import networks
from predict_peer import group_by_length, pad
from prepare import tokenizer_of
from reviews import Review, read_reviews

PREDICTION_TOKENS = 16_384


def encoder_of_texts(options: argparse.Namespace) -> Callable[[list[Review]], list[list[int]]]:
    tokenizer = tokenizer_of(options.model)
    tokenizer.enable_truncation(options.max_tokens)
    return lambda reviews: [row.ids for row in tokenizer.encode_batch_fast([review.text.lower() for review in reviews])]


def upload(rows: list[list[int]], device: str) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values).to(device, non_blocking=True) for name, values in pad(rows).items()}


def train(options: argparse.Namespace) -> tuple[int, float]:
    """Batches are sorted by length and lie ready on the device. The first of two epochs is the warm-up."""
    device, reviews = options.device, read_reviews(options.reviews)
    labels = sorted({review.label for review in reviews})
    ids = encoder_of_texts(options)(reviews)
    order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
    batches = []
    for first in range(0, len(order), options.batch_size):
        rows = order[first : first + options.batch_size]
        truth = torch.tensor([labels.index(reviews[row].label) for row in rows], device=device)
        batches.append((upload([ids[row] for row in rows], device), truth))
    random.Random(0).shuffle(batches)

    encoder = AutoModel.from_pretrained(options.model, add_pooling_layer=False)
    network = networks.Ebla(encoder, len(labels)).to(device).train()
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-5, fused=True)
    for _ in range(2):
        start, total = time.perf_counter(), torch.zeros((), device=device)
        for inputs, truth in batches:
            with torch.autocast(device, dtype=torch.bfloat16):
                loss = nn.functional.cross_entropy(network(**inputs), truth)
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            total += loss.detach()
        # Reading the loss waits for the device.
        if not total.isfinite().item():
            raise SystemExit("PyTorch's loss is not finite")
        seconds = time.perf_counter() - start
    return sum(map(len, ids)), seconds


def predict(options: argparse.Namespace) -> tuple[int, float]:
    """A tenth of the reviews are the warm-up."""
    reviews, encode = read_reviews(options.reviews), encoder_of_texts(options)
    network = networks.load(options.model).to(options.device, torch.bfloat16)
    for part in (reviews[: len(reviews) // 10], reviews):
        start, ids = time.perf_counter(), encode(part)
        batches = (
            upload([ids[row] for row in rows], options.device) for rows in group_by_length(ids, PREDICTION_TOKENS)
        )
        with torch.inference_mode():
            scores = torch.cat([network(**inputs) for inputs in batches]).float().softmax(dim=1).cpu()
        seconds = time.perf_counter() - start
    return len(scores), seconds


def main() -> None:
    jobs = {"train": train, "predict": predict}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("model", type=Path, help="an encoder to train, or haoping's ebla to run")
    parser.add_argument("reviews", type=Path)
    for name in ("--batch-size", "--max-tokens"):
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()
    amount, seconds = jobs[options.job](options)
    print(json.dumps({"amount": amount, "seconds": seconds}))


if __name__ == "__main__":
    main()
