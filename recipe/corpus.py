"""The public reviews that the built-in model learns from, without any that it is measured on."""

import csv
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RATED_SETS = ("jd-general", "two-class", "dianping")
ASPECT_SETS = ("farm", "food", "makeup", "laptop")


@dataclass(frozen=True)
class Rated:
    """A review whose label comes from its buyer's stars."""

    text: str
    label: str
    source: str


def key(text: str) -> str:
    """Names a text without giving it away, and orders texts at random but the same way every time."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write_lines(path: Path, rows: list[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows)


def read_rated(path: Path) -> Iterator[Rated]:
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield Rated(row["text"], row["label"], row["source"])


def held_out(data: Path) -> set[str]:
    """Every dev and test text. A few recur in another set's train file."""
    tables = [*data.glob("*/dev.csv"), *data.glob("*/test.csv")]
    lines = [*data.glob("aspects/*-test.jsonl"), *data.glob("aspects/*-dev.jsonl")]
    return {row.text for path in tables for row in read_rated(path)} | {
        row["text"] for path in lines for row in read_lines(path)
    }


def rated(data: Path) -> list[Rated]:
    """Each training text once, in the order of its key."""
    barred = held_out(data)
    rows = {row.text: row for name in reversed(RATED_SETS) for row in read_rated(data / name / "train.csv")}
    return sorted((row for row in rows.values() if row.text not in barred), key=lambda row: key(row.text))


def with_aspects(data: Path, name: str) -> list[dict[str, Any]]:
    """The training rows of one public aspect set, in the order of their keys."""
    barred = held_out(data)
    rows = [row for row in read_lines(data / "aspects" / f"{name}-train.jsonl") if row["text"] not in barred]
    return sorted(rows, key=lambda row: key(row["text"]))
