"""Fine-tuning every weight of `ebla` and of `encoder`, against PyTorch."""

import tempfile
from functools import partial
from pathlib import Path

from arena import BATCH_SIZE, TRAINING_SETTINGS, Arena
from measure import KEEP_MEMORY, Contestants, Trial, last_epoch, print_table, run, run_script, speed_table
from reviews import write_reviews
from shapes import operations_per_token
from workload import sorted_runs

DEV_REVIEWS = 8
# The backward pass has twice the forward's arithmetic.
PASSES = 3


class Training:
    """Two epochs, of which the first is the warm-up."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        lengths = arena.encoder.lengths(arena.reviews("train"))
        self.reviews = sorted_runs(lengths, arena.options.train_reviews, BATCH_SIZE)
        self.file = write_reviews(arena.scratch / "train.csv", self.reviews)
        labels = {review.label for review in self.reviews}
        dev = [review for review in arena.reviews("dev") if review.label in labels]
        self.dev = write_reviews(arena.scratch / "dev.csv", dev[:DEV_REVIEWS])

    def pytorch(self, architecture: str) -> Trial:
        arena = self.arena
        arguments = [architecture, arena.cpu.best_float, arena.encoder.folder, self.file, "--threads", arena.threads]
        process = run_script("train_peer.py", *arguments, *TRAINING_SETTINGS, **KEEP_MEMORY)
        epoch = process.report()
        return Trial(epoch["tokens"], epoch["seconds"], process.peak_mb, loss=epoch["train_loss"])

    def haoping(self, architecture: str, threads: int) -> Trial:
        with tempfile.TemporaryDirectory(dir=self.arena.scratch) as folder:
            out = Path(folder) / "model"
            files = [self.file, "--dev", self.dev, "--encoder", self.arena.encoder.folder, "-o", out]
            settings = ["--arch", architecture, "--epochs", 2, *TRAINING_SETTINGS, "--threads", threads]
            process = run(self.arena.haoping, "train", *files, *settings)
            epoch = last_epoch(out)
        return Trial(epoch["tokens"], epoch["seconds"], process.peak_mb, loss=epoch["train_loss"])


def compare(architecture: str, arena: Arena) -> None:
    training, precision = Training(arena), arena.cpu.best_float
    contestants: Contestants = {
        f"pytorch {precision}": partial(training.pytorch, architecture),
        f"haoping {precision}": partial(training.haoping, architecture, arena.threads),
    }
    trials = arena.compete(contestants)
    operations = PASSES * operations_per_token(arena.encoder.folder, architecture == "ebla")
    more = arena.cpu.share_of_peak(trials, operations)
    more["Training loss"] = lambda name: f"{trials[name][0].loss:.2f}"
    caption = (
        f"Over {arena.options.encoder}, {len(training.reviews):,} reviews, `{' '.join(TRAINING_SETTINGS)}`. "
        f"{arena.conditions} The steps of the second of two epochs are timed."
    )
    print_table(f"Fine-tuning `{architecture}`", caption, speed_table(trials, "Tokens/s", more))
