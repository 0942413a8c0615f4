"""Scores reviews with SnowNLP, or with jieba and fastText, on several processes. `fit` trains fastText.

Writes a line of JSON for each review, and prints the seconds that scoring took once all was loaded.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from reviews import read_reviews, shuffled

Scorer = Callable[[list[str]], list[dict[str, float]]]
LABEL = "__label__"
CHUNKS_PER_PROCESS = 16
# Set before the workers are forked, so that they share what is loaded.
scorer: Scorer


def cutter() -> Callable[[str], str]:
    import jieba

    jieba.initialize()
    # Guessing unknown words takes time, and does not make fastText more accurate.
    return lambda text: " ".join(jieba.cut(text.lower().replace("\n", " "), HMM=False))


def fit(reviews: Path, model: Path) -> None:
    import fasttext

    cut = cutter()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"{LABEL}{review.label} {cut(review.text)}\n" for review in shuffled(reviews))
        file.flush()
        trained = fasttext.train_supervised(file.name, dim=32, epoch=25, lr=0.1, wordNgrams=2, bucket=200_000, thread=1)
    trained.save_model(str(model))


def fasttext_scorer(model: Path) -> Scorer:
    import fasttext

    cut, classifier = cutter(), fasttext.load_model(str(model))

    def score(texts: list[str]) -> list[dict[str, float]]:
        rows = zip(*classifier.predict(list(map(cut, texts)), k=-1), strict=True)
        return [{n.removeprefix(LABEL): p for n, p in zip(names, odds.tolist(), strict=True)} for names, odds in rows]

    return score


def snownlp_scorer() -> Scorer:
    from snownlp.sentiment import classify

    return lambda texts: [{"positive": p, "negative": 1 - p} for p in map(classify, texts)]


def lines(texts: list[str]) -> str:
    return "".join(json.dumps(scores) + "\n" for scores in scorer(texts))


def main() -> None:
    global scorer
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["fit", "fasttext", "snownlp"])
    parser.add_argument("reviews", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", type=Path, help="fastText's")
    parser.add_argument("--processes", type=int, default=1)
    options = parser.parse_args()
    if options.peer == "fit":
        return fit(options.reviews, options.out)

    scorer = fasttext_scorer(options.model) if options.peer == "fasttext" else snownlp_scorer()
    texts = [review.text for review in read_reviews(options.reviews)]
    size = 1 + len(texts) // (CHUNKS_PER_PROCESS * options.processes)
    with multiprocessing.get_context("fork").Pool(options.processes) as pool, options.out.open("w") as out:
        start = time.perf_counter()
        out.writelines(pool.imap(lines, (texts[first : first + size] for first in range(0, len(texts), size))))
        print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
