"""The weights and reviews that all contestants share, cached in the work folder."""

import hashlib
import json
import random
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from measure import Scores, Trial, note, run_script
from reviews import Review, read_reviews, write_reviews

WINDOW = 512
CALIBRATION_REVIEWS = 128


def model_folder(name_or_folder: str) -> Path:
    if Path(name_or_folder).is_dir():
        return Path(name_or_folder).resolve()
    files = ["*.json", "vocab.txt", "model.safetensors"]
    return Path(snapshot_download(name_or_folder, allow_patterns=files))


def shuffled(path: Path) -> list[Review]:
    reviews = read_reviews(path)
    random.Random(0).shuffle(reviews)
    return reviews


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def made_from(self, name: str, sources: list[Path], make: Callable[[Path], object]) -> Path:
        """A folder that `make` fills, once for each content of `sources`."""
        key = hashlib.sha256()
        for source in sources:
            for path in sorted(source.iterdir()) if source.is_dir() else [source]:
                if path.is_file():
                    with path.open("rb") as file:
                        key.update(hashlib.file_digest(file, "sha256").digest())
        folder = self.folder / f"{name}-{key.hexdigest()[:12]}"
        if not folder.exists():
            note(f"preparing {folder}")
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                unfinished = Path(scratch) / name
                unfinished.mkdir()
                make(unfinished)
                unfinished.rename(folder)
        return folder


class Prediction:
    """A classifier, and a sample of the test reviews that fit its window."""

    def __init__(self, data: Path, model: Path, has_head: bool, count: int, cache: Cache, scratch: Path) -> None:
        self.cache = cache
        calibration = shuffled(data / "train.csv")[:CALIBRATION_REVIEWS]
        self.calibration = write_reviews(scratch / "calibration.csv", calibration)
        self.model = model if has_head else self.prepared("random_classifier", model)
        self.tokenizer = self.prepared("plain_tokenizer", self.model) / "tokenizer.json"
        tokenizer = Tokenizer.from_file(str(self.tokenizer))
        lengths = {r: len(tokenizer.encode(r.text)) for r in shuffled(data / "test.csv")}
        self.reviews = [review for review, length in lengths.items() if length <= WINDOW][:count]
        self.tokens = sum(lengths[review] for review in self.reviews)
        self.file = write_reviews(scratch / "predict.csv", self.reviews)
        shortest = min(self.reviews, key=lengths.__getitem__)
        self.one_review = write_reviews(scratch / "one.csv", [shortest])

    def prepared(self, what: str, model: Path) -> Path:
        sources = [model, self.calibration, *code("prepare.py")]
        return self.cache.made_from(
            what, sources, lambda out: run_script("prepare.py", what, model, self.calibration, out)
        )

    @cached_property
    def labels(self) -> list[str]:
        config = json.loads((self.model / "config.json").read_text(encoding="utf-8"))
        names = config.get("id2label", {"0": "LABEL_0", "1": "LABEL_1"})
        return [names[str(index)] for index in range(len(names))]

    def weights(self, peer: str) -> Path:
        if peer.startswith("pytorch"):
            return self.model
        return self.prepared(peer.replace("-", "_"), self.model)

    def run_peer(self, peer: str, weights: Path, threads: int) -> Trial:
        files = [weights, self.tokenizer, self.file]
        process = run_script("predict_peer.py", peer, *files, "--threads", threads)
        result = json.loads(process.stdout.splitlines()[-1])
        scores = [dict(zip(self.labels, row, strict=True)) for row in result["probabilities"]]
        return Trial(self.tokens, result["seconds"], process.peak_mb, scores)

    def reference(self, threads: int) -> list[Scores]:
        """What transformers gives in f32."""

        def make(out: Path) -> None:
            scores = self.run_peer("pytorch-f32", self.model, threads).scores
            (out / "scores.json").write_text(json.dumps(scores))

        folder = self.cache.made_from("reference", [self.model, self.file, *code()], make)
        scores: list[Scores] = json.loads((folder / "scores.json").read_text())
        return scores


def code(*scripts: str) -> list[Path]:
    """The files that a cached result goes stale with."""
    return [Path(__file__).with_name(name) for name in ("requirements.txt", *scripts)]
