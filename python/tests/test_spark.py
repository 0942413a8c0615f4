"""On a real cluster of two executors, each a JVM with Python workers of its own."""

import datetime
import os
import shutil
import sys
from pathlib import Path

import pyarrow
import pyspark
import pytest
from pyspark.sql import SparkSession
from support import TEXTS

import haoping
import haoping.spark


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spark")
    home = str(Path(pyspark.__file__).parent)
    # Executors of a local cluster work under Spark's home.
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": home, "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.executor.memory": "512m",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "2",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        with SparkSession.builder.master("local-cluster[2,1,512]").config(map=settings).getOrCreate() as session:
            yield session


def reviews(spark, texts):
    rows = [(number, text, datetime.date(2024, 3, 9)) for number, text in enumerate(texts)]
    return spark.createDataFrame(spark.sparkContext.parallelize(rows, 4), "id int, `评论.内容` string, day date")


def results(frame):
    return [row.asDict(recursive=True) for row in frame.collect()]


def test_the_columns_hold_the_results_of_predict_beside_the_rows(spark, model):
    texts = [*TEXTS, None] * 2
    frame = reviews(spark, texts)
    expected = [row | result for row, result in zip(results(frame), model.predict(texts), strict=True)]
    assert results(haoping.spark.predict(frame, "评论.内容")) == expected
    assert results(haoping.spark.predict(frame.where("id < 0"), "评论.内容")) == []


def test_a_folder_and_terms_are_shipped_and_each_worker_loads_them_once_on_one_thread(spark, folder, terms):
    def workers(batches):
        list(batches)
        threads = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
        loads = sys.modules["haoping._model"].restore.cache_info().misses if "haoping" in sys.modules else 0
        row = {"executor": os.getppid(), "loads": loads, "pools": threads.count("haoping-0")}
        yield pyarrow.RecordBatch.from_pylist([row | {"wider": threads.count("haoping-1")}])

    def census():
        # A barrier puts one task on each executor.
        schema = "executor long, loads long, pools long, wider long"
        return {
            row.executor: row for row in spark.range(2, numPartitions=2).mapInArrow(workers, schema, True).collect()
        }

    model, texts, before = haoping.Model(folder, terms=terms, threads=2), ["质量不错!", "蓝牙太差,退货"] * 6, census()
    frame = haoping.spark.predict(reviews(spark, texts), "评论.内容", model, prefix="p_", explain=True)
    expected = [{f"p_{key}": value for key, value in result.items()} for result in model.predict(texts, explain=True)]
    shutil.rmtree(folder)
    for _ in range(2):
        assert results(frame.select(*expected[0])) == expected
    assert expected[1]["p_aspects"]

    after = census()
    assert len(after) == 2
    for executor, worker in after.items():
        assert (worker.loads - before[executor].loads, worker.pools - before[executor].pools) == (1, 1)
        assert worker.wider == 0


def test_a_wrong_column_or_a_taken_name_fails_on_the_driver(spark, model):
    frame = reviews(spark, TEXTS[:1])
    with pytest.raises(ValueError, match="its columns are"):
        haoping.spark.predict(frame, "text", model)
    with pytest.raises(TypeError, match="of type int"):
        haoping.spark.predict(frame, "ID", model)
    with pytest.raises(ValueError, match="prefix"):
        haoping.spark.predict(frame.withColumnRenamed("id", "Label"), "评论.内容", model)
