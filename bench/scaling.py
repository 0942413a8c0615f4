"""haoping on all threads against haoping on one."""

from collections.abc import Callable
from functools import partial

from arena import Arena
from builtin import Distinct
from measure import Trial, figure, median_rate, median_ratio, print_table, turn_about
from train import Training


def compare(arena: Arena) -> None:
    works: dict[str, Callable[[int], Trial]] = {
        "A BERT classifier, whole command, tokens/s": partial(arena.bulk.command, arena.haoping),
        "Fine-tuning `ebla`, tokens/s": partial(Training(arena).haoping, "ebla"),
        "The built-in model, whole command, characters/s": Distinct(arena).haoping,
    }
    rows = [["", "One thread", f"{arena.threads} threads", "Ratio", "Same results"]]
    for name, work in works.items():
        contestants = {"one thread": partial(work, 1), "all threads": partial(work, arena.threads)}
        one, many = turn_about(dict(contestants), arena.options.rounds).values()
        same = (one[0].scores, one[0].loss) == (many[0].scores, many[0].loss)
        figures = (median_rate(one), median_rate(many), median_ratio(many, one))
        rows.append([name, *map(figure, figures), "yes" if same else "no"])
    print_table("Threads", f"On the reviews of the other parts. {arena.conditions}", rows)
