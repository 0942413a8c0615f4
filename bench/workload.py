"""The weights and reviews that all contestants share, and one trial of each on them."""

import json
import statistics
from functools import cached_property
from pathlib import Path

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

import shapes
from cache import made_from
from cpu import Cpu
from measure import HERE, Process, Scores, Trial, run, run_script
from reviews import Review, write_reviews, write_texts

# The padded tokens in a batch at which each peer was fastest.
BATCH_TOKENS = {"openvino": 512, "onnxruntime": 256, "ctranslate2": 256, "pytorch": 512}
EBLA_BATCH_TOKENS = {"openvino": 1024, "onnxruntime": 256, "pytorch": 1024}


def model_folder(name_or_folder: str) -> Path:
    if Path(name_or_folder).is_dir():
        return Path(name_or_folder).resolve()
    files = ["*.json", "vocab.txt", "model.safetensors"]
    return Path(snapshot_download(name_or_folder, allow_patterns=files))


def sorted_runs(lengths: dict[Review, int], count: int, size: int) -> list[Review]:
    """About `count` reviews, as evenly spaced runs of the sorted whole.

    Their batches need as little padding as those of a large file, where a random sample's would need more.
    """
    ordered = sorted(lengths, key=lengths.__getitem__)
    whole = len(ordered) // size
    wanted = min(whole, max(1, count // size))
    starts = (size * int((index + 0.5) * whole / wanted) for index in range(wanted))
    return [review for start in starts for review in ordered[start : start + size]] or ordered


def read_scores(process: Process) -> list[Scores]:
    """From `haoping predict --format jsonl`."""
    return [json.loads(row)["scores"] or {} for row in process.stdout.rstrip("\n").split("\n")]


class Model:
    def __init__(self, folder: Path, calibration: Path) -> None:
        self.folder = folder
        self.calibration = calibration
        self.is_ebla = bool(shapes.ebla_manifest(folder))
        self.labels = shapes.labels(folder)
        self.operations = shapes.operations_per_token(folder, self.is_ebla)
        self.batch_tokens = EBLA_BATCH_TOKENS if self.is_ebla else BATCH_TOKENS

    def prepared(self, what: str) -> Path:
        inputs = [self.folder, self.calibration]
        sources = [*inputs, *(HERE / script for script in ("prepare.py", "networks.py", "onnx_attention.py"))]
        return made_from(what, sources, lambda out: run_script("prepare.py", what, *inputs, out))

    @cached_property
    def tokenizer(self) -> Path:
        return self.prepared("tokenizer") / "tokenizer.json"

    def lengths(self, reviews: list[Review]) -> dict[Review, int]:
        encodings = Tokenizer.from_file(str(self.tokenizer)).encode_batch_fast([review.text for review in reviews])
        return dict(zip(reviews, map(len, encodings), strict=True))


class Sample:
    """Reviews for one model."""

    def __init__(self, model: Model, reviews: list[Review], file: Path, cpu: Cpu) -> None:
        self.model = model
        self.reviews = reviews
        self.file = write_reviews(file, reviews)
        self.cpu = cpu
        self.tokens = sum(map(model.lengths(reviews).__getitem__, reviews))

    def __str__(self) -> str:
        return f"{len(self.reviews):,} reviews of {self.tokens / len(self.reviews):.0f} tokens on average"

    def trial(self, mode: str, process: Process) -> Trial:
        report = process.report()
        scores = [dict(zip(self.model.labels, row, strict=True)) for row in report["probabilities"]]
        seconds = process.seconds if mode == "start" else statistics.median(report["seconds"])
        return Trial(1 if mode == "single" else self.tokens, seconds, process.peak_mb, scores)

    def peer(self, peer: str, precision: str, mode: str, batch_tokens: int | None = None) -> Trial:
        model = self.model
        export = "onnxruntime_without_vnni" if peer == "onnxruntime" and self.cpu.lacks_vnni else peer
        weights = model.folder if peer == "pytorch" else model.prepared(export)
        settings = ["--threads", self.cpu.threads, "--batch-tokens", batch_tokens or model.batch_tokens[peer]]
        files = [weights, model.tokenizer, self.file, "--compiled", self.file.parent]
        return self.trial(mode, run_script("predict_peer.py", peer, precision, mode, *files, *settings))

    def command(self, haoping: Path, threads: int, *flags: str) -> Trial:
        settings = ["--model", self.model.folder, "--format", "jsonl", "--threads", threads, *flags]
        process = run(haoping, "predict", self.file, *settings)
        return Trial(self.tokens, process.seconds, process.peak_mb, read_scores(process))

    def one_at_a_time(self, example: Path) -> Trial:
        texts = write_texts(self.file.with_suffix(".json"), self.reviews)
        return self.trial("single", run(example, "single", self.model.folder, texts, self.cpu.threads))

    @cached_property
    def reference(self) -> list[Scores]:
        """What PyTorch gives in f32. ebla's reviews go one by one, so that its LSTM reads no padding."""

        def make(out: Path) -> None:
            scores = self.peer("pytorch", "f32", "bulk", 1 if self.model.is_ebla else None).scores
            (out / "scores.json").write_text(json.dumps(scores))

        sources = [self.model.folder, self.model.tokenizer, self.file, HERE / "networks.py"]
        return shapes.read_json(made_from("reference", sources, make) / "scores.json")
