"""The wheel, and the command that it brings."""

import importlib.metadata
import signal
import subprocess
import sys
from subprocess import DEVNULL, PIPE

import pytest
from support import COMMAND, EXAMPLE, command

import haoping


def test_the_wheel_is_abi3_typed_and_needs_nothing_else():
    wheel = importlib.metadata.distribution("haoping")
    assert "-abi3-" in wheel.read_text("WHEEL")
    assert {"py.typed", "_native.pyi"} <= {file.name for file in wheel.files}
    assert [need for need in wheel.requires if "extra ==" not in need] == []
    imported = "import sys, haoping; assert not {'numpy', 'pandas', 'pyarrow', 'typing_extensions'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", imported], check=True)


def test_the_command_and_the_package_have_one_version():
    assert command("--version") == f"haoping {haoping.__version__}\n"
    assert haoping.__version__ == importlib.metadata.version("haoping")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [("predict no-such.csv", 1), ("predict --no-such", 2), ("predict --text 好 --threads 9999", 2)],
)
def test_failures_end_with_the_binarys_codes_and_no_traceback(arguments, code):
    done = subprocess.run([COMMAND, *arguments.split()], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (code, "")
    assert done.stderr.startswith("error: ")


def test_a_closed_pipe_is_no_error():
    with subprocess.Popen([COMMAND, "predict", EXAMPLE], stdout=PIPE, stderr=PIPE) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_ctrl_c_ends_a_command_that_waits_for_input():
    with subprocess.Popen([COMMAND, "predict"], stdin=PIPE, stdout=DEVNULL, stderr=PIPE) as child:
        # More than a pipe holds, so this returns only once the command is reading.
        child.stdin.write("很好用，下次还来\n".encode() * 5000)
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert (child.wait(timeout=60), child.stderr.read()) == (-signal.SIGINT, b"")


def test_ctrl_c_in_training_saves_a_checkpoint(tmp_path):
    options = "--arch textcnn --tokens characters --random-vectors --hidden-size 8 --epochs 9999 --patience 9999"
    with subprocess.Popen([COMMAND, "train", EXAMPLE, "-o", tmp_path / "m", *options.split()], stderr=PIPE) as child:
        assert any(line.startswith(b"epoch 1") for line in child.stderr)
        child.send_signal(signal.SIGINT)
        assert b"--resume goes on" in child.stderr.read()
        assert child.wait() == 1
