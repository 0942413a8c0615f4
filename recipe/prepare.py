"""Writes the files that the teacher and the student learn from: `prepare.py DATA WORK`."""

import random
import re
import sys
from pathlib import Path
from typing import Any

import corpus
import labels
from corpus import Rated, write_lines
from labels import Labelled

Rows = list[dict[str, Any]]

POLARITY_ROWS = 44_000
POLARITY_DEV_ROWS = 500
DEV_ROWS = 1_500
PUBLIC_DEV_ROWS = 400
LONGEST = 250
TEST_SENTENCES = Path(__file__).parents[1] / "crates/haoping/tests/model/sentences.tsv"
SHARED_ASPECTS = ["logistics", "packaging", "price", "service"]
#: For each public set, the aspects whose absence is evidence, and how many rows the teacher has time for.
PUBLIC = {
    "farm": ([*SHARED_ASPECTS, "taste", "size"], 5_000),
    "food": (SHARED_ASPECTS, 3_500),
    "makeup": ([*SHARED_ASPECTS, "taste", "authenticity"], 3_500),
    "laptop": (SHARED_ASPECTS, 500),
}


def plain(rows: list[Rated] | list[Labelled]) -> Rows:
    return [{"text": row.text, "label": row.label} for row in rows]


def public_marks(row: dict[str, Any], covers: list[str]) -> dict[str, Any]:
    """The publisher's opinions of the covered aspects. An opinion's last span holds its verdict."""
    mentions = [
        {"aspect": opinion["aspect"], "polarity": opinion["polarity"], "start": start, "end": end}
        for opinion in row["opinions"]
        if opinion["aspect"] in covers and opinion["polarity"] != "neutral"
        for start, end in opinion["spans"][-1:]
        if start < end <= len(row["text"])
    ]
    return {"text": row["text"], "aspects": mentions, "covers": covers}


def with_closers(own: list[Labelled], closers: list[Labelled], count: int) -> list[Labelled]:
    """Real praise with a written ending, which then decides the label."""
    praise = [
        row
        for row in own
        if row.label == "positive" and len(row.text) >= 40 and all(tag.endswith("+") for _, _, tag in row.tags)
    ]
    rng = random.Random(1)
    joined = []
    for _ in range(count):
        opening = rng.choice(praise)
        stop = "" if re.search(r"[。！!，,]$", opening.text) else rng.choice("。，")
        joined.append(Labelled(opening.text + stop, opening.label, opening.tags).followed_by(rng.choice(closers)))
    return joined


def fragments(texts: list[str], count: int) -> list[str]:
    """One or two clauses of a review each: short texts, which the whole reviews have too few of."""
    rng = random.Random(2)
    found: dict[str, None] = {}
    while len(found) < count:
        clauses = re.findall(r"[^，。！？；,!?;\s]+[，。！？；,!?;\s]*", rng.choice(texts)) or [""]
        first = rng.randrange(len(clauses))
        fragment = "".join(clauses[first : first + rng.choice([1, 1, 2])]).rstrip("，。；,; \n")
        if 2 <= len(fragment) <= 30:
            found[fragment] = None
    return list(found)


def main(data: Path, work: Path) -> None:
    rated = corpus.rated(data)
    public = {name: corpus.with_aspects(data, name) for name in PUBLIC}
    public_dev = [row for name in ("farm", "food", "makeup") for row in public[name][-PUBLIC_DEV_ROWS:]]
    write_lines(work / "dev-public.jsonl", public_dev)
    own = labels.of_public([row.text for row in rated] + [row["text"] for rows in public.values() for row in rows])
    # The last by key, which the polarity rows do not reach.
    own, dev = own[:-DEV_ROWS], own[-DEV_ROWS:]
    barred = corpus.held_out(data) | {row.text for row in dev}
    kinds = labels.written()
    write_lines(work / "dev.jsonl", plain(dev))
    write_lines(work / "dev-marked.jsonl", [row.marked() for row in dev])

    clear = [row for row in rated if row.label != "neutral" and row.source != "dianping-tiny"]
    polarity = [row for row in clear if len(row.text) <= 128 and row.source != "jd-haier"][:POLARITY_ROWS]
    write_lines(work / "polarity.jsonl", plain(polarity[:-POLARITY_DEV_ROWS]))
    write_lines(work / "polarity-dev.jsonl", plain(polarity[-POLARITY_DEV_ROWS:]))

    def marks(ours: list[Labelled], whole: bool) -> Rows:
        theirs = [
            public_marks(row, covers)
            for name, (covers, count) in PUBLIC.items()
            for row in public[name][: None if whole else count]
            if row["text"] not in barred
        ]
        # The later line counts, and a public set keeps its publisher's labels.
        return [row.marked() for row in ours] + theirs

    # The teacher needs fewer examples of each kind than the student, and has time for fewer.
    first = [row for name, rows in kinds.items() if not name.endswith("-more") for row in rows]
    taught = own + [row for row in first if row.text not in barred] + with_closers(own, kinds["closers"], 400)
    write_lines(work / "teacher.jsonl", plain(taught))
    write_lines(work / "teacher-marked.jsonl", marks(taught, whole=False))

    barred |= {row["text"] for row in public_dev}
    barred |= {line.split("\t")[2] for line in TEST_SENTENCES.read_text(encoding="utf-8").splitlines()}
    written = [row for rows in kinds.values() for row in rows if row.text not in barred]
    own = [row for row in own if row.text not in barred]
    joined = with_closers(own, kinds["closers"] + kinds["closers-more"], 3_000)
    rng = random.Random(3)
    several = [row for row in own + written if len(row.text) <= 70 and len({tag for _, _, tag in row.tags}) > 1]
    joined += [row for row in (row.run_on(rng) for row in several) if row.text not in barred]
    alerts = [row for row in own if any(tag in labels.ALERTS for _, _, tag in row.tags)]
    write_lines(work / "student-read.jsonl", plain(own + joined + 3 * written + 3 * alerts))
    write_lines(work / "student-marked.jsonl", marks(own + written + joined, whole=True))

    done = barred | {row.text for row in own}
    # Stars still tell which way a neutral text leans.
    settled = done - {row.text for row in own if row.label == "neutral"}
    starred = [row for row in clear if row.text not in settled and len(row.text) <= LONGEST]
    write_lines(work / "student-starred.jsonl", plain(starred))
    # Three stars, and Dianping's, say little of the text, so the teacher alone labels these.
    unclear = [row.text for row in rated if row.label == "neutral" and len(row.text) <= LONGEST]
    unclear += [row.text for row in rated if row.source == "dianping-tiny" and len(row.text) <= 150][:8_000]
    unclear += [row["text"] for rows in public.values() for row in 2 * rows]
    unclear += fragments([row.text for row in rated], 50_000)
    write_lines(work / "student-plain.jsonl", [{"text": text} for text in unclear if text not in done])

    # For trying students' shapes.
    for path in work.glob("student-*.jsonl"):
        tenth = [row for row in corpus.read_lines(path) if int(corpus.key(row["text"]), 16) % 10 == 0]
        write_lines(work / path.name.replace("student", "tenth"), tenth)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
