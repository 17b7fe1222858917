"""Private files, and locks that the kernel releases when their holder dies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor, unlock_descriptor

SLICE = 64 * 1024


def slices(text: str) -> Iterator[str]:
    """A response may be many megabytes, so it is escaped and encoded a slice at a time."""
    return (text[start : start + SLICE] for start in range(0, len(text), SLICE))


def is_linkless(path: Path) -> bool:
    """No link or junction leads to it."""
    return Path(os.path.realpath(path)) == path


def make_folder(path: Path) -> Path:
    if not path.parent.is_dir():
        make_folder(path.parent)
    path.mkdir(0o700, exist_ok=True)
    return path


def open_private(path: Path, mode: str = "xb") -> BinaryIO:
    file: BinaryIO = open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))  # type: ignore[assignment]  # noqa: SIM115
    return file


def append(file: BinaryIO, data: bytes) -> None:
    """Unbuffered, so that it is in the file if we are killed in the next instant."""
    while data:
        data = data[os.write(file.fileno(), data) :]


def write_private(path: Path, content: bytes | str | list[str], replace: bool = True) -> None:
    """A reader sees all of it or none. Without `replace`, an existing file raises FileExistsError."""
    draft = path.with_name(f".agy-fsm-{os.urandom(4).hex()}")
    try:
        with open_private(draft) as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                for text in [content] if isinstance(content, str) else content:
                    file.writelines(piece.encode(errors="backslashreplace") for piece in slices(text))
        if not replace:
            open_private(path).close()
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def hold(path: Path) -> int:
    """Creates and locks the file, for as long as the descriptor stays open."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    lock_descriptor(descriptor)
    return descriptor


@contextmanager
def locked(path: Path, patience: float) -> Iterator[None]:
    """Raises TimeoutError if someone else still holds the lock after `patience` seconds."""
    deadline = time.monotonic() + patience
    # Opened for reading, so that it works from a sandbox that sees our folder read-only.
    descriptor = os.open(path, os.O_RDONLY, 0o600)
    try:
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{path} is locked by another process")
            time.sleep(0.002)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def is_held(path: Path, patience: float = 0) -> bool:
    try:
        with locked(path, patience):
            return False
    except FileNotFoundError:
        return False
    except TimeoutError:
        return True
