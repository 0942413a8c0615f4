import gc
import io

import numpy
import pandas
import polars
import pyarrow
import pytest
from support import FIXTURES, TEXTS, command_results

import haoping


def test_results_are_those_of_the_command_line(terms):
    results = haoping.Model(terms=terms).predict(TEXTS, explain=True)
    assert results == command_results(TEXTS, "--explain", "--terms", terms)
    assert [result["status"] for result in results] == ["ok", "ok", "placeholder", "empty", "too_long"]
    assert "bluetooth" in [mention["aspect"] for mention in results[1]["aspects"]]
    assert results[0]["explanation"]


def test_options_reach_the_model():
    folder = FIXTURES / "bert"
    results = haoping.Model(folder, precision="f32", max_tokens=4, threads=1).predict(TEXTS[:2])
    assert results == command_results(TEXTS[:2], "--model", folder, "--precision=f32", "--max-tokens=4")
    assert results != haoping.Model(folder).predict(TEXTS[:2])


def test_the_garbage_collector_is_left_as_it_was(model):
    for switch, is_on in [(gc.disable, False), (gc.enable, True)]:
        switch()
        model.predict("很好")
        assert gc.isenabled() is is_on


def test_a_long_list_keeps_its_order(model):
    texts = ["很好", "", "太差了"]
    assert model.predict(texts * 700) == model.predict(texts) * 700


def test_one_text_gives_one_result(model):
    assert model.predict(TEXTS[0]) == model.predict(TEXTS)[0]
    assert [model.predict(missing)["status"] for missing in (None, float("nan"), pandas.NA)] == ["empty"] * 3
    assert model.predict([]) == []


@pytest.mark.parametrize(
    "column",
    [
        tuple,
        iter,
        lambda texts: [float("nan") if text is None else text for text in texts],
        lambda texts: numpy.array(texts, dtype=object),
        lambda texts: pandas.Series(texts, index=["columns", "b", "a"]),
        lambda texts: pandas.Series(texts, dtype="string"),
        lambda texts: pandas.Series(texts, dtype="category"),
        polars.Series,
        pyarrow.array,
        lambda texts: pyarrow.array(texts).dictionary_encode(),
        lambda texts: pyarrow.chunked_array([texts[:2], texts[2:]]),
    ],
)
def test_any_kind_of_column_is_read_in_order_with_its_gaps(model, column):
    assert model.predict(column(["很好", None, "太差"])) == [model.predict(text) for text in ("很好", "", "太差")]


def test_a_column_that_pandas_found_blank_is_empty_reviews(model):
    blank = pandas.read_csv(io.StringIO("id,text\n1,\n2,\n"))["text"]
    assert [result["status"] for result in model.predict(blank)] == ["empty", "empty"]


def test_a_number_among_texts_is_a_review_and_the_list_is_not_changed(model):
    texts = ["很好", 666, None]
    assert model.predict(texts)[1] == model.predict("666")
    assert texts == ["很好", 666, None]


def test_a_long_list_keeps_its_order_over_many_rounds(model):
    texts = ["很好", "", "用了两天就坏了"]
    assert model.predict(texts * 400) == model.predict(texts) * 400


def test_half_an_emoji_leaves_offsets_true(terms):
    text = "\ud83d很好看，蓝牙太差了老是连不上"
    mentions = [found for found in haoping.Model(terms=terms).predict(text)["aspects"] if found["start"] > 0]
    assert mentions
    assert all(text[mention["start"] : mention["end"]] == mention["text"] for mention in mentions)


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (pandas.DataFrame({"text": ["好"]}), "table"),
        (polars.DataFrame({"text": ["好"]}), "table"),
        (pyarrow.table({"text": ["好"]}), "table"),
        ({"text": ["好"]}, "table"),
        ({"好", "差"}, "set"),
        ("好".encode(), "bytes"),
        (["好", ["差"]], "item 1 is of type list"),
        (pandas.Series([5, 1]), "item 0 is of type int"),
        (5, "int"),
    ],
)
def test_what_is_no_column_of_texts_is_refused(model, texts, said):
    with pytest.raises(TypeError, match=said):
        model.predict(texts)


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({"name": "no-such-folder"}, FileNotFoundError, "no-such-folder"),
        ({"name": FIXTURES}, FileNotFoundError, "not a model"),
        ({"name": FIXTURES / "make.py"}, NotADirectoryError, "is a file"),
        ({"terms": "no-such.toml"}, FileNotFoundError, "no-such.toml"),
        ({"terms": FIXTURES / "make.py"}, ValueError, "terms"),
        ({"threads": 0}, ValueError, "threads"),
        ({"precision": "f16"}, ValueError, "f32"),
        ({"labels": ["a,b", "c"]}, ValueError, "comma"),
    ],
)
def test_a_model_that_cannot_load_raises_an_ordinary_exception(options, error, said):
    with pytest.raises(error, match=said):
        haoping.Model(**options)
