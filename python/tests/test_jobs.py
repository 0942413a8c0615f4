"""Evaluation, training and reports."""

import json
import re

import pandas
import polars
import pyarrow.csv
import pytest
from support import EXAMPLE, ROWS, TEXTS, TINY, command

import haoping
from haoping import _types


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """The start of the example."""
    path = tmp_path_factory.mktemp("export") / "reviews.csv"
    pandas.read_csv(EXAMPLE).head(80).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("read", [str, pandas.read_csv, polars.read_csv, pyarrow.csv.read_csv])
def test_a_file_and_its_table_are_evaluated_as_on_the_command_line(model, export, read):
    assert model.evaluate(read(export)) == json.loads(command("evaluate", export, "--json"))


def test_integer_labels_need_names_also_where_a_gap_made_them_floats(folder):
    table = pandas.DataFrame({"text": [*ROWS["text"], "还行"], "label": [1] * 4 + [0] * 4 + [None]})
    with pytest.raises(ValueError, match="labels"):
        haoping.Model(folder).evaluate(table)
    scores = haoping.Model(folder).evaluate(table, labels=["negative", "positive"])
    assert (scores["rows"], scores["accuracy"], scores["dropped"]["unlabelled"]) == (8, 1, 1)


def test_a_report_is_that_of_the_command_line(model, export, tmp_path):
    summary = model.analyze(export, tmp_path / "python", lang="en", product=["破壁机", "炸锅"])
    command("analyze", export, "-o", tmp_path / "command", "--lang=en", "--product=破壁机", "--product=炸锅")
    assert summary == json.loads((tmp_path / "command/summary.json").read_bytes())
    assert (tmp_path / "python/report.html").read_bytes() == (tmp_path / "command/report.html").read_bytes()


def test_a_table_with_parsed_dates_gives_the_findings_of_its_file(model, export, tmp_path):
    table = pandas.read_csv(export, parse_dates=["评价时间"])
    since = table["评价时间"].median().date()
    of_table, of_file = (model.analyze(reviews, tmp_path, since=since) for reviews in (table, export))
    assert {**of_table, "inputs": None} == {**of_file, "inputs": None}


def test_training_gives_the_model_that_the_command_line_does(tmp_path, caplog):
    path = tmp_path / "rows.csv"
    pandas.DataFrame(ROWS).to_csv(path, index=False)
    with caplog.at_level("INFO", "haoping"):
        trained = haoping.train(ROWS, tmp_path / "python", dev=ROWS, test=path, epochs=2, seed=7, **TINY)
    options = "--arch textcnn --tokens characters --random-vectors --embedding-size 8 --hidden-size 8 --epochs 2"
    command("train", path, "--dev", path, "-o", tmp_path / "command", "--seed=7", *options.split())
    assert trained.info["hash"] == haoping.Model(tmp_path / "command").info["hash"]
    assert trained.info["scores"]["evaluation"]["accuracy"] == trained.evaluate(ROWS)["accuracy"]
    assert "epoch 2" in caplog.text and "8 dev rows are also trained on" in caplog.text


def test_a_model_is_adapted_as_a_copy(folder, tmp_path):
    model, flipped = haoping.Model(folder), {**ROWS, "label": ROWS["label"][::-1]}
    before, options = model.predict(TEXTS), {"dev": flipped, "epochs": 60, "learning_rate": 0.02}
    adapted = model.train(flipped, tmp_path / "adapted", **options)
    assert adapted.evaluate(flipped)["accuracy"] == 1
    assert model.predict(TEXTS) == before
    assert haoping.train(flipped, tmp_path / "by-init", init=folder, **options).info["hash"] == adapted.info["hash"]


def test_mistakes_raise_ordinary_exceptions_and_harm_nothing(folder, tmp_path):
    model = haoping.Model(folder)
    with pytest.raises(FileExistsError, match="already holds a model"):
        haoping.train(ROWS, folder, **TINY)
    with pytest.raises(TypeError, match="unexpected keyword argument 'learn_rate'"):
        haoping.train(ROWS, tmp_path / "new", learn_rate=0.1)
    with pytest.raises(ValueError, match="arch"):
        model.train(ROWS, tmp_path / "new", arch="rcnn")
    with pytest.raises(FileNotFoundError, match="no-such.csv"):
        model.analyze("no-such.csv", tmp_path / "new")
    with pytest.raises(ValueError, match="has no column"):
        model.evaluate(ROWS, text_column="review")
    with pytest.raises(ValueError, match="different lengths"):
        model.evaluate({"text": ["好", "差"], "label": ["positive"]})
    with pytest.raises(TypeError, match="dict of columns"):
        model.evaluate(ROWS["text"])
    assert list(tmp_path.iterdir()) == [folder]
    assert haoping.Model(folder).info == model.info


@pytest.mark.parametrize(("name", "options"), [("train", _types.TrainOptions), ("analyze", _types.AnalyzeOptions)])
def test_every_typed_option_exists(name, options):
    flags = {flag.replace("-", "_") for flag in re.findall(r"--([\w-]+)", command(name, "--help"))}
    assert set(options.__annotations__) <= flags
