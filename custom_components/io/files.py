"""Atomic writes and content hashes."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from custom_components.common.errors import OutputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write into one line."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. Check that the disk has room, that you may write there, "
            "and that no other program has it open; then run again."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes ``path`` only if the block finishes."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def write_bytes(path: Path, content: bytes) -> None:
    """Write a whole file or none of it."""
    with atomic(path) as partial:
        partial.write_bytes(content)


def digest(paths: Iterable[Any], opener: Callable[[Any], Any] = lambda path: path.open("rb")) -> str:
    """Hash the files' contents, whatever their names and order. For one file this is its SHA-256."""
    hashes = []
    for path in paths:
        with opener(path) as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()


def fingerprint(*parts: object) -> str:
    """Hash plain values, and the text of any others."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
