"""`haoping vectors` against gensim."""

import json
import statistics
from pathlib import Path

from measure import note, print_table, run, run_script


def compare_vectors(haoping: Path, data: Path, scratch: Path, threads: int, rounds: int) -> None:
    train, own = data / "train.csv", scratch / "own.bin"
    results = []
    for number in range(1, rounds + 1):
        note(f"round {number}: word vectors")
        process = run(haoping, "vectors", train, "-o", own, "--threads", threads, "--seed", number)
        files = [train, data / "dev.csv", own, scratch]
        peer = json.loads(run_script("vectors_peer.py", *files, "--threads", threads).stdout)
        results.append([peer["seconds"], peer["gensim"], process.seconds, peer["haoping"]])
    peer_time, peer_score, own_time, own_score = map(statistics.median, zip(*results, strict=True))
    table = [
        ["", "Seconds", "Ratio", "Accuracy of a classifier"],
        ["gensim, training alone", f"{peer_time:.1f}", "1.00", f"{peer_score:.1%}"],
        ["haoping, whole command", f"{own_time:.1f}", f"{peer_time / own_time:.2f}", f"{own_score:.1%}"],
    ]
    caption = (
        f"Skip-gram, 100 wide, 8 passes, 5 negative samples. Threads: {threads}. Rounds: {rounds}. "
        "The classifier is logistic regression on each review's mean vector, scored on dev.csv."
    )
    print_table("Word vectors", caption, table)
