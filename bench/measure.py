"""Runs contestants turn about, each in a process of its own, and tabulates them."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Scores = dict[str, float]

# PyTorch trains faster when glibc keeps freed tensors' memory instead of mapping it anew each step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}


@dataclass
class Process:
    stdout: str
    seconds: float
    peak_mb: float


@dataclass
class Trial:
    """One contestant's work in one round."""

    tokens: int
    seconds: float
    peak_mb: float
    scores: list[Scores] = field(default_factory=list)


def run(*command: object, **variables: str) -> Process:
    """A child's peak memory starts at its parent's, so the parent imports nothing large."""
    arguments = [str(part) for part in command]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | variables,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            said = stderr.read().decode(errors="replace")
            raise SystemExit(f"{said}\n{' '.join(arguments)} ended with {child.returncode}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Process(stdout.read().decode(), seconds, usage.ru_maxrss * unit / 1e6)


def run_script(name: str, *arguments: object, **variables: str) -> Process:
    return run(sys.executable, Path(__file__).with_name(name), *arguments, **variables)


def last_epoch(model: Path) -> Any:
    """From a model's history. The epochs before it are haoping's warm-up."""
    return json.loads((model / "history.jsonl").read_text().splitlines()[-1])


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def turn_about(contestants: dict[str, Callable[[], Trial]], rounds: int) -> dict[str, list[Trial]]:
    """Alternating spreads any drift in the machine's speed over all contestants."""
    trials: dict[str, list[Trial]] = {name: [] for name in contestants}
    for number in range(1, rounds + 1):
        for name, contestant in contestants.items():
            trial = contestant()
            trials[name].append(trial)
            note(f"round {number}: {name}: {trial.tokens:,} tokens in {trial.seconds:.1f} s")
    return trials


def speed_table(trials: dict[str, list[Trial]]) -> list[list[str]]:
    """A header, then a row for each contestant."""
    rates = {name: [t.tokens / t.seconds for t in runs] for name, runs in trials.items()}
    medians = {name: statistics.median(values) for name, values in rates.items()}
    best_peer = max((m for name, m in medians.items() if "haoping" not in name), default=None)
    return [["", "Tokens/s, median", "Range", "Ratio to best peer", "Peak memory"]] + [
        [
            name,
            f"{medians[name]:,.0f}",
            f"{min(rates[name]):,.0f}-{max(rates[name]):,.0f}",
            f"{medians[name] / best_peer:.2f}" if best_peer else "",
            f"{max(t.peak_mb for t in runs):,.0f} MB",
        ]
        for name, runs in trials.items()
    ]


def print_table(title: str, caption: str, rows: Sequence[Sequence[str]]) -> None:
    rule = ["---"] + ["---:"] * (len(rows[0]) - 1)
    lines = [f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]]]
    print(f"## {title}", "", caption, "", *lines, "", sep="\n", flush=True)
