"""Trains gensim's skip-gram, and scores a classifier on its vectors and on haoping's."""

import argparse
import json
import time
import unicodedata
from pathlib import Path
from typing import Any

import jieba
import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reviews import read_reviews


def cut(path: Path) -> tuple[list[list[str]], list[str]]:
    """Each review's words, cleaned much as haoping cleans them, and the labels."""
    reviews = read_reviews(path)
    texts = (unicodedata.normalize("NFKC", review.text).lower() for review in reviews)
    words = [[word for word in jieba.cut(text) if word.strip()] for text in texts]
    return words, [review.label for review in reviews]


def means(vectors: Any, reviews: list[list[str]]) -> Any:
    """The vectors stay frozen, so that the classifier's accuracy is theirs."""
    return np.array([vectors.get_mean_vector(words or [""], pre_normalize=False) for words in reviews])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "own", "scratch"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    (train, train_labels), (dev, dev_labels) = cut(options.train), cut(options.dev)
    corpus = options.scratch / "words.txt"
    corpus.write_text("".join(" ".join(words) + "\n" for words in train), encoding="utf-8")

    start = time.perf_counter()
    # A corpus file is gensim's fastest form: its threads read it without Python.
    model = Word2Vec(corpus_file=str(corpus), sg=1, epochs=8, workers=options.threads)
    seconds = time.perf_counter() - start

    def accuracy(vectors: Any) -> float:
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        classifier.fit(means(vectors, train), train_labels)
        return float(classifier.score(means(vectors, dev), dev_labels))

    own = KeyedVectors.load_word2vec_format(options.own, binary=True)
    print(json.dumps({"seconds": seconds, "gensim": accuracy(model.wv), "haoping": accuracy(own)}))


if __name__ == "__main__":
    main()
