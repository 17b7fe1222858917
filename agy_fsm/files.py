"""Private files, and locks that the kernel releases when their holder dies."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .paths import is_link, is_real_folder, unlimited

SLICE = 64 * 1024
# For reading a file that may have become a link or a pipe since we looked at it.
AS_IT_IS = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_LOCK_RETRY = 0.002


def slices(text: str) -> Iterator[str]:
    """The text in pieces, so that a response of many megabytes is never escaped or encoded at once."""
    return (text[start : start + SLICE] for start in range(0, len(text), SLICE))


def encoded(text: str | list[str]) -> Iterator[bytes]:
    """The bytes that `write_private` stores for a text, which may be given in parts."""
    for part in [text] if isinstance(text, str) else text:
        yield from (piece.encode(errors="backslashreplace") for piece in slices(part))


def is_linkless(path: Path) -> bool:
    """Whether the path is reached through no link or junction."""
    return Path(os.path.realpath(path)) == path


def is_folder(place: Path) -> bool:
    """Whether it is a folder, and reached through no link."""
    return os.path.isdir(place) and is_linkless(place)


def make_folder(path: Path) -> Path:
    if not path.parent.is_dir():
        make_folder(path.parent)
    path.mkdir(0o700, exist_ok=True)
    return path


def remove_tree(folder: Path) -> None:
    """Removes a folder with all that it holds. A link is never followed."""
    import shutil

    folder = unlimited(folder.absolute())
    try:
        shutil.rmtree(folder)
    except PermissionError:  # Build tools, overlays, and git on Windows leave things that are read-only or closed.
        _open_up(folder)
        shutil.rmtree(folder)


def clear(folder: Path) -> None:
    """As `remove_tree`, for a folder that may be missing, and whose remains do no harm."""
    with suppress(OSError):
        remove_tree(folder)


def _open_up(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for inner in folder.iterdir():
        if is_real_folder(inner):
            _open_up(inner)
        elif os.name == "nt" and not is_link(inner.lstat()):
            inner.chmod(stat.S_IRWXU)


def open_private(path: Path, mode: str = "xb") -> BinaryIO:
    file: BinaryIO = open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))  # type: ignore[assignment]  # noqa: SIM115
    return file


def append(file: BinaryIO, data: bytes) -> None:
    """Writes the data unbuffered, so that it is in the file if we are killed in the next instant."""
    while data:
        data = data[os.write(file.fileno(), data) :]


def write_private(path: Path, content: bytes | str | list[str], replace: bool = True) -> None:
    """Writes a file that a reader sees whole or not at all. Without `replace`, it raises FileExistsError."""
    draft = path.with_name(f".agy-fsm-{os.urandom(4).hex()}")
    try:
        with open_private(draft) as file:
            file.writelines([content] if isinstance(content, bytes) else encoded(content))
        if not replace:
            open_private(path).close()
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def hold(path: Path) -> int:
    """Creates and locks the file, until `release` is called or every process with the descriptor has died."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        while not _try_to_lock(descriptor):  # Someone who asks whether it is held has it for an instant.
            time.sleep(_LOCK_RETRY)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def release(descriptor: int) -> None:
    """Unlocks and closes what `hold` returned. Closing alone would leave it locked by any process that we forked."""
    try:
        _unlock(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, patience: float) -> Iterator[None]:
    """Holds an existing file's lock. Raises TimeoutError if someone else still has it after `patience` seconds."""
    deadline = time.monotonic() + patience
    # Opened for reading, so that it works from a sandbox that sees our folder read-only.
    descriptor = os.open(path, os.O_RDONLY, 0o600)
    try:
        while not _try_to_lock(descriptor):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{path} is locked by another process")
            time.sleep(_LOCK_RETRY)
        try:
            yield
        finally:
            _unlock(descriptor)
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


if sys.platform == "win32":
    import errno
    import msvcrt

    def _try_to_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            # EINVAL is a disk without locks. A held lock is EACCES, but Wine leaves the number of an earlier error.
            if error.errno == errno.EINVAL:
                raise
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_to_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
