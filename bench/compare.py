"""Runs haoping and its peers on the same threads, weights and reviews, and prints the results."""

import argparse
import os
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import builtin
import predict
import scaling
import small
import train
import vectors
import width
from arena import Arena
from cache import work_folder

TARGETS: dict[str, Callable[[Arena], None]] = {
    "train-ebla": partial(train.compare, "ebla"),
    "train-encoder": partial(train.compare, "encoder"),
    "ebla": predict.ebla,
    "bert": predict.bert,
    "single": predict.single,
    "start": predict.start,
    "builtin": builtin.compare,
    "threads": scaling.compare,
    "parity": predict.parity,
}
PARTS = TARGETS | {"small": small.compare, "vectors": vectors.compare, "width": width.survey}
CONTESTANTS = ["haoping", "openvino", "onnxruntime", "ctranslate2", "pytorch", "fasttext", "snownlp"]


def some_of(choices: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return text.split(",")

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    return Path(text).resolve()


def data_folder(text: str) -> Path:
    for name in ("train", "dev", "test"):
        existing(f"{text}/{name}.csv")
    return existing(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add, default = parser.add_argument, "(default: %(default)s)"
    add("data", type=data_folder, help="a folder with train.csv, dev.csv and test.csv (columns text and label)")
    add("--parts", type=some_of(list(PARTS)), default=list(TARGETS), help=f"some of {','.join(PARTS)}")
    add("--only", type=some_of(CONTESTANTS), default=CONTESTANTS, help=f"some of {','.join(CONTESTANTS)}")
    add("--avx2", choices=["vnni", "plain"], help="hide AVX-512 from all, and with `plain` also AVX-VNNI")
    add("--haoping", type=existing, help="the binary (default: cargo build --release)")
    add("--example", type=existing, help="the built example `timing` (default: cargo build --release)")
    add("--encoder", default="google-bert/bert-base-chinese", help="a hub name or folder")
    add("--model", help="a fine-tuned BERT classifier (default: the encoder with a random head)")
    add("--ebla", type=existing, help="a trained ebla (default: one trained for four steps)")
    add("--more-reviews", type=existing, nargs="+", default=[], help="further CSV files for the built-in model")
    add("--threads", type=positive, default=os.cpu_count(), help=default)
    add("--rounds", type=positive, default=3, help=default)
    add("--train-reviews", type=positive, default=128, help=default)
    add("--predict-reviews", type=positive, default=500, help=default)
    add("--rows", type=positive, default=100_000, help=f"the largest input of `width` {default}")
    add("--works", type=re.compile, default=re.compile(""), help="a pattern for the rows of `width` to run")
    add("--python", help="for `width`: a Python with haoping's release wheel and its `spark` extra")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    # The tokenisers' own thread pool must keep to the limit too.
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(options.threads)
    with tempfile.TemporaryDirectory(dir=work_folder()) as scratch:
        arena = Arena(options, Path(scratch))
        arena.cpu.print_peaks()
        for part in options.parts:
            PARTS[part](arena)


if __name__ == "__main__":
    main()
