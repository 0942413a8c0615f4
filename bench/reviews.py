"""The review files that every contestant reads."""

import csv
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Review(NamedTuple):
    text: str
    label: str


def read_reviews(path: Path) -> list[Review]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        if not set(Review._fields) <= set(rows.fieldnames or []):
            raise SystemExit(f"{path} needs the columns text and label")
        return [Review(row["text"], row["label"]) for row in rows]


def write_reviews(path: Path, reviews: Iterable[Review]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Review._fields, *reviews])
    return path


def write_texts(path: Path, reviews: Iterable[Review]) -> Path:
    """As a JSON list, which the example `timing` reads."""
    path.write_text(json.dumps([review.text for review in reviews], ensure_ascii=False), encoding="utf-8")
    return path


def shuffled(path: Path) -> list[Review]:
    reviews = read_reviews(path)
    random.Random(0).shuffle(reviews)
    return reviews
