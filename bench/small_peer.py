"""Trains and runs a small network in PyTorch, and prints its best times as JSON."""

import argparse
import json
import random
import time
from pathlib import Path

import torch
from torch import Tensor, nn

from reviews import read_reviews

WIDTH, FILTERS, WINDOW, HEADS = 100, 256, 100, 8
TRAINING_BATCH = 32
PREDICTION_TOKENS = [2048, 8192]
WARM_UP_STEPS = 3
# Hidden size and layers.
LSTMS = {"bilstm": (128, 2), "bilstm-att": (128, 2), "rcnn": (256, 1), "bilstm-cnn": (128, 1)}


class Block(nn.Module):
    """The improved Transformer's block, with one-hot positions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.inner = nn.Sequential(nn.Linear(width, 256), nn.GELU(), nn.Linear(256, width))
        self.norms = nn.ModuleList(nn.InstanceNorm1d(width, affine=True) for _ in range(2))
        self.dropout = nn.Dropout(0.1)

    def add_norm(self, index: int, states: Tensor, change: Tensor) -> Tensor:
        return self.norms[index]((states + self.dropout(change)).mT).mT

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        rows, length, _ = words.shape
        states = torch.cat([words, torch.eye(length, WINDOW).expand(rows, -1, -1)], 2)
        heads = self.project(states).view(rows, length, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*heads, mask[:, None, None])
        states = self.add_norm(0, states, self.output(attended.transpose(1, 2).flatten(2)))
        return self.add_norm(1, states, self.inner(states))


class Network(nn.Module):
    """In the peer's favour, LSTMs and norms run over the little padding that sorted batches have."""

    def __init__(self, kind: str, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.kind, width = kind, WIDTH
        self.embedding = nn.Sequential(nn.Embedding(vocabulary, WIDTH), nn.Dropout(0.1))
        if kind in LSTMS:
            self.lstm = nn.LSTM(width, *LSTMS[kind], batch_first=True, bidirectional=True)
            width = 2 * LSTMS[kind][0] + (WIDTH if kind == "rcnn" else 0)
        if kind in ("textcnn", "bilstm-cnn"):
            layers = (nn.Conv1d(width, FILTERS, size, padding=size // 2) for size in (2, 3, 4))
            self.convolutions, width = nn.ModuleList(layers), 3 * FILTERS
        if kind == "transformer":
            width += WINDOW
            self.block = Block(width)
        if kind in ("bilstm-att", "transformer"):
            self.query = nn.Linear(width, 1, bias=False)
            self.head = nn.Sequential(nn.ReLU(), nn.Linear(width, 64), nn.Linear(64, classes))
        else:
            self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, classes))

    def forward(self, ids: Tensor) -> Tensor:
        states = words = self.embedding(ids)
        if self.kind in LSTMS:
            states, (last, _) = self.lstm(words)
        if self.kind == "transformer":
            states = self.block(words, ids > 0)
        if self.kind == "bilstm":
            return self.head(torch.cat([last[-2], last[-1]], 1))
        if self.kind == "rcnn":
            return self.head(torch.cat([words, states], 2).amax(1).relu())
        if hasattr(self, "convolutions"):
            peaks = [layer(states.mT).amax(2) for layer in self.convolutions]
            return self.head(torch.cat(peaks, 1).relu())
        scores = self.query(states.tanh()).masked_fill(ids[..., None] == 0, -torch.inf)
        return self.head((scores.softmax(1).mT @ states)[:, 0])


def encode(texts: list[str], vocabulary: dict[str, int]) -> list[list[int]]:
    return [[vocabulary.get(character, 1) for character in text[:WINDOW]] for text in texts]


def padded(rows: list[list[int]]) -> Tensor:
    length = max(2, *map(len, rows))
    return torch.tensor([row + [0] * (length - len(row)) for row in rows])


def train(network: Network, batches: list[tuple[Tensor, Tensor]], bf16: bool) -> float:
    optimizer = torch.optim.AdamW(network.train().parameters(), lr=2e-3, fused=True)
    start = 0.0
    for step, (ids, truth) in enumerate(batches[:WARM_UP_STEPS] + batches):
        if step == WARM_UP_STEPS:
            start = time.perf_counter()
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=bf16):
            loss = nn.functional.cross_entropy(network(ids), truth)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    return time.perf_counter() - start


def predict(network: Network, rows: list[list[int]], budget: int, bf16: bool) -> float:
    """Times the network and its batching. Reading and tokenising are left out."""
    start = time.perf_counter()
    rows = sorted(rows, key=len, reverse=True)
    with torch.inference_mode(), torch.autocast("cpu", dtype=torch.bfloat16, enabled=bf16):
        while rows:
            size = budget // len(rows[0])
            network.eval()(padded(rows[:size])).softmax(1).tolist()
            rows = rows[size:]
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("architecture")
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    reviews = sorted(read_reviews(options.train), key=lambda review: len(review.text))
    labels = sorted({review.label for review in reviews})
    characters = sorted({character for review in reviews for character in review.text})
    vocabulary = {character: index for index, character in enumerate(characters, 2)}
    batches = []
    for first in range(0, len(reviews), TRAINING_BATCH):
        texts, names = zip(*reviews[first : first + TRAINING_BATCH], strict=True)
        truth = torch.tensor([labels.index(name) for name in names])
        batches.append((padded(encode(list(texts), vocabulary)), truth))
    random.Random(0).shuffle(batches)
    rows = encode([review.text for review in read_reviews(options.test)], vocabulary)

    network = Network(options.architecture, len(vocabulary) + 2, len(labels))
    training = min(train(network, batches, bf16) for bf16 in (False, True))
    forms = [(budget, bf16) for budget in PREDICTION_TOKENS for bf16 in (False, True)]
    prediction = min(predict(network, rows, *form) for form in forms)
    print(json.dumps({"train": training, "predict": prediction}))


if __name__ == "__main__":
    main()
