"""TF-IDF on a platform whose ratings it has not seen: `baseline.py DATA`. It needs scikit-learn."""

import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import corpus


def trained(data: Path) -> Pipeline:
    rows = [row for row in corpus.rated(data) if row.label != "neutral" and row.source != "dianping-tiny"]
    words = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=3, sublinear_tf=True)
    model = make_pipeline(words, LogisticRegression(C=4, solver="liblinear", dual=True))
    return model.fit([row.text for row in rows], [row.label for row in rows])


if __name__ == "__main__":
    data = Path(sys.argv[1])
    test = list(corpus.read_rated(data / "dianping" / "test.csv"))
    print(
        f"dianping, polarity: {100 * trained(data).score([row.text for row in test], [row.label for row in test]):.2f}"
    )
