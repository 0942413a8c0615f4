"""Times a Python list and local Spark against the command line, on the same reviews and cores.

Run it with a Python that has the release wheel installed, with its `spark` extra.
"""

import argparse
import csv
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import haoping
from measure import note, print_table, run

COMMAND_LINE = "Command line"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a UTF-8 CSV file with a column `text`")
    parser.add_argument("--rows", type=int, default=100_000, help="the file is cut or repeated to this many")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--model", default="built-in")
    parser.add_argument("--command", default=Path(sys.executable).with_name("haoping"), help="the wheel's by default")
    parser.add_argument("--no-spark", action="store_true")
    parser.add_argument("--alone", choices=["python", "spark"], help="time only this, once, and print JSON")
    return parser.parse_args()


def read_texts(path: Path, rows: int) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file) if (row.get("text") or "").strip()]
    if not texts:
        raise SystemExit(f"{path} has no reviews in a column `text`")
    return list(itertools.islice(itertools.cycle(texts), rows))


def spark_job(texts: list[str], options: argparse.Namespace, scratch: Path) -> Callable[[], object]:
    """From Parquet to Parquet, in a session whose workers have started and loaded the model."""
    import pyarrow.parquet
    from pyspark.sql import SparkSession

    from haoping.spark import predict

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master(f"local[{options.threads}]")
    spark = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    model = haoping.Model(options.model, threads=1)

    def job(name: str, texts: list[str]) -> Callable[[], object]:
        (scratch / name).mkdir()
        for part in range(options.threads):
            table = pyarrow.table({"text": pyarrow.array(texts[part :: options.threads], pyarrow.string())})
            pyarrow.parquet.write_table(table, scratch / name / f"{part}.parquet")
        frame = predict(spark.read.parquet(str(scratch / name)), "text", model)
        return lambda: frame.write.mode("overwrite").parquet(str(scratch / f"{name}-scored"))

    job("warm-up", texts[: max(options.threads, len(texts) // 10)])()
    return job("reviews", texts)


def predict_list(texts: list[str], options: argparse.Namespace) -> list[haoping.Prediction]:
    return haoping.Model(options.model, threads=options.threads).predict(texts)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    options = parse_arguments()
    texts = read_texts(options.file, options.rows)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.alone:
            job = (
                spark_job(texts, options, scratch)
                if options.alone == "spark"
                else partial(predict_list, texts, options)
            )
            print(json.dumps({"seconds": seconds(job)}))
            return
        reviews, scored = scratch / "reviews.csv", scratch / "scored.jsonl"
        with reviews.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([text] for text in ["text", *texts])
        command = [options.command, "predict", reviews, "--model", options.model, "--threads", options.threads]
        results: list[haoping.Prediction] = []
        jobs: dict[str, Callable[[], object]] = {
            COMMAND_LINE: lambda: run(*command, "-o", scored),
            "Python list": lambda: results.extend(predict_list(texts, options)),
        }
        if not options.no_spark:
            jobs["Spark"] = spark_job(texts, options, scratch)
        rates: dict[str, list[float]] = {name: [] for name in jobs}
        for number in range(1, options.rounds + 1):
            results.clear()
            for name, job in jobs.items():
                rates[name].append(len(texts) / seconds(job))
                note(f"round {number}: {name}: {rates[name][-1]:,.0f} reviews/s")
        with scored.open(encoding="utf-8") as lines:
            for result, line in zip(results, map(json.loads, lines), strict=True):
                # Only a file's reader parts a follow-up from its review.
                if "follow_up" not in line and {"row": line["row"], **result} != line:
                    raise SystemExit(f"Python and the command line differ on row {line['row']}")

    medians = {name: statistics.median(values) for name, values in rates.items()}
    rows = [["", "Reviews/s, median", "Range", "Per core", "Share of the command line"]]
    for name, median in medians.items():
        spread, share = f"{min(rates[name]):,.0f}-{max(rates[name]):,.0f}", median / medians[COMMAND_LINE]
        rows.append([name, f"{median:,.0f}", spread, f"{median / options.threads:,.0f}", f"{share:.0%}"])
    caption = (
        f"{len(texts):,} reviews of {statistics.mean(map(len, texts)):.0f} characters on average, {options.threads} "
        "cores. The command line and Python include loading the model; Spark leaves out its start."
    )
    print_table("Interfaces", caption, rows)


if __name__ == "__main__":
    main()
