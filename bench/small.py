"""The networks that have no encoder, against PyTorch."""

import statistics
from collections import defaultdict

from arena import Arena
from measure import KEEP_MEMORY, last_epoch, note, print_table, run, run_script
from reviews import write_reviews

ARCHITECTURES = ["textcnn", "bilstm", "rcnn", "bilstm-att", "bilstm-cnn", "transformer"]
REVIEWS = 2000
# One window of the Transformer, so that no contestant has to read a review in parts.
MAX_TOKENS = 100
# The command is timed whole, so it gets the reviews this many times over.
REPEATS = 10


def compare(arena: Arena) -> None:
    haoping, scratch, threads, rounds = arena.haoping, arena.scratch, arena.threads, arena.options.rounds
    samples = {name: arena.reviews(name)[:REVIEWS] for name in ("train", "test")}
    train, test = (write_reviews(scratch / f"small-{name}.csv", rows) for name, rows in samples.items())
    dev = write_reviews(scratch / "small-dev.csv", samples["train"][:16])
    repeated = write_reviews(scratch / "repeated.csv", samples["test"] * REPEATS)
    shared = ["--threads", threads, "--max-tokens", MAX_TOKENS]
    # By architecture and work: each round's seconds for the peer and for haoping.
    times: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for number in range(1, rounds + 1):
        note(f"round {number}: small networks")
        for kind in ARCHITECTURES:
            arguments = [train, test, kind, "--threads", threads]
            peer = run_script("small_peer.py", *arguments, **KEEP_MEMORY).report()
            model = scratch / kind
            settings = ["--arch", kind, "--epochs", 2, "--tokens", "characters", "--random-vectors", "--overwrite"]
            run(haoping, "train", train, "--dev", dev, "-o", model, *settings, *shared)
            times[kind, "train"].append((peer["train"], last_epoch(model)["seconds"]))
            process = run(haoping, "predict", repeated, "--model", model, "--format", "jsonl", *shared)
            times[kind, "predict"].append((peer["predict"], process.seconds / REPEATS))

    def cells(kind: str, work: str, split: str) -> list[str]:
        pairs = times[kind, work]
        rates = [len(samples[split]) / statistics.median(side) for side in zip(*pairs, strict=True)]
        ratio = statistics.median(peer / own for peer, own in pairs)
        return [*(f"{rate:,.0f}" for rate in rates), f"{ratio:.2f}"]

    header = ["", "PyTorch trains", "haoping", "Ratio", "PyTorch predicts", "haoping", "Ratio"]
    rows = [[k, *cells(k, "train", "train"), *cells(k, "predict", "test")] for k in ARCHITECTURES]
    caption = (
        f"Reviews a second, over characters, cut to {MAX_TOKENS}, batch 32. {arena.conditions} "
        "haoping's prediction is the whole command."
    )
    print_table("Small networks", caption, [header, *rows])
