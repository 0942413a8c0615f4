"""What the parts of one run share: the options, the CPU, haoping's programs and the samples."""

import argparse
import json
import os
import re
import subprocess
from functools import cached_property
from pathlib import Path

from cache import made_from
from cpu import Cpu
from measure import HERE, Contestants, Trials, run, turn_about
from reviews import Review, shuffled, write_reviews
from workload import Model, Sample, model_folder, sorted_runs

WINDOW = 512
CALIBRATION_REVIEWS = 128
SHORT_TOKENS, SHORT_REVIEWS = 32, 100
BATCH_SIZE, MAX_TOKENS = 32, 64
TRAINING_SETTINGS = ["--batch-size", str(BATCH_SIZE), "--max-tokens", str(MAX_TOKENS)]
# haoping cleans what its own models read, and the peers do not. Text like this it leaves nearly alone.
CLEAN_TEXT = re.compile("[\u4e00-\u9fffa-z0-9，。！？、 ]+")


def cargo_build(*target: str) -> Path:
    command = ["cargo", "build", "--release", "--package", "haoping-cli", *target, "--message-format=json"]
    # Compilers catch SIGSEGV themselves, so they cannot run with AVX-512 hidden.
    variables = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    built = subprocess.run(command, cwd=HERE.parent, env=variables, check=True, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, built.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


class Arena:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.threads: int = options.threads
        self.cpu = Cpu(options.threads, options.avx2, scratch)
        hidden = f" Only {' and '.join(self.cpu.features)}." if options.avx2 else ""
        self.conditions = f"Threads: {options.threads}. Rounds: {options.rounds}.{hidden}"
        # The fastest peer with the BERT classifier, once the part `bert` has shown which that is.
        self.best_bert_peer: str | None = None

    @cached_property
    def haoping(self) -> Path:
        return self.options.haoping or cargo_build("--bin", "haoping")

    @cached_property
    def example(self) -> Path:
        return self.options.example or cargo_build("--example", "timing")

    def chosen(self, contestants: Contestants) -> Contestants:
        """A contestant's name starts with the word that `--only` knows it by."""
        return {name: job for name, job in contestants.items() if re.split("[ ,]", name)[0] in self.options.only}

    def compete(self, contestants: Contestants) -> Trials:
        return turn_about(self.chosen(contestants), self.options.rounds)

    def reviews(self, split: str) -> list[Review]:
        return shuffled(self.options.data / f"{split}.csv")

    @cached_property
    def all_reviews(self) -> list[Review]:
        """Each text once, from the data and the further files."""
        files = [self.options.data / f"{split}.csv" for split in ("test", "dev", "train")] + self.options.more_reviews
        return list({review.text: review for file in files for review in shuffled(file)}.values())

    def sample(self, name: str, model: Model, reviews: list[Review]) -> Sample:
        if not reviews:
            raise SystemExit(f"test.csv has no reviews fit for the sample `{name}`")
        return Sample(model, reviews, self.scratch / f"{name}.csv", self.cpu)

    @cached_property
    def calibration(self) -> Path:
        return write_reviews(self.scratch / "calibration.csv", self.reviews("train")[:CALIBRATION_REVIEWS])

    @cached_property
    def encoder(self) -> Model:
        return Model(model_folder(self.options.encoder), self.calibration)

    @cached_property
    def classifier(self) -> Model:
        given = self.options.model
        return Model(model_folder(given) if given else self.encoder.prepared("random_classifier"), self.calibration)

    @cached_property
    def ebla(self) -> Model:
        def train(out: Path) -> None:
            settings = ["--arch", "ebla", "--encoder", self.encoder.folder, "--epochs", 1, *TRAINING_SETTINGS]
            run(self.haoping, "train", self.calibration, *settings, "-o", out / "model")

        folder = self.options.ebla or made_from("ebla", [self.encoder.folder, self.calibration], train) / "model"
        return Model(folder, self.calibration)

    def test_lengths(self, model: Model, most_tokens: int) -> dict[Review, int]:
        return {review: n for review, n in model.lengths(self.reviews("test")).items() if n <= most_tokens}

    @cached_property
    def bulk(self) -> Sample:
        reviews = list(self.test_lengths(self.classifier, WINDOW))
        return self.sample("bulk", self.classifier, reviews[: self.options.predict_reviews])

    @cached_property
    def short(self) -> Sample:
        reviews = list(self.test_lengths(self.classifier, SHORT_TOKENS))
        return self.sample("short", self.classifier, reviews[: min(SHORT_REVIEWS, self.options.predict_reviews)])

    @cached_property
    def ebla_bulk(self) -> Sample:
        lengths = self.test_lengths(self.ebla, WINDOW)
        clean = {review: n for review, n in lengths.items() if CLEAN_TEXT.fullmatch(review.text)}
        return self.sample("ebla", self.ebla, sorted_runs(clean, self.options.predict_reviews, BATCH_SIZE))
