"""The shapes of results and of keyword arguments. Offsets count characters, as in a slice."""

from collections.abc import Sequence
from datetime import date
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | PathLike[str]
Precision: TypeAlias = Literal["auto", "f32", "int8"]
Device: TypeAlias = Literal["auto", "cpu", "cuda"]


class _Excerpt(TypedDict):
    start: int
    end: int
    text: str


class Mention(_Excerpt):
    """An opinion of one aspect, with the clause that shows it."""

    aspect: str
    polarity: Literal["positive", "negative"]
    issue: str | None


class Alert(_Excerpt):
    """A clause that someone must read today."""

    kind: Literal["danger", "legal"]


class Mark(_Excerpt):
    """A word that drove the verdict."""

    weight: float


class _Explained(TypedDict, total=False):
    explanation: list[Mark]


class Prediction(_Explained):
    """`label` and `scores` are None unless the status is "ok"."""

    status: Literal["ok", "empty", "placeholder", "too_long"]
    label: str | None
    scores: dict[str, float] | None
    aspects: list[Mention]
    alerts: list[Alert]


class ColumnOptions(TypedDict, total=False):
    """Each column is a header, a number from 1, or "none". One that is left out is looked for."""

    text_column: str | int
    label_column: str | int
    stars_column: str | int
    date_column: str | int
    product_column: str | int
    id_column: str | int
    labels: Sequence[str]


class AnalyzeOptions(ColumnOptions, total=False):
    lang: Literal["zh", "en"]
    since: str | date
    until: str | date
    product: str | Sequence[str]
    collected: Literal["auto", "together", "by-rating"]
    explain: bool


class LearningOptions(ColumnOptions, total=False):
    resume: bool
    overwrite: bool
    aspects: StrPath
    epochs: int
    batch_size: int
    learning_rate: float
    warmup: float
    weight_decay: float
    clip: float
    dropout: float
    class_weights: bool
    freeze_layers: int
    keep: Literal["best-f1", "best-loss", "last"]
    patience: int
    seed: int
    max_tokens: int
    drop_repeats: bool
    two_class: bool
    threads: int
    precision: Precision
    device: Device


class TrainOptions(LearningOptions, total=False):
    init: StrPath
    arch: str
    preset: Literal["paper", "first-paper", "second-paper"]
    tokens: Literal["characters", "words"]
    drop_stop_words: bool
    encoder: StrPath
    vectors: StrPath
    random_vectors: bool
    embedding_size: int
    hidden_size: int
    layers: int
    pairs: int
    no_mask: bool
    norm: Literal["instance", "layer"]
    activation: Literal["gelu", "relu"]
    positions: Literal["one-hot", "sinusoid"]
