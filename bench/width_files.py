"""Any number of reviews, of any length, in each file format."""

import csv
import json
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from reviews import Review

Row = dict[str, str]
ENDING_CHARACTERS = 8
PRODUCTS = 50


def many(pool: list[Review], count: int, characters: int | None) -> list[Review]:
    """Once the pool is used up, its reviews come again with other endings, so that they are no copies."""

    def ended(index: int) -> Review:
        turn, place = divmod(index, len(pool))
        ending = pool[turn % len(pool)].text[:ENDING_CHARACTERS] if turn else ""
        return Review(" ".join((pool[place].text + ending).split()), pool[place].label)

    def of_length(index: int, length: int) -> Review:
        text, place = "", index
        while len(text) < length:
            text, place = text + ended(place).text + "。", place + 1
        return Review(text[:length], ended(index).label)

    return [of_length(index, characters) if characters else ended(index) for index in range(count)]


def rows(reviews: list[Review]) -> Iterator[Row]:
    """With the columns that `analyze` groups by."""
    for index, review in enumerate(reviews):
        day = date(2024, 1, 1) + timedelta(index % 365)
        yield {**review._asdict(), "date": str(day), "product": f"家用电器{index % PRODUCTS}型"}


def write_csv(encoding: str, path: Path, reviews: list[Review]) -> None:
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(next(rows(reviews))))
        writer.writeheader()
        writer.writerows(rows(reviews))


def write_xlsx(path: Path, reviews: list[Review]) -> None:
    from xlsxwriter import Workbook

    with Workbook(path, {"strings_to_formulas": False, "strings_to_urls": False}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, list(next(rows(reviews))))
        for number, row in enumerate(rows(reviews), 1):
            sheet.write_row(number, 0, list(row.values()))


def write_json(path: Path, reviews: list[Review]) -> None:
    path.write_text(json.dumps(list(rows(reviews)), ensure_ascii=False), encoding="utf-8")


def write_json_lines(path: Path, reviews: list[Review]) -> None:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(reviews)), encoding="utf-8")


def write_parquet(path: Path, reviews: list[Review]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows(reviews))), path)


def write_lines(path: Path, reviews: list[Review]) -> None:
    path.write_text("".join(review.text + "\n" for review in reviews), encoding="utf-8")


WRITERS: dict[str, Callable[[Path, list[Review]], None]] = {
    "csv": partial(write_csv, "utf-8"),
    "gbk.csv": partial(write_csv, "gbk"),
    "xlsx": write_xlsx,
    "json": write_json,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
    "txt": write_lines,
}
