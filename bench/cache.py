"""Exports and other results that are slow to make, kept in the work folder."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from measure import HERE, note


def work_folder() -> Path:
    return Path(os.environ["HAOPING_BENCH_WORK"]).resolve()


@cache
def digest(source: Path) -> bytes:
    if source.is_dir():
        return b"".join(digest(path) for path in sorted(source.iterdir()) if path.is_file())
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def made_from(name: str, sources: list[Path], make: Callable[[Path], object]) -> Path:
    """A folder that `make` fills, once for each content of `sources` and each set of peers' versions."""
    key = hashlib.sha256(b"".join(map(digest, [*sources, HERE / "requirements.txt"])))
    folder = work_folder() / f"{name}-{key.hexdigest()[:12]}"
    if not folder.exists():
        note(f"preparing {folder}")
        with tempfile.TemporaryDirectory(dir=work_folder()) as scratch:
            unfinished = Path(scratch) / name
            unfinished.mkdir()
            make(unfinished)
            unfinished.rename(folder)
    return folder
