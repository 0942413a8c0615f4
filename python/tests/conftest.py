import signal

import pytest
from support import ROWS, TERMS, TINY

import haoping

# A shell ignores Ctrl-C in a background job, and the processes that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def model():
    return haoping.Model()


@pytest.fixture
def terms(tmp_path):
    path = tmp_path / "terms.toml"
    path.write_text(TERMS, encoding="utf-8")
    return path


@pytest.fixture
def folder(tmp_path):
    """Holds a tiny trained model."""
    haoping.train(ROWS, tmp_path / "tiny", dev=ROWS, epochs=30, learning_rate=0.02, **TINY)
    return tmp_path / "tiny"
