"""How right a contestant's scores are, and how near to those in f32."""

import statistics
from collections.abc import Collection

from measure import Column, Scores, Trials
from reviews import Review


def best_label(scores: Scores, among: Collection[str]) -> str | None:
    """None for a review that got no scores."""
    return max(among, key=scores.__getitem__) if scores else None


def accuracy(scores: list[Scores], reviews: list[Review], among: Collection[str]) -> str:
    """On the reviews that have one of these labels, choosing between these labels only."""
    pairs = zip(scores, reviews, strict=True)
    right = [best_label(row, among) == review.label for row, review in pairs if review.label in among]
    return f"{statistics.mean(right):.1%}" if right else ""


def same_label(scores: list[Scores], reference: list[Scores]) -> str:
    pairs = zip(scores, reference, strict=True)
    return f"{statistics.mean(best_label(row, exact) == best_label(exact, exact) for row, exact in pairs):.1%}"


def differences(scores: list[Scores], reference: list[Scores]) -> list[float]:
    """Each review's largest difference in a probability. A missing score counts as 0."""
    return [
        max(abs(row.get(label, 0.0) - exact[label]) for label in exact)
        for row, exact in zip(scores, reference, strict=True)
    ]


def columns(trials: Trials, reviews: list[Review], reference: list[Scores]) -> dict[str, Column]:
    labels = reference[0].keys()
    scores = {name: runs[0].scores for name, runs in trials.items()}
    found: dict[str, Column] = {
        "Same label as f32": lambda name: same_label(scores[name], reference),
        "Mean difference from f32": lambda name: f"{statistics.mean(differences(scores[name], reference)):.4f}",
    }
    if known := sum(review.label in labels for review in reviews):
        header = f"Accuracy on {known:,} (f32: {accuracy(reference, reviews, labels)})"
        found[header] = lambda name: accuracy(scores[name], reviews, labels)
    return found
