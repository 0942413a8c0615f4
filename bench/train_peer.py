"""Fine-tunes `ebla` in PyTorch for one epoch, and prints its tokens and time as JSON."""

import argparse
import json
import random
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from reviews import read_reviews

WARM_UP_STEPS = 2


class Ebla(nn.Module):
    """As in the paper's code, the LSTM runs over padding, of which sorted batches have little."""

    def __init__(self, encoder: Path, classes: int) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(encoder, add_pooling_layer=False)
        width = self.encoder.config.hidden_size
        self.lstm = nn.LSTM(width, 768, 2, batch_first=True, dropout=0.1, bidirectional=True)
        self.query = nn.Parameter(torch.zeros(2 * 768))
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(2 * 768, 64), nn.Linear(64, classes))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states, _ = self.lstm(self.encoder(ids, attention_mask=mask).last_hidden_state)
        weights = (states.tanh() @ self.query).masked_fill(mask == 0, -torch.inf).softmax(dim=1)
        logits: Tensor = self.head((states * weights[..., None]).sum(dim=1))
        return logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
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

    model = Ebla(options.encoder, len(labels)).train()
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.01},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=4e-5, fused=True)

    def step(ids: Tensor, mask: Tensor, truth: Tensor) -> None:
        with torch.autocast("cpu", dtype=torch.bfloat16):
            loss = nn.functional.cross_entropy(model(ids, mask), truth)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    for batch in batches[:WARM_UP_STEPS]:
        step(*batch)
    start = time.perf_counter()
    for batch in batches:
        step(*batch)
    print(json.dumps({"tokens": sum(map(len, ids)), "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
