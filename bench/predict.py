"""Prediction with a BERT classifier and with ebla: in bulk, one at a time, and from a cold start."""

from functools import partial

import agreement
from arena import Arena
from measure import Contestants, Trials, best_peer, print_table, speed_table, turn_about
from workload import Sample

PARITY_TOLERANCE = 1e-3
# A start is short, so that a few are a poor guide.
LEAST_STARTS = 5


def peers(arena: Arena, sample: Sample, mode: str) -> Contestants:
    forms = [(peer, arena.cpu.best_float if peer == "pytorch" else "int8") for peer in sample.model.batch_tokens]
    return {f"{peer} {precision}": partial(sample.peer, peer, precision, mode) for peer, precision in forms}


def with_command(arena: Arena, sample: Sample, mode: str) -> Contestants:
    return peers(arena, sample, mode) | {"haoping int8": lambda: sample.command(arena.haoping, arena.threads)}


def in_bulk(arena: Arena, sample: Sample, title: str) -> Trials:
    reference = sample.reference
    trials = arena.compete(with_command(arena, sample, "bulk"))
    more = arena.cpu.share_of_peak(trials, sample.model.operations)
    more |= agreement.columns(trials, sample.reviews, reference)
    caption = (
        f"{sample}; labels {', '.join(sample.model.labels)}. {arena.conditions} "
        "Peers are timed from text to scores, after loading and a warm-up, and haoping as a whole command."
    )
    print_table(title, caption, speed_table(trials, "Tokens/s", more))
    return trials


def bert(arena: Arena) -> None:
    arena.best_bert_peer = best_peer(in_bulk(arena, arena.bulk, "A BERT classifier, in bulk"))


def ebla(arena: Arena) -> None:
    in_bulk(arena, arena.ebla_bulk, "`ebla`, in bulk")


def single(arena: Arena) -> None:
    sample = arena.short
    reference = sample.reference
    own: Contestants = {"haoping int8": lambda: sample.one_at_a_time(arena.example)}
    trials = arena.compete(peers(arena, sample, "single") | own)
    caption = f"{sample}. {arena.conditions} The median from text to scores, in process, on a second pass."
    table = speed_table(trials, "ms", agreement.columns(trials, sample.reviews, reference))
    print_table("A BERT classifier, one short review at a time", caption, table)


def start(arena: Arena) -> None:
    sample = arena.sample("first", arena.classifier, arena.short.reviews[:1])
    reference = arena.short.reference[:1]
    contestants = arena.chosen(with_command(arena, sample, "start"))
    for fill_caches in contestants.values():
        fill_caches()
    trials = turn_about(contestants, max(LEAST_STARTS, arena.options.rounds))

    def difference(name: str) -> str:
        return f"{agreement.differences(trials[name][-1].scores, reference)[0]:.4f}"

    caption = (
        f"A whole process that answers one review of {sample.tokens} tokens. {arena.conditions} At least "
        f"{LEAST_STARTS} starts each, after one that fills the system's file cache and the peer's own."
    )
    table = speed_table(trials, "ms", {"Difference from f32": difference})
    print_table("A BERT classifier, from the start to the first answer", caption, table)


def parity(arena: Arena) -> None:
    sample = arena.bulk
    scores = sample.command(arena.haoping, arena.threads, "--precision", "f32").scores
    largest = max(agreement.differences(scores, sample.reference))
    table = [
        ["", "Largest difference in probability", "Same label"],
        ["haoping f32", f"{largest:.1e}", agreement.same_label(scores, sample.reference)],
    ]
    print_table("Parity", f"Against transformers in f32, on {sample}.", table)
    if largest > PARITY_TOLERANCE:
        raise SystemExit(f"haoping differs from transformers by more than {PARITY_TOLERANCE}")
