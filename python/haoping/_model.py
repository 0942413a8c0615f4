"""A model, and training."""

from __future__ import annotations

import functools
import gc
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from . import _inputs, _native
from ._types import AnalyzeOptions, ColumnOptions, Device, LearningOptions, Precision, Prediction, StrPath, TrainOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Recipe(NamedTuple):
    """All that it takes to load a model again, in any process."""

    name: str
    terms: str | None
    threads: int | None
    precision: Precision
    device: Device
    max_tokens: int | None
    labels: Sequence[str] | None

    def load(self, expected_hash: str | None = None) -> _native.Model:
        options = self._asdict()
        native = _native.Model(options.pop("name"), options.pop("terms"), _inputs.arguments(options))
        if expected_hash is not None and weights_hash(native) != expected_hash:
            raise ValueError(f"{self.name} has other weights here than when it was first loaded; load it anew")
        return native


def weights_hash(native: _native.Model) -> str:
    return str(json.loads(native.info())["hash"])


def _parse(lines: bytes) -> list[Prediction]:
    """Results hold no cycles, and the collector's searches among them would take as long as making them."""
    was_collecting = gc.isenabled()
    try:
        # Another thread may have turned it off for now, and will turn it on again.
        if was_collecting:
            gc.disable()
        return json.loads(b"[%b]" % lines.replace(b"\n", b","))
    finally:
        if was_collecting:
            gc.enable()


@functools.lru_cache(maxsize=4)
def restore(recipe: Recipe, expected_hash: str) -> Model:
    """A worker that is sent a model with every task loads it once."""
    return Model._of(recipe, expected_hash)


class Model:
    """The built-in model, a folder that training wrote, or a Hugging Face classifier's folder or hub name.

    `terms` is a TOML file of your own aspects and issues. The other options are those of the command line.
    """

    def __init__(
        self,
        name: StrPath = _native.BUILTIN_NAME,
        *,
        terms: StrPath | None = None,
        threads: int | None = None,
        precision: Precision = "auto",
        device: Device = "auto",
        max_tokens: int | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(name, str) or (name != _native.BUILTIN_NAME and Path(name).is_dir()):
            name = str(Path(name).resolve())
        listed = None if terms is None else _native.read_terms(str(Path(terms)))
        names = labels if labels is None or isinstance(labels, str) else tuple(labels)
        self._recipe = Recipe(name, listed, threads, precision, device, max_tokens, names)
        self._loaded = self._recipe.load()

    @classmethod
    def _of(cls, recipe: Recipe, expected_hash: str | None = None) -> Model:
        model = cls.__new__(cls)
        model._recipe, model._loaded = recipe, recipe.load(expected_hash)
        return model

    @property
    def _ready(self) -> _native.Model:
        """Threads do not survive a fork, so a child loads the model again."""
        if self._loaded.is_inherited():
            self._loaded = self._recipe.load(weights_hash(self._loaded))
        return self._loaded

    def __reduce__(self) -> tuple[object, ...]:
        return restore, (self._recipe, weights_hash(self._loaded))

    def __repr__(self) -> str:
        return f"haoping.Model({self._recipe.name!r})"

    @property
    def labels(self) -> list[str]:
        return self._loaded.labels()

    @property
    def info(self) -> dict[str, Any]:
        """Its `name`, `hash`, `architecture`, `trained_on`, held-out `scores`, and the `aspects` that it finds."""
        return json.loads(self._loaded.info())

    @overload
    def predict(self, texts: str | float | None, *, explain: bool = False) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, texts: Iterable[object], *, explain: bool = False) -> list[Prediction]: ...
    def predict(self, texts: object, *, explain: bool = False) -> Prediction | list[Prediction]:
        """One result for a string, and a list in the same order for a list or a pandas, Polars or Arrow column.

        None and NaN get the status "empty". `explain` marks the words that drove each verdict, and is far slower.
        """
        if isinstance(texts, str) or _inputs.is_missing(texts):
            return self.predict([texts], explain=explain)[0]
        results: list[Prediction] = []
        self._ready.predict(_inputs.texts(texts), bool(explain), lambda lines: results.extend(_parse(lines)))
        return results

    def evaluate(self, reviews: StrPath | Any, **options: Unpack[ColumnOptions]) -> dict[str, Any]:
        """Measures the model on a file or a table of labelled or star-rated reviews, as `evaluate --json` does."""
        return json.loads(self._ready.evaluate(_inputs.reviews(reviews, "the table"), _inputs.arguments(options)))

    def analyze(self, reviews: StrPath | Any, output: StrPath, **options: Unpack[AnalyzeOptions]) -> dict[str, Any]:
        """Writes report.html, reviews.xlsx and summary.json into `output`, and returns the summary.

        `reviews` is a file, a table, or a list of them.
        """
        parts = reviews if isinstance(reviews, list | tuple) else [reviews]
        if not parts:
            raise ValueError("the list of review files is empty")
        names = ["table"] if len(parts) == 1 else [f"table {number + 1}" for number in range(len(parts))]
        sources = [_inputs.reviews(part, name) for part, name in zip(parts, names, strict=True)]
        return json.loads(self._ready.analyze(sources, os.fspath(output), _inputs.arguments(options)))

    def train(
        self,
        reviews: StrPath | Any,
        output: StrPath,
        *,
        dev: StrPath | Any = None,
        test: StrPath | Any = None,
        **options: Unpack[LearningOptions],
    ) -> Model:
        """Adapts a copy of this model to `reviews`, saves it as `output` and returns it.

        `haoping.train` makes a new model instead.
        """
        recipe = self._recipe
        inherited = {"threads": recipe.threads, "max_tokens": recipe.max_tokens, "init": recipe.name}
        folder = _train(reviews, output, dev, test, {**inherited, **options})
        return self._of(recipe._replace(name=folder, max_tokens=None, labels=None))


def train(
    reviews: StrPath | Any,
    output: StrPath,
    *,
    dev: StrPath | Any = None,
    test: StrPath | Any = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Trains a model on a file or a table of labelled or star-rated reviews, saves it as `output` and returns it.

    The options are those of `haoping train`. Ctrl-C saves a checkpoint, from which `resume=True` goes on.
    """
    folder = _train(reviews, output, dev, test, options)
    return Model(folder, threads=options.get("threads"), precision=options.get("precision") or "auto")


def _train(reviews: object, output: StrPath, dev: object, test: object, options: Mapping[str, object]) -> str:
    def held_out(rows: object, split: str) -> str | tuple[str, bytes] | None:
        return None if rows is None else _inputs.reviews(rows, f"the {split} table")

    folder = str(Path(output).resolve())
    arguments = _inputs.arguments({**options, "output": folder})
    _native.train(_inputs.reviews(reviews, "a table"), held_out(dev, "dev"), held_out(test, "test"), arguments)
    return folder
