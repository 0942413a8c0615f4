"""A small network's accuracy on the GPU and the CPU, then `ebla`'s speed against PyTorch. `gpu` runs this."""

import argparse
import itertools
import statistics
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from measure import HERE, Process, Trial, last_epoch, print_table, run, run_script, speed_table, turn_about
from reviews import shuffled, write_reviews
from shapes import read_json

MAX_TOKENS = 64
VOCABULARY = 21_128
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
HEAD_WIDTH = 64
DEV_REVIEWS = 32


@dataclass
class Scale:
    device: str
    width: int
    layers: int
    batch_size: int
    steps: int
    predicted_reviews: int
    rounds: int
    small_reviews: int
    # The accuracy that another draw of dropout may cost.
    slack: float


FULL = Scale("cuda", 768, 12, 128, steps=50, predicted_reviews=200_000, rounds=3, small_reviews=20_000, slack=0.015)
TOY = Scale("stand-in", 64, 2, 2, steps=2, predicted_reviews=40, rounds=1, small_reviews=1_500, slack=0.04)


class Bench:
    def __init__(self, haoping: Path, data: Path, scale: Scale, scratch: Path) -> None:
        self.data, self.scale, self.scratch = data, scale, scratch
        self.reviews = shuffled(data / "train.csv")
        # PyTorch brings CUDA libraries of its own, which the toolkit's must not hide.
        self.command = [HERE.parent / "scripts/with-cuda", haoping] if scale is FULL else [haoping]
        self.peer_device = "cuda" if scale is FULL else "cpu"
        self.hardware = torch.cuda.get_device_name() if scale is FULL else "the CPU, as a stand-in at toy sizes"
        self.ebla = scratch / "ebla"

    def haoping(self, *arguments: object, device: str | None = None) -> Process:
        return run(*self.command, *arguments, "--max-tokens", MAX_TOKENS, "--device", device or self.scale.device)

    def sample(self, name: str, count: int) -> Path:
        return write_reviews(self.scratch / f"{name}.csv", itertools.islice(itertools.cycle(self.reviews), count))

    def random_encoder(self) -> Path:
        """Its vocabulary is the reviews' characters, filled up to the size of bert-base-chinese's."""
        folder, width = self.scratch / "encoder", self.scale.width
        counts = Counter(character for review in self.reviews for character in "".join(review.text.lower().split()))
        known = [form for character, _ in counts.most_common() for form in (character, f"##{character}")]
        filler = (f"[unused{index}]" for index in itertools.count())
        tokens = list(itertools.islice(itertools.chain(SPECIAL_TOKENS, known, filler), VOCABULARY))
        sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": width // HEAD_WIDTH}
        torch.manual_seed(0)
        BertModel(BertConfig(vocab_size=VOCABULARY, num_hidden_layers=self.scale.layers, **sizes)).save_pretrained(
            folder
        )
        (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
        BertTokenizer.from_pretrained(folder).save_pretrained(folder)
        return folder

    def accuracy(self) -> bool:
        """Whether the GPU reached the CPU's."""
        rows = min(self.scale.small_reviews, len(self.reviews))
        files = [self.sample("small", rows), "--dev", self.data / "dev.csv", "--test", self.data / "test.csv"]
        network = ["--arch", "bilstm-att", "--tokens", "characters", "--random-vectors", "--hidden-size", 64]

        def train(device: str, seed: int) -> float:
            out = self.scratch / f"small-{device}-{seed}"
            self.haoping("train", *files, *network, "--epochs", 3, "--seed", seed, "-o", out, device=device)
            return read_json(out / "haoping.json")["scores"]["evaluation"]["accuracy"]

        devices, seeds = ["cpu", self.scale.device], range(1, self.scale.rounds + 1)
        scores = {device: [train(device, seed) for seed in seeds] for device in devices}
        means = {device: statistics.mean(scores[device]) for device in devices}
        table = [[name, f"{means[name]:.1%}", ", ".join(f"{one:.1%}" for one in scores[name])] for name in devices]
        caption = f"`bilstm-att` trained on {rows:,} reviews, on {self.hardware}."
        print_table("Test accuracy", caption, [["Device", "Mean", "Each seed"], *table])
        return means[self.scale.device] >= means["cpu"] - self.scale.slack

    def peer(self, job: str, model: Path, reviews: Path) -> Trial:
        sizes = ["--batch-size", self.scale.batch_size, "--max-tokens", MAX_TOKENS]
        process = run_script("gpu_peer.py", job, self.peer_device, model, reviews, *sizes)
        return Trial(process.report()["amount"], process.report()["seconds"], process.peak_mb)

    def fine_tuning(self) -> None:
        """Leaves the model that `prediction` loads."""
        encoder, reviews = self.random_encoder(), self.sample("train", self.scale.steps * self.scale.batch_size)
        files = [reviews, "--dev", reviews if self.scale is TOY else self.sample("dev", DEV_REVIEWS)]

        def haoping() -> Trial:
            settings = ["--encoder", encoder, "--epochs", 2, "--batch-size", self.scale.batch_size]
            process = self.haoping("train", *files, "--arch", "ebla", *settings, "-o", self.ebla, "--overwrite")
            epoch = last_epoch(self.ebla)
            return Trial(epoch["tokens"], epoch["seconds"], process.peak_mb)

        contestants = {"pytorch bf16": lambda: self.peer("train", encoder, reviews), "haoping bf16": haoping}
        caption = (
            f"Random weights, {self.scale.layers} layers of {self.scale.width}, batch {self.scale.batch_size}, "
            f"{MAX_TOKENS} tokens at most, on {self.hardware}. The second of two epochs is timed. Memory is the host's."
        )
        trials = turn_about(contestants, self.scale.rounds)
        print_table("Fine-tuning `ebla`", caption, speed_table(trials, "Tokens/s", {}))

    def prediction(self) -> None:
        count = self.scale.predicted_reviews
        one, many = self.sample("one", 1), self.sample("many", count)

        def haoping() -> Trial:
            start, whole = (
                self.haoping("predict", file, "--model", self.ebla, "--format", "jsonl") for file in (one, many)
            )
            return Trial(count - 1, whole.seconds - start.seconds, whole.peak_mb)

        contestants = {"pytorch bf16": lambda: self.peer("predict", self.ebla, many), "haoping bf16": haoping}
        caption = (
            f"{count:,} reviews. PyTorch: text to scores, after loading and a warm-up. "
            "haoping: the whole command, less a run on one review."
        )
        trials = turn_about(contestants, self.scale.rounds)
        print_table("Bulk prediction with `ebla`", caption, speed_table(trials, "Reviews/s", {}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("haoping", type=Path, help="the binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("--stand-in", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.haoping, options.data, TOY if options.stand_in else FULL, Path(scratch))
        as_accurate = bench.accuracy()
        bench.fine_tuning()
        bench.prediction()
    if not as_accurate:
        raise SystemExit("the small network fell short of its accuracy on the CPU")


if __name__ == "__main__":
    main()
