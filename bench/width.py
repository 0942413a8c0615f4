"""haoping alone: each command, interface, architecture, file format and length of text, as the input grows."""

import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import small
from arena import Arena
from measure import HERE, Process, figure, note, print_table, run
from reviews import Review, write_texts
from serve import CONNECTIONS, serving
from serve_clients import Clients, request
from width_files import WRITERS, many

ENCODERS = ["encoder", "ebla", "encoder-cnn", "encoder-bilstm", "encoder-rcnn"]
# Commands that learn need more than one row.
FEWEST_TO_LEARN = 100
MOST_FOR_ENCODERS = 1000
HTTP_BATCH = 32
HEADER = ["", "Fewest rows, s", "1,000 rows, s", "Most rows", "s", "Rows/s", "Characters/s", "Peak memory"]
GROWTH = ["Time against a tenth of the rows", "Memory against a tenth"]


class Input(NamedTuple):
    reviews: list[Review]
    file: Path


class Work(NamedTuple):
    name: str
    job: Callable[[Input], Process]
    most: int
    fewest: int = 1
    format: str = "csv"
    characters: int | None = None


class Survey:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.rows: int = arena.options.rows
        self.encoder_rows = min(self.rows // 100, MOST_FOR_ENCODERS)
        self.out = arena.scratch / "out"
        self.pool = arena.all_reviews
        self.input, self.model = cache(self.write_input), cache(self.train_model)

    def write_input(self, count: int, characters: int | None, format: str) -> Input:
        file = self.arena.scratch / f"{count}-{characters}.{format}"
        reviews = (
            many(self.pool, count, characters) if format == "csv" else self.input(count, characters, "csv").reviews
        )
        WRITERS[format](file, reviews)
        return Input(reviews, file)

    def train_model(self, architecture: str) -> Path:
        """Barely, since the speed of prediction does not depend on the weights."""
        folder, file = self.arena.scratch / f"width-{architecture}", self.input(FEWEST_TO_LEARN, 16, "csv").file
        if architecture in ENCODERS:
            flags = ["--encoder", self.arena.encoder.folder, "--epochs", 1]
        else:
            file, flags = self.input(1000, None, "csv").file, [] if architecture == "naive-bayes" else ["--epochs", 1]
        run(self.arena.haoping, "train", file, "--arch", architecture, *flags, "-o", folder)
        return folder

    def command(self, words: str, given: Input, model: str | None = None) -> Process:
        """OUT in `words` stands for a new path."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        name, *flags = (word.replace("OUT", str(self.out / "result")) for word in words.split())
        chosen = ["--model", self.model(model)] if model else []
        if name == "export":
            return run(self.arena.haoping, name, *flags, *chosen)
        return run(self.arena.haoping, name, given.file, *flags, *chosen, "--threads", self.arena.threads)

    def predict(self, given: Input, model: str | None = None) -> Process:
        return self.command("predict --format jsonl -o OUT", given, model)

    def commands(self) -> Iterator[Work]:
        def work(words: str, most: int, fewest: int = 1, model: str | None = None) -> Work:
            name = f"`{words.removesuffix(' -o OUT')}`"
            return Work(name, partial(self.command, words, model=model), most, fewest)

        for format in ("table", "jsonl", "csv"):
            yield work(f"predict --format {format} -o OUT", self.rows)
        yield work("predict --explain -o OUT", self.rows // 30)
        yield work("evaluate", self.rows)
        yield work("analyze -o OUT", self.rows)
        for words, most in (
            ("train --arch naive-bayes -o OUT", self.rows),
            ("train --arch textcnn --epochs 1 -o OUT", self.rows),
            ("train --init built-in --epochs 1 -o OUT", self.rows // 5),
            ("distill --teacher built-in --epochs 1 -o OUT", self.rows // 5),
            ("compare --arch naive-bayes,textcnn --seeds 1 --epochs 1 -o OUT", self.rows // 5),
            ("vectors -o OUT", self.rows),
        ):
            yield work(words, most, FEWEST_TO_LEARN)
        yield work("export -o OUT", 1, model="encoder")

    def rust(self, given: Input) -> Process:
        texts = write_texts(self.arena.scratch / "texts.json", given.reviews)
        process = run(self.arena.example, "bulk", "built-in", texts, self.arena.threads)
        return Process("", process.report()["seconds"][0], process.peak_mb)

    def http(self, batch: int, given: Input) -> Process:
        texts = [[review.text] for review in given.reviews]
        requests = [request(texts[first : first + batch]) for first in range(0, len(texts), batch)]
        options = ["--threads", str(self.arena.threads)]
        with serving(self.arena.haoping, options) as server, Clients(server.port) as clients:
            return Process("", clients.keep_busy(requests, CONNECTIONS).seconds, server.megabytes())

    def python(self, interface: str, given: Input) -> Process:
        settings = ["--alone", interface, "--rows", len(given.reviews), "--threads", self.arena.threads]
        process = run(self.arena.options.python, HERE / "interfaces.py", given.file, *settings)
        return Process("", process.report()["seconds"], process.peak_mb)

    def interfaces(self) -> Iterator[Work]:
        yield Work("Command line", self.predict, self.rows)
        yield Work("Rust, after loading", self.rust, self.rows)
        for batch in (1, HTTP_BATCH):
            yield Work(f"HTTP, {batch} a request (memory at the end)", partial(self.http, batch), self.rows)
        if self.arena.options.python:
            yield Work("Python list", partial(self.python, "python"), self.rows)
            yield Work("Spark, once started (the driver's memory)", partial(self.python, "spark"), self.rows)
        else:
            note("Python and Spark are left out; they need --python")

    def architectures(self) -> Iterator[Work]:
        for name in ["naive-bayes", *small.ARCHITECTURES, *ENCODERS]:
            yield Work(
                f"`{name}`", partial(self.predict, model=name), self.encoder_rows if name in ENCODERS else self.rows
            )

    def formats(self) -> Iterator[Work]:
        """With the cheapest model, so that reading shows."""
        for format in WRITERS:
            yield Work(
                f".{format}, `naive-bayes`", partial(self.predict, model="naive-bayes"), self.rows, format=format
            )

    def lengths(self) -> Iterator[Work]:
        usual = sum(len(review.text) for review in self.pool) // len(self.pool)
        jobs: list[tuple[str, Callable[[Input], Process], int]] = [
            ("`predict`", self.predict, self.rows),
            ("`analyze`", partial(self.command, "analyze -o OUT"), self.rows),
            ("`predict --explain`", partial(self.command, "predict --explain -o OUT"), self.rows // 100),
            ("`predict`, `encoder`", partial(self.predict, model="encoder"), self.encoder_rows),
        ]
        for name, job, rows in jobs:
            for characters in (4, 3000, 30_000):
                most = min(rows, rows * usual // characters)
                yield Work(f"{name}, {characters:,} characters", job, most, characters=characters)

    def measure(self, work: Work) -> list[str]:
        most = max(work.most, work.fewest)
        tenth = most // 10
        sizes = sorted(size for size in {work.fewest, 1000, tenth, most} if work.fewest <= size <= most)
        done = {size: work.job(self.input(size, work.characters, work.format)) for size in sizes}
        last = done[most]
        characters = sum(len(review.text) for review in self.input(most, work.characters, "csv").reviews)
        note(f"{work.name}: {most:,} rows in {last.seconds:.3g} s")
        return [
            work.name,
            *(figure(done[size].seconds) if size in done else "" for size in (work.fewest, 1000)),
            f"{most:,}",
            *map(figure, (last.seconds, most / last.seconds, characters / last.seconds)),
            f"{last.peak_mb:,.0f} MB",
            f"{last.seconds / done[tenth].seconds:.1f}" if tenth in done else "",
            f"{last.peak_mb / done[tenth].peak_mb:.1f}" if tenth in done else "",
        ]


def survey(arena: Arena) -> None:
    survey = Survey(arena)
    caption = (
        f"One run each, with the built-in model where none is named. Threads: {arena.threads}. The fewest rows are "
        f"one, or {FEWEST_TO_LEARN} for a command that learns. Growth above 10 is faster than the input's."
    )
    for group in (survey.commands, survey.interfaces, survey.architectures, survey.formats, survey.lengths):
        works = [work for work in group() if arena.options.works.search(f"{group.__name__} {work.name}")]
        if works:
            print_table(f"Width: {group.__name__}", caption, [HEADER + GROWTH, *map(survey.measure, works)])
