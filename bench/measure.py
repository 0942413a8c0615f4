"""Runs contestants turn about, each in a process of its own, and tabulates them."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# PyTorch trains faster when glibc keeps freed tensors' memory instead of mapping it anew each step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}

Scores = dict[str, float]


@dataclass
class Process:
    stdout: str
    seconds: float
    peak_mb: float

    def report(self) -> Any:
        """The JSON on its last line."""
        return json.loads(self.stdout.rstrip("\n").rpartition("\n")[2])


@dataclass
class Trial:
    """One contestant's work in one round."""

    amount: int
    seconds: float
    peak_mb: float
    scores: list[Scores] = field(default_factory=list)
    loss: float = 0

    @property
    def rate(self) -> float:
        return self.amount / self.seconds


Contestants = dict[str, Callable[[], Trial]]
Trials = dict[str, list[Trial]]
Column = Callable[[str], str]


def run(*command: object, **variables: str) -> Process:
    arguments = [str(part) for part in command]
    # Output goes to a file, so that reading it takes no time from the command.
    with tempfile.NamedTemporaryFile() as usage, tempfile.TemporaryFile() as stdout:
        child = subprocess.run(
            [sys.executable, "-IS", str(HERE / "launch.py"), usage.name, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=os.environ | variables,
        )
        if child.returncode:
            said = child.stderr.decode(errors="replace")
            raise SystemExit(f"{said}\n{' '.join(arguments)} ended with {child.returncode}")
        seconds, peak = map(float, usage.read().split())
        stdout.seek(0)
        return Process(stdout.read().decode(), seconds, peak / 1e6)


def run_script(name: str, *arguments: object, **variables: str) -> Process:
    return run(sys.executable, HERE / name, *arguments, **variables)


def last_epoch(model: Path) -> Any:
    """From a model's history. The epochs before it are haoping's warm-up."""
    return json.loads((model / "history.jsonl").read_text().splitlines()[-1])


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def turn_about(contestants: Contestants, rounds: int) -> Trials:
    """Alternating spreads any drift in the machine's speed over all contestants."""
    trials: Trials = {name: [] for name in contestants}
    for number in range(1, rounds + 1):
        for name, contestant in contestants.items():
            trial = contestant()
            trials[name].append(trial)
            note(f"round {number}: {name}: {trial.amount:,} in {trial.seconds:.3g} s")
    return trials


def median_rate(runs: list[Trial]) -> float:
    return statistics.median(trial.rate for trial in runs)


def median_ratio(runs: list[Trial], others: list[Trial]) -> float:
    """The median of each round's own ratio."""
    return statistics.median(own.rate / other.rate for own, other in zip(runs, others, strict=True))


def best_peer(trials: Trials) -> str | None:
    peers = (name for name in trials if not name.startswith("haoping"))
    return max(peers, key=lambda name: median_rate(trials[name]), default=None)


def speed_table(trials: Trials, unit: str, more: dict[str, Column]) -> list[list[str]]:
    """A header, then a row for each contestant. The unit `ms` shows times, and any other a rate."""
    best = best_peer(trials)
    rows = [["", unit, "Range", "Speed against the best peer", "Peak memory", *more]]
    for name, runs in trials.items():
        values = [1000 * trial.seconds if unit == "ms" else trial.rate for trial in runs]
        median, low, high = (figure(pick(values)) for pick in (statistics.median, min, max))
        ratio = figure(median_ratio(runs, trials[best])) if best else ""
        memory = f"{max(trial.peak_mb for trial in runs):,.0f} MB"
        rows.append([name, median, f"{low}-{high}", ratio, memory, *(column(name) for column in more.values())])
    return rows


def figure(value: float) -> str:
    """Three significant digits or more."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def print_table(title: str, caption: str, rows: Sequence[Sequence[str]]) -> None:
    rule = ["---"] + ["---:"] * (len(rows[0]) - 1)
    lines = [f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]]]
    print(f"## {title}", "", caption, "", *lines, "", sep="\n", flush=True)
