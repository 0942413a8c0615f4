"""Shows whether --explain is faithful: `explain.py HAOPING REVIEWS.csv COUNT MODEL...`.

Removes each review's marked words, and then as many other words at random, and compares the fall in
the probability of the verdict.
"""

import json
import random
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import jieba

from measure import print_table, run
from reviews import read_reviews

Span = tuple[int, int]


def predict(haoping: str, model: str, texts: list[str], *flags: str) -> list[Any]:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        file.flush()
        output = run(haoping, "predict", file.name, "--model", model, "--format", "jsonl", *flags).stdout
    return [json.loads(line) for line in output.rstrip("\n").split("\n")]


def without(text: str, spans: list[Span]) -> str:
    return "".join(c for at, c in enumerate(text) if not any(start <= at < end for start, end in spans))


def row(haoping: str, model: str, texts: list[str]) -> list[str]:
    rng = random.Random(0)
    results = predict(haoping, model, texts, "--explain")
    marked = [[(mark["start"], mark["end"]) for mark in result["explanation"]] for result in results]
    words = [[(start, end) for word, start, end in jieba.tokenize(text) if word.isalnum()] for text in texts]
    chance = [rng.sample(spans, min(len(spans), len(marks))) for spans, marks in zip(words, marked, strict=True)]
    cells = [Path(model).name, f"{statistics.mean(map(len, marked)):.1f}"]
    for removed in marked, chance:
        after = predict(haoping, model, list(map(without, texts, removed)))
        pairs = [(old, new) for old, new in zip(results, after, strict=True) if old["scores"] and new["scores"]]
        falls = [old["scores"][old["label"]] - new["scores"][old["label"]] for old, new in pairs]
        changed = [old["label"] != new["label"] for old, new in pairs]
        cells += [f"{statistics.mean(falls):.3f}", f"{statistics.mean(changed):.0%}"]
    return cells


def main() -> None:
    haoping, file, count, *models = sys.argv[1:]
    texts = [review.text for review in read_reviews(Path(file)) if 10 <= len(review.text) <= 100][: int(count)]
    header = ["Model", "Words marked", "Fall without them", "Verdicts changed", "Fall at random", "Verdicts changed"]
    caption = f"{len(texts)} reviews of 10 to 100 characters."
    print_table("Explanations", caption, [header, *(row(haoping, model, texts) for model in models)])


if __name__ == "__main__":
    main()
