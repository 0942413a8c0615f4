"""Puts `haoping serve` under load on loopback: throughput, latency, memory and overload.

It starts the server itself, and needs nothing but Python on Linux or macOS.
"""

import argparse
import csv
import io
import itertools
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from reviews import Review, write_reviews
from serve_clients import Clients, request

CONNECTIONS = 64
ROUNDS = 3
SHORT_CHARACTERS = 20
OVERLOAD = 10
OVERLOAD_BATCH = 32


class Server(NamedTuple):
    port: int
    pid: int

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024


@contextmanager
def serving(binary: Path, options: list[str]) -> Iterator[Server]:
    command = [str(binary), "serve", "--port", "0", "--no-api-key", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            line = process.stderr.readline()
            if "127.0.0.1:" not in line:
                raise SystemExit(line)
            yield Server(int(line.split("127.0.0.1:")[1].split()[0]), process.pid)
        finally:
            process.terminate()
            process.communicate()


def read_texts(predict: list[str], file: Path) -> list[str]:
    """The reviews that get scores, in a seeded order. haoping reads the file, so any format will do."""
    table = subprocess.check_output([*predict, str(file), "--format", "csv"]).decode("utf-8-sig")
    texts = [row["text"] for row in csv.DictReader(io.StringIO(table, newline="")) if row["status"] == "ok"]
    random.Random(0).shuffle(texts)
    return texts


def repeated(texts: list[str], count: int) -> list[str]:
    return list(itertools.islice(itertools.cycle(texts), count))


def predict_seconds(predict: list[str], texts: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = write_reviews(Path(folder, "reviews.csv"), (Review(text, "") for text in texts))
        started = time.perf_counter()
        subprocess.run([*predict, str(file), "--format", "jsonl"], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started


def throughput(server: Server, predict: list[str], texts: list[str], seconds: float) -> float:
    """Returns the rate of `predict`."""
    with Clients(server.port) as clients:
        trial = clients.keep_busy([request(text) for text in repeated(texts, 10 * CONNECTIONS)], CONNECTIONS)
        texts = repeated(texts, max(CONNECTIONS, round(seconds * trial.rate)))
        requests = [request(text) for text in texts]
        print(
            f"\n{len(texts):,} reviews of {statistics.mean(map(len, texts)):.0f} characters on average, one a request"
        )
        print("\n| `predict`, reviews/s | `serve` | Generator's share of the cores | Ratio | Allowing for that |")
        print("|--:|--:|--:|--:|--:|")
        ratios = []
        for _ in range(ROUNDS):
            rate = len(texts) / (predict_seconds(predict, texts) - predict_seconds(predict, texts[:1]))
            run = clients.keep_busy(requests, CONNECTIONS)
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            share = run.own_cpu_seconds / (run.seconds * cores)
            ratios.append(run.rate / (1 - share) / rate)
            print(f"| {rate:,.0f} | {run.rate:,.0f} | {share:.1%} | {run.rate / rate:.0%} | {ratios[-1]:.0%} |")
    print(f"\nThroughput with {CONNECTIONS} connections: {statistics.median(ratios):.0%} of `predict`'s (median)")
    return rate


def latency(server: Server, texts: list[str], count: int) -> None:
    times = []
    with Clients(server.port) as clients:
        for text in repeated(texts, count):
            # Long enough for the server's threads to fall asleep, as they do between lone requests.
            time.sleep(0.002)
            times.append(1000 * clients.keep_busy([request(text[:SHORT_CHARACTERS])], 1).seconds)
    p50, p99 = (statistics.quantiles(times, n=100, method="inclusive")[index] for index in (49, 98))
    print(f"\nA lone short review, {count:,} times: median {p50:.2f} ms, p99 {p99:.2f} ms, worst {max(times):.2f} ms")


def memory(server: Server, texts: list[str], count: int) -> None:
    chance = random.Random(1)

    def mixed() -> bytes:
        kind, text = chance.random(), chance.choice(texts)
        if kind < 0.9:
            return request("好" + text[: chance.randint(1, 12)])
        if kind < 0.999:
            return request(text)
        return request("".join(chance.choices(texts, k=200))[: chance.randint(1000, 6000)])

    sizes = []
    with Clients(server.port) as clients:
        for _ in range(10):
            clients.keep_busy([mixed() for _ in range(count // 10)], CONNECTIONS)
            sizes.append(f"{server.megabytes():.1f}")
    print(f"\nResident MB after each tenth of {count:,} mixed requests: {', '.join(sizes)}")


def overload(server: Server, texts: list[str], rate: float, seconds: float) -> None:
    chance = random.Random(2)
    requests = [request([[text] for text in chance.choices(texts, k=OVERLOAD_BATCH)]) for _ in range(200)]
    capacity = rate / OVERLOAD_BATCH
    with Clients(server.port) as clients:
        offered = clients.offer(itertools.cycle(requests), OVERLOAD * capacity, seconds)
        outcomes = ", ".join(f"{count:,} × {outcome}" for outcome, count in sorted(clients.outcomes.items()))
        print(f"\nOverload at {offered / capacity:.1f} times the rate of `predict`, for {seconds:g} s: {outcomes}")
        if not set(clients.outcomes) <= {"200", "429"}:
            raise SystemExit("some answer was neither 200 nor 429")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="haoping, built with --release")
    parser.add_argument("reviews", type=Path, help="a file of reviews")
    parser.add_argument("--model", help="in place of the built-in one")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full lengths, for a quick look")
    args = parser.parse_args()
    options = ["--model", args.model] if args.model else []
    predict = [str(args.binary.resolve()), "predict", *options]
    texts = read_texts(predict, args.reviews)
    with serving(args.binary.resolve(), options) as server:
        rate = throughput(server, predict, texts, 4 * args.scale)
        latency(server, texts, max(100, round(3000 * args.scale)))
        memory(server, texts, max(10, round(500_000 * args.scale)))
        overload(server, texts, rate, max(2, 8 * args.scale))


if __name__ == "__main__":
    main()
