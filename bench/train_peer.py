"""Fine-tunes in PyTorch for two epochs, and prints the second's tokens, time and loss as JSON."""

import argparse
import json
import random
import statistics
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from networks import Classifier, Ebla
from reviews import read_reviews

EPOCHS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=["ebla", "encoder"])
    parser.add_argument("precision", choices=["bf16", "f32"])
    parser.add_argument("encoder", type=Path)
    parser.add_argument("reviews", type=Path)
    for name in ("--threads", "--batch-size", "--max-tokens"):
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)

    reviews = read_reviews(options.reviews)
    labels = sorted({review.label for review in reviews})
    tokenizer = AutoTokenizer.from_pretrained(options.encoder)
    texts = [review.text.lower() for review in reviews]
    ids = tokenizer(texts, truncation=True, max_length=options.max_tokens).input_ids
    order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
    batches = []
    for first in range(0, len(order), options.batch_size):
        rows = order[first : first + options.batch_size]
        padded = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
        truth = torch.tensor([labels.index(reviews[row].label) for row in rows])
        batches.append((padded.input_ids, padded.attention_mask, truth))
    random.Random(0).shuffle(batches)

    # With dropout on a CPU, this is as fast as the fused form and takes less memory.
    attention = {"attn_implementation": "eager"}
    if options.architecture == "ebla":
        model = Ebla(
            AutoModel.from_pretrained(options.encoder, add_pooling_layer=False, **attention), len(labels)
        ).train()
    else:
        model = Classifier(options.encoder, num_labels=len(labels), **attention).train()
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.01},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=3e-5, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 0, EPOCHS * len(batches))

    def step(ids: Tensor, mask: Tensor, truth: Tensor) -> float:
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=options.precision == "bf16"):
            loss = nn.functional.cross_entropy(model(ids, mask), truth)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        return loss.item()

    for _ in range(EPOCHS):
        start = time.perf_counter()
        loss = statistics.mean(step(*batch) for batch in batches)
        seconds = time.perf_counter() - start
    print(json.dumps({"tokens": sum(map(len, ids)), "seconds": seconds, "train_loss": loss}))


if __name__ == "__main__":
    main()
