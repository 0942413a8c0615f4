"""The project's own labels: those of public reviews, kept by key, and the written examples."""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus import key

HERE = Path(__file__).parent
ALERTS = ("danger", "legal")
ISSUES = {
    "logistics": "slow-delivery courier",
    "price": "price-drop expensive",
    "promotion": "not-honoured",
    "service": "no-help returns-repairs",
    "installation": "installer-late extra-fees poor-install",
    "quality": "defect leak damaged flimsy",
    "performance": "weak-effect noise battery overheating lag missing-feature",
}
ASPECT_OF = {issue: aspect for aspect, issues in ISSUES.items() for issue in issues.split()}
LAST_CLAUSE = re.compile(r"[^，。！？；…,!?;\s]+[，。！？；…,!?;\s]*$")


@dataclass(frozen=True)
class Labelled:
    text: str
    label: str
    #: Start, end and tag. A tag is `price+`, `price-`, an issue or an alert.
    tags: tuple[tuple[int, int, str], ...]

    def followed_by(self, closer: "Labelled") -> "Labelled":
        shifted = ((start + len(self.text), end + len(self.text), tag) for start, end, tag in closer.tags)
        return Labelled(self.text + closer.text, closer.label, (*self.tags, *shifted))

    def run_on(self, rng: random.Random) -> "Labelled":
        """As typed by someone who leaves out most commas, or writes 、 for them."""
        text, places, comma = "", [], rng.choice(["", "", "", "、"])
        for character in self.text:
            places.append(len(text))
            text += comma if character in "，, " and rng.random() < 0.8 else character
        places.append(len(text))
        tags = ((places[start], places[end], tag) for start, end, tag in self.tags)
        return Labelled(text, self.label, tuple(tag for tag in tags if tag[0] < tag[1]))

    def marked(self) -> dict[str, Any]:
        """As `--aspects` reads it."""
        mentions = [
            {
                "aspect": ASPECT_OF.get(tag, tag[:-1]),
                "polarity": "positive" if tag.endswith("+") else "negative",
                "issue": tag if tag in ASPECT_OF else None,
                "start": start,
                "end": end,
            }
            for start, end, tag in self.tags
            if tag not in ALERTS
        ]
        alerts = [{"kind": tag, "start": start, "end": end} for start, end, tag in self.tags if tag in ALERTS]
        return {"text": self.text, "label": self.label, "aspects": mentions, "alerts": alerts}


def of_public(texts: list[str]) -> list[Labelled]:
    """Those of `texts` that `labels.txt` has, in the order of their keys."""
    by_key = {key(text): text for text in texts}
    found = []
    for line in (HERE / "labels.txt").read_text(encoding="utf-8").splitlines():
        name, label, *clauses = line.split()
        parts = (re.split("[-:]", clause, maxsplit=2) for clause in clauses)
        tags = tuple((int(start), int(end), tag) for start, end, names in parts for tag in names.split(","))
        if name in by_key:
            found.append(Labelled(by_key[name], label, tags))
    return found


def written() -> dict[str, list[Labelled]]:
    """By the name of their file."""
    paths = sorted((HERE / "written").glob("*.txt"))
    return {path.stem: list(map(parse, path.read_text(encoding="utf-8").splitlines())) for path in paths}


def parse(line: str) -> Labelled:
    """Reads `LABEL text`, in which tags in braces belong to the clause before them."""
    label, rest = line.split(" ", 1)
    text, tags = "", []
    for stretch, names in re.findall(r"([^{]+)(?:\{([^}]*)\})?", rest):
        clause = LAST_CLAUSE.search(stretch)
        if clause and names:
            tags += [(len(text) + clause.start(), len(text) + len(stretch.rstrip()), tag) for tag in names.split(",")]
        text += stretch
    return Labelled(text.rstrip(), label, tuple(tags))
