"""Threads, signals, pickles and forks."""

import multiprocessing
import pickle
import shutil
import signal
import sys
import threading

import pytest
from support import ROWS, TEXTS, TINY, start

import haoping

# Says when the native work has begun, by the name of its thread.
ENDLESS = """
import pathlib, sys, threading, time
import haoping

def announce():
    while not any(name.read_text() == "haoping-job\\n" for name in pathlib.Path("/proc/self/task").glob("*/comm")):
        time.sleep(0.01)
    print("working")

model = haoping.Model(threads=1)
model.predict("好")  # A new thread has its parent's name until it runs.
texts = ["物流很快，但是安装师傅乱收费。" * 20] * {rows}
table = dict(text=texts, stars=[1, 5] * ({rows} // 2))
threading.Thread(target=announce).start()
try:
    {job}
except KeyboardInterrupt:
    print(model.predict("很好")["status"])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("job", "rows"),
    [
        ("model.predict(texts, explain=True)", 100_000),
        ("model.evaluate(table)", 4000),
        ("model.analyze(table, sys.argv[1])", 4000),
    ],
)
def test_other_threads_run_during_a_job_and_ctrl_c_stops_it(job, rows, tmp_path):
    with start(ENDLESS.format(job=job, rows=rows), tmp_path / "report") as child:
        try:
            assert child.stdout.readline() == "working\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120) == ("ok\n", "")
        finally:
            child.kill()
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_in_training_leaves_a_checkpoint_that_resumes_to_the_same_model(tmp_path):
    options = {"dev": ROWS, "epochs": 60, "patience": 60, "keep": "last", **TINY}
    script = f"""
import logging, signal, sys, haoping
class Interrupter(logging.Handler):
    def emit(self, record):
        print(record.getMessage())
        if record.getMessage().startswith("epoch 2:"):
            signal.raise_signal(signal.SIGINT)
logging.basicConfig(level="INFO", handlers=[Interrupter()])
haoping.train({ROWS}, sys.argv[1], **{options})
"""
    said, raised = start(script, tmp_path / "stopped").communicate(timeout=120)
    assert "resume=True" in said and raised.endswith("KeyboardInterrupt\n")
    with pytest.raises(FileExistsError, match="unfinished run"):
        haoping.train(ROWS, tmp_path / "stopped", **options)
    resumed = haoping.train(ROWS, tmp_path / "stopped", resume=True, **options)
    assert resumed.info["hash"] == haoping.train(ROWS, tmp_path / "whole", **options).info["hash"]


def test_threads_share_a_model(model):
    results = []
    threads = [threading.Thread(target=lambda: results.append(model.predict(TEXTS))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [model.predict(TEXTS)] * 4


def test_a_pickle_keeps_the_options_and_the_terms_in_any_working_folder(folder, terms, monkeypatch):
    monkeypatch.chdir(folder.parent)
    model = haoping.Model(folder.name, terms=terms, precision="f32", max_tokens=5)
    pickled = pickle.dumps(model)
    terms.unlink()
    monkeypatch.chdir(folder)
    copy = pickle.loads(pickled)
    assert copy.predict(TEXTS) == model.predict(TEXTS)
    assert copy.info["aspects"] == model.info["aspects"] != []


def test_a_pickle_refuses_a_folder_that_was_retrained_or_removed(folder):
    pickled = pickle.dumps(haoping.Model(folder))
    haoping.train(ROWS, folder, dev=ROWS, overwrite=True, epochs=1, **TINY)
    with pytest.raises(ValueError, match="other weights"):
        pickle.loads(pickled)
    shutil.rmtree(folder)
    with pytest.raises(FileNotFoundError):
        pickle.loads(pickled)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_every_job_works_after_a_fork(model, tmp_path):
    def work(name):
        adapted = model.train(ROWS, tmp_path / name, dev=ROWS, epochs=1)
        summary = model.analyze(ROWS, tmp_path / f"{name}-report")
        return model.predict(TEXTS, explain=True), model.evaluate(ROWS), summary, adapted.info["hash"]

    expected, fork = work("parent"), multiprocessing.get_context("fork")
    answers = fork.Queue()
    child = fork.Process(target=lambda: answers.put(work("child")), daemon=True)
    child.start()
    assert answers.get(timeout=120) == expected
    child.join()


def test_a_pool_of_new_processes_takes_a_model(model):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert pool.map_async(model.predict, TEXTS).get(timeout=120) == model.predict(TEXTS)
