"""Runs haoping and its peers on the same threads, weights and reviews, and prints the results."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from measure import KEEP_MEMORY, Scores, Trial, last_epoch, print_table, run, run_script, speed_table, turn_about
from reviews import write_reviews
from small import compare_small_networks
from vectors import compare_vectors
from workload import Cache, Prediction, model_folder, shuffled

PARTS = ["train", "predict", "builtin", "parity", "small", "vectors"]
PREDICTION_PEERS = ["openvino-int8", "onnxruntime-int8", "pytorch-bf16"]
TRAINING_SETTINGS = ["--batch-size", "32", "--max-tokens", "64"]
PARITY_TOLERANCE = 1e-3
# The built-in model reads the reviews this many times over, so that it runs for seconds as the peers do.
BUILTIN_COPIES = 50


def best_label(scores: Scores) -> str | None:
    return max(scores, key=scores.__getitem__, default=None)


def share_equal(scores: list[Scores], labels: list[str | None]) -> str:
    equal = sum(best_label(row) == label for row, label in zip(scores, labels, strict=True))
    return f"{equal / len(labels):.1%}"


def differences(scores: list[Scores], reference: list[Scores]) -> list[float]:
    """Each review's largest difference in a probability. A missing score counts as 0."""
    return [
        max(abs(row.get(label, 0.0) - expected[label]) for label in expected)
        for row, expected in zip(scores, reference, strict=True)
    ]


class Benchmark:
    def __init__(self, options: argparse.Namespace, cache: Cache, scratch: Path) -> None:
        self.options = options
        self.cache = cache
        self.scratch = scratch
        self.threads = ["--threads", options.threads]
        self.conditions = f"Threads: {options.threads}. Rounds: {options.rounds}."
        self.haoping = options.haoping
        if not self.haoping and ("haoping" in options.only or set(options.parts) - {"train", "predict"}):
            self.haoping = build_haoping()

    @cached_property
    def prediction(self) -> Prediction:
        options = self.options
        model, has_head = model_folder(options.model or options.encoder), bool(options.model)
        count = options.predict_reviews
        return Prediction(options.data, model, has_head, count, self.cache, self.scratch)

    def train(self) -> None:
        encoder = model_folder(self.options.encoder)
        reviews = shuffled(self.options.data / "train.csv")
        sample = reviews[: self.options.train_reviews]
        file = write_reviews(self.scratch / "train.csv", sample)
        labels = {review.label for review in sample}
        dev = [review for review in shuffled(self.options.data / "dev.csv") if review.label in labels]
        dev_file = write_reviews(self.scratch / "dev.csv", dev[:16])

        def pytorch() -> Trial:
            settings = [*TRAINING_SETTINGS, *self.threads]
            process = run_script("train_peer.py", encoder, file, *settings, **KEEP_MEMORY)
            result = json.loads(process.stdout.splitlines()[-1])
            return Trial(result["tokens"], result["seconds"], process.peak_mb)

        def haoping() -> Trial:
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                out = Path(folder) / "model"
                files = [file, "--dev", dev_file, "--encoder", encoder, "-o", out]
                settings = ["--arch", "ebla", "--epochs", "2", *TRAINING_SETTINGS, *self.threads]
                process = run(self.haoping, "train", *files, *settings)
                epoch = last_epoch(out)
            return Trial(epoch["tokens"], epoch["seconds"], process.peak_mb)

        contestants = {"pytorch-bf16": pytorch, "haoping": haoping}
        chosen = {name: job for name, job in contestants.items() if name in self.options.only}
        caption = (
            f"`ebla` over {self.options.encoder}, {len(sample):,} reviews, "
            f"`{' '.join(TRAINING_SETTINGS)}`. {self.conditions} "
            "Only training steps are timed, after a warm-up, and padding is not counted."
        )
        print_table("Fine-tuning", caption, speed_table(turn_about(chosen, self.options.rounds)))

    def haoping_predict(self, file: Path, *flags: str) -> Trial:
        settings = ["--model", self.prediction.model, "--format", "jsonl", *self.threads, *flags]
        process = run(self.haoping, "predict", file, *settings)
        rows = process.stdout.rstrip("\n").split("\n")
        scores = [json.loads(row)["scores"] or {} for row in rows]
        return Trial(self.prediction.tokens, process.seconds, process.peak_mb, scores)

    def prediction_peers(self) -> dict[str, Callable[[], Trial]]:
        work, options = self.prediction, self.options
        return {
            peer: partial(work.run_peer, peer, work.weights(peer), options.threads)
            for peer in PREDICTION_PEERS
            if peer in options.only
        }

    def predict(self) -> None:
        work, options = self.prediction, self.options
        reference = work.reference(options.threads)
        contestants = self.prediction_peers()
        if "haoping" in options.only:
            contestants["haoping, whole command"] = partial(self.haoping_predict, work.file)
        trials = turn_about(contestants, options.rounds)
        caption = (
            f"{options.model or f'{options.encoder} with a random head'}, "
            f"{len(work.reviews):,} reviews, {work.tokens:,} tokens. {self.conditions} "
            "Peers are timed from text to scores, after loading and a warm-up."
        )
        if whole := trials.get("haoping, whole command"):
            start_up = min(self.haoping_predict(work.one_review).seconds for _ in range(3))
            less = [replace(trial, seconds=trial.seconds - start_up) for trial in whole]
            if all(trial.seconds > 0 for trial in less):
                trials["haoping, less start-up"] = less
            caption += f" haoping's start-up, a run on one review, takes {start_up:.2f} s."

        table = speed_table(trials)
        table[0] += ["Same label as PyTorch f32", "Mean difference in probability"]
        truth: list[str | None] = [review.label for review in work.reviews]
        if knows_labels := set(truth) <= set(work.labels):
            table[0].append("Accuracy")
            caption += f" PyTorch f32 has an accuracy of {share_equal(reference, truth)}."
        for row, (first, *_) in zip(table[1:], trials.values(), strict=True):
            row.append(share_equal(first.scores, list(map(best_label, reference))))
            row.append(f"{statistics.mean(differences(first.scores, reference)):.4f}")
            if knows_labels:
                row.append(share_equal(first.scores, truth))
        print_table("Prediction", caption, table)

    def builtin(self) -> None:
        work, options = self.prediction, self.options
        many = write_reviews(self.scratch / "many.csv", work.reviews * BUILTIN_COPIES)

        def haoping(file: Path) -> Trial:
            process = run(self.haoping, "predict", file, "--format", "jsonl", *self.threads)
            return Trial(work.tokens * BUILTIN_COPIES, process.seconds, process.peak_mb)

        contestants = self.prediction_peers() | {"haoping, built-in model": partial(haoping, many)}
        trials = turn_about(contestants, options.rounds)
        first_answer = statistics.median(haoping(work.one_review).seconds for _ in range(21))
        caption = (
            f"{len(work.reviews):,} reviews, {work.tokens:,} BERT tokens. {self.conditions} "
            "Peers run a BERT classifier, after loading. haoping is a whole command, aspects included, "
            f"on {BUILTIN_COPIES} copies; on one review it takes {1000 * first_answer:.0f} ms."
        )
        print_table("The built-in model", caption, speed_table(trials))

    def small(self) -> None:
        options = self.options
        compare_small_networks(self.haoping, options.data, self.scratch, options.threads, options.rounds)

    def vectors(self) -> None:
        options = self.options
        compare_vectors(self.haoping, options.data, self.scratch, options.threads, options.rounds)

    def parity(self) -> None:
        reference = self.prediction.reference(self.options.threads)
        scores = self.haoping_predict(self.prediction.file, "--precision", "f32").scores
        largest = max(differences(scores, reference))
        agreement = share_equal(scores, list(map(best_label, reference)))
        table = [
            ["", "Largest difference in probability", "Same label"],
            ["haoping f32", f"{largest:.1e}", agreement],
        ]
        print_table("Parity", f"Against transformers in f32, on {len(scores):,} reviews.", table)
        if largest > PARITY_TOLERANCE:
            raise SystemExit(f"haoping differs from transformers by more than {PARITY_TOLERANCE}")


def build_haoping() -> Path:
    command = ["cargo", "build", "--release", "--bin", "haoping", "--message-format=json"]
    root = Path(__file__).resolve().parent.parent
    built = subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, built.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def some_of(choices: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return text.split(",")

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    everyone = ["haoping", *PREDICTION_PEERS]
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with train.csv, dev.csv and test.csv (columns text and label)")
    add("--parts", type=some_of(PARTS), default=PARTS, help=f"some of {','.join(PARTS)}")
    add("--only", type=some_of(everyone), default=everyone, help=f"some of {','.join(everyone)}")
    add("--haoping", type=Path, help="the binary (default: cargo build --release)")
    add("--encoder", default="google-bert/bert-base-chinese", help="a hub name or folder")
    add("--model", help="a fine-tuned BERT classifier (default: the encoder with a random head)")
    add("--threads", type=positive, default=os.cpu_count(), help="(default: %(default)s)")
    add("--rounds", type=positive, default=3, help="(default: %(default)s)")
    add("--train-reviews", type=positive, default=320, help="(default: %(default)s)")
    add("--predict-reviews", type=positive, default=1000, help="(default: %(default)s)")
    options = parser.parse_args()
    for path in (*(options.data / f"{name}.csv" for name in ("train", "dev", "test")), options.haoping):
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    options.haoping = options.haoping and options.haoping.resolve()
    return options


def main() -> None:
    options = parse_options()
    # The tokenisers' own thread pool must keep to the limit too.
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(options.threads)
    work = Path(os.environ["HAOPING_BENCH_WORK"]).resolve()
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        benchmark = Benchmark(options, Cache(work), Path(scratch))
        for part in options.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
