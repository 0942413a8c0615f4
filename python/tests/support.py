"""Invented reviews, and the installed command."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/reviews.csv"
FIXTURES = ROOT / "crates/haoping/tests/fixtures"
COMMAND = Path(sys.executable).with_name("haoping")

TEXTS = ["制冷很快，非常满意", "😀蓝牙太差了老是连不上，\n退货", "此用户未填写评价内容", "", "好" * 32768]
TERMS = '[aspects.bluetooth]\nname = "蓝牙"\nterms = ["蓝牙"]\n'
ROWS = {
    "text": ["好", "物流很快,满意", "质量不错!", "很好,很快", "差", "物流太慢了,退货", "安装师傅乱收费", "质量太差"],
    "label": ["positive"] * 4 + ["negative"] * 4,
}
TINY = {"arch": "textcnn", "tokens": "characters", "random_vectors": True, "embedding_size": 8, "hidden_size": 8}


def command(*arguments):
    """The standard output of a run that must succeed."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def command_results(texts, *options):
    lines = command("predict", "--format=jsonl", *(f"--text={text}" for text in texts), *options).splitlines()
    return [{key: value for key, value in json.loads(line).items() if key != "row"} for line in lines]


def start(script, *arguments):
    """A Python of its own, to be sent signals."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-u", "-c", script, *map(str, arguments)], text=True, **pipes)
