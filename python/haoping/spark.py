"""Predictions as columns of a Spark DataFrame. Needs PySpark and PyArrow, and haoping on every executor."""

import atexit
import functools
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow
import pyarrow.json
from pyspark import SparkContext, SparkFiles, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import ArrayType, DataType, DoubleType, IntegerType, StringType, StructField, StructType

from . import _inputs
from ._model import Model, restore, weights_hash

__all__ = ["predict"]

# Whatever else lies in a model's folder, such as checkpoints or data, stays on the driver.
_TEXT_FILES = ["haoping.json", "vocabulary.json", "config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt"]
_WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]


def predict(
    frame: DataFrame, column: str, model: Model | None = None, *, prefix: str = "", explain: bool = False
) -> DataFrame:
    """`frame` with the columns status, label, scores, aspects and alerts for the reviews in `column`.

    `prefix` starts each new column's name, and `explain` adds the column explanation.
    """
    model = model or Model(threads=1)
    results = _result_type(model.labels, explain)
    added = [prefix + name for name in results.names]
    place = _text_place(frame, column, added)
    recipe, expected_hash, schema = model._recipe, weights_hash(model._loaded), to_arrow_schema(results)
    # Only a folder has an absolute name. Executors have the built-in model, and fetch a hub's.
    is_folder = Path(recipe.name).is_absolute()
    shipped = _ship(frame.sparkSession.sparkContext, Path(recipe.name), expected_hash) if is_folder else None

    def add_results(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        task = TaskContext.get()
        name = SparkFiles.get(shipped) if shipped else recipe.name
        native = restore(recipe._replace(name=name, threads=task.cpus() if task else 1), expected_hash)._ready
        for batch in filter(len, batches):
            rounds: list[bytes] = []
            native.predict(_inputs.texts(batch.column(place)), explain, rounds.append)
            columns = [part.combine_chunks() for part in _table(b"\n".join(rounds), schema).columns]
            yield pyarrow.RecordBatch.from_arrays([*batch.columns, *columns], [*batch.schema.names, *schema.names])

    # mapInArrow fails on a name that holds a dot, or that two columns share.
    numbered = frame.toDF(*(f"column_{number}" for number in range(len(frame.columns))))
    return numbered.mapInArrow(add_results, StructType([*numbered.schema, *results])).toDF(*frame.columns, *added)


def _text_place(frame: DataFrame, column: str, added: list[str]) -> int:
    """Like Spark, this takes names in any case."""
    names = [name.lower() for name in frame.columns]
    if taken := [name for name in added if name.lower() in names]:
        raise ValueError(f'the frame already has the columns {taken}; give a prefix, such as prefix="predicted_"')
    if names.count(column.lower()) != 1:
        raise ValueError(f"the frame needs one column {column!r}, and its columns are {frame.columns}")
    place = names.index(column.lower())
    if not isinstance(kind := frame.schema[place].dataType, StringType):
        raise TypeError(f"the column {column!r} is of type {kind.simpleString()}, and reviews are strings")
    return place


def _result_type(labels: list[str], explain: bool) -> StructType:
    def struct(fields: dict[str, DataType]) -> StructType:
        return StructType([StructField(name, kind) for name, kind in fields.items()])

    def excerpts(**fields: DataType) -> ArrayType:
        return ArrayType(struct({**fields, "start": IntegerType(), "end": IntegerType(), "text": StringType()}))

    fields: dict[str, DataType] = {
        "status": StringType(),
        "label": StringType(),
        "scores": struct({label: DoubleType() for label in labels}),
        "aspects": excerpts(aspect=StringType(), polarity=StringType(), issue=StringType()),
        "alerts": excerpts(kind=StringType()),
    }
    return struct({**fields, "explanation": excerpts(weight=DoubleType())} if explain else fields)


def _table(lines: bytes, schema: pyarrow.Schema) -> pyarrow.Table:
    """Arrow reads the results itself, so none becomes a Python object."""
    return pyarrow.json.read_json(
        pyarrow.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
    )


@functools.cache
def _ship(context: SparkContext, folder: Path, _weights: str) -> str:
    """Sends a folder once for each set of weights that it has held, and returns its name on the executors."""
    # Executors fetch the archive when they start, which may be at any time while the driver lives.
    staging = tempfile.mkdtemp(prefix="haoping-")
    atexit.register(shutil.rmtree, staging, ignore_errors=True)
    archive = Path(staging, f"haoping-{uuid.uuid4().hex}.zip")
    weights = [name for name in _WEIGHT_FILES if (folder / name).exists()][:1]
    if not weights:
        raise FileNotFoundError(f"{folder} no longer holds the model, so it cannot be sent to the executors")
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for name in [name for name in _TEXT_FILES if (folder / name).exists()] + weights:
            packed.write(folder / name, name)
    context.addArchive(str(archive))
    return archive.name
