"""`haoping vectors` against gensim."""

import statistics

from arena import Arena
from measure import note, print_table, run, run_script


def compare(arena: Arena) -> None:
    data, scratch, threads = arena.options.data, arena.scratch, arena.threads
    train, own = data / "train.csv", scratch / "own.bin"
    results = []
    for number in range(1, arena.options.rounds + 1):
        note(f"round {number}: word vectors")
        process = run(arena.haoping, "vectors", train, "-o", own, "--threads", threads, "--seed", number)
        files = [train, data / "dev.csv", own, scratch]
        peer = run_script("vectors_peer.py", *files, "--threads", threads).report()
        results.append([peer["seconds"], peer["gensim"], process.seconds, peer["haoping"]])
    ratio = statistics.median(peer_time / own_time for peer_time, _, own_time, _ in results)
    peer_time, peer_score, own_time, own_score = map(statistics.median, zip(*results, strict=True))
    table = [
        ["", "Seconds", "Ratio", "Accuracy of a classifier"],
        ["gensim, training alone", f"{peer_time:.1f}", "1.00", f"{peer_score:.1%}"],
        ["haoping, whole command", f"{own_time:.1f}", f"{ratio:.2f}", f"{own_score:.1%}"],
    ]
    caption = (
        f"Skip-gram, 100 wide, 8 passes, 5 negative samples. {arena.conditions} "
        "The classifier is logistic regression on each review's mean vector, scored on dev.csv."
    )
    print_table("Word vectors", caption, table)
