"""Scores a model for the model card: `measure.py HAOPING MODEL DATA WORK dev|test [ROWS]`.

`dev` is what choices are made on. ROWS limits each rated file, to save a slow model's time.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import corpus
from prepare import SHARED_ASPECTS, Rows

Row = dict[str, Any]
CLASSES = ("positive", "neutral", "negative")
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Model:
    haoping: str
    name: str

    def predict(self, texts: list[str]) -> Rows:
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        command = [self.haoping, "predict", "-", "--model", self.name, "--format", "jsonl"]
        output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
        results = [json.loads(line) for line in output.split("\n") if line]
        assert len(results) == len(texts)
        return results


def f1(right: int, found: int, true: int) -> float:
    return 200 * right / max(found + true, 1)


def micro_f1(truth: list[set[Hashable]], found: list[set[Hashable]]) -> str:
    right = sum(len(a & b) for a, b in zip(truth, found, strict=True))
    said, true = sum(map(len, found)), sum(map(len, truth))
    precision, recall = (100 * right / max(count, 1) for count in (said, true))
    return f"{f1(right, said, true):.1f} (precision {precision:.1f}, recall {recall:.1f}, of {true})"


def label_scores(truth: list[str], results: Rows) -> str:
    said = [result["label"] for result in results]
    right = Counter(a for a, b in zip(truth, said, strict=True) if a == b)
    each = {name: f1(right[name], said.count(name), truth.count(name)) for name in CLASSES}
    weighted = sum(score * truth.count(name) for name, score in each.items()) / len(truth)
    gaps = [0.0] * (CONFIDENCE_BINS + 1)
    for label, result in zip(truth, results, strict=True):
        confidence = max(result["scores"].values()) if result["scores"] else 0
        gaps[int(confidence * CONFIDENCE_BINS)] += confidence - (label == result["label"])
    classes = ", ".join(f"{name} {score:.1f}" for name, score in each.items())
    error = 100 * sum(map(abs, gaps)) / len(truth)
    return f"weighted {weighted:.1f}, macro {sum(each.values()) / 3:.1f} ({classes}), calibration error {error:.1f}"


def opinions(mentions: Rows, only: list[str] | None = None) -> set[Hashable]:
    kept = (mention for mention in mentions if mention["aspect"] and mention["polarity"] != "neutral")
    return {(mention["aspect"], mention["polarity"]) for mention in kept if only is None or mention["aspect"] in only}


def issues(row: Row) -> set[Hashable]:
    return set(row["issues"]) if "issues" in row else {mention["issue"] for mention in row["aspects"]} - {None}


def read_from_text(model: Model, name: str, rows: Rows) -> None:
    results = model.predict([row["text"] for row in rows])
    print(f"{name}, label: {label_scores([row['label'] for row in rows], results)}")
    measures: dict[str, Callable[[Row], set[Hashable]]] = {
        "aspects": lambda row: opinions(row["opinions"] if "opinions" in row else row["aspects"]),
        "issues": issues,
    }
    if "alerts" in rows[0]:
        measures["alerts"] = lambda row: {alert["kind"] for alert in row["alerts"]}
    for measure, take in measures.items():
        print(f"{name}, {measure}: {micro_f1(list(map(take, rows)), list(map(take, results)))}")


def polarity(model: Model, name: str, rows: list[corpus.Rated]) -> None:
    right: Counter[str] = Counter()
    for row, result in zip(rows, model.predict([row.text for row in rows]), strict=True):
        scores = result["scores"]
        right[row.source] += bool(scores) and (scores["positive"] > scores["negative"]) == (row.label == "positive")
    counts = Counter(row.source for row in rows)
    sources = ", ".join(f"{source} {100 * right[source] / count:.1f}" for source, count in sorted(counts.items()))
    print(f"{name}, polarity: {100 * right.total() / len(rows):.2f} of {len(rows)} ({sources})")


def public_aspects(model: Model, sets: dict[str, Rows]) -> None:
    pooled: tuple[list[set[Hashable]], list[set[Hashable]]] = ([], [])
    for name, rows in sets.items():
        truth = [opinions(row["opinions"], SHARED_ASPECTS) for row in rows]
        found = [opinions(result["aspects"], SHARED_ASPECTS) for result in model.predict([row["text"] for row in rows])]
        print(f"{name}, four aspects: {micro_f1(truth, found)}")
        pooled[0].extend(truth)
        pooled[1].extend(found)
    if len(sets) > 1:
        print(f"pooled, four aspects: {micro_f1(*pooled)}")


def main(model: Model, data: Path, work: Path, split: str, limit: int | None) -> None:
    read_from_text(model, "held-out labels", corpus.read_lines(work / "dev-marked.jsonl"))
    read_from_text(model, "electrical-dev", corpus.read_lines(data / "aspects" / "electrical-dev.jsonl"))
    for name in ("jd-electrical", "jd-general", "two-class", "dianping")[: None if split == "test" else 3]:
        rows = [row for row in corpus.read_rated(data / name / f"{split}.csv") if row.label != "neutral"]
        if limit != 0:
            polarity(model, name, sorted(rows, key=lambda row: corpus.key(row.text))[:limit])
    files = {name: data / "aspects" / f"{name}-test.jsonl" for name in corpus.ASPECT_SETS}
    if split == "dev":
        files = {"held-out public rows": work / "dev-public.jsonl"}
    public_aspects(model, {name: corpus.read_lines(path) for name, path in files.items()})


if __name__ == "__main__":
    haoping, name, data, work, split, *limit = sys.argv[1:]
    main(Model(haoping, name), Path(data), Path(work), split, int(limit[0]) if limit else None)
