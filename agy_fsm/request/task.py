"""Reading a task, or other text that a user hands us in a file or a pipe."""

import io
import os
import queue
import threading
from collections.abc import Callable

from ..problem import invalid

SIZE_LIMIT = 16 * 1024**2
HOW_TO_GIVE_A_TASK = "Give the task in one way: as an argument, with --task or --task-file, or on stdin."


def checked_task(task: str) -> str:
    """The task as it would read from a clean file."""
    if not (text := decoded(task.encode(errors="surrogatepass"), "The task")).strip():
        raise invalid("The task is empty.", HOW_TO_GIVE_A_TASK)
    return text


def read_file(path: str, patience: int) -> bytes:
    return _read(path, lambda: os.path.expanduser(path), patience)


def read_stdin(patience: int) -> bytes:
    return _read("stdin", lambda: os.dup(0), patience)


def decoded(data: bytes, name: str, errors: str = "strict") -> str:
    """UTF-8 with or without a BOM, and with any line ends."""
    if len(data) > SIZE_LIMIT:
        advice = "Put the bulk in a file in the workspace, and name it with --file."
        raise invalid(f"{name} holds more than the limit of {SIZE_LIMIT >> 20} MiB.", advice)
    advice = "Save it as UTF-8 text, and run the command again."
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        raise invalid(f"{name} is not UTF-8: byte {error.start} is in another encoding.", advice) from error
    if "\0" in text:
        raise invalid(f"{name} is not UTF-8 text: it has NUL bytes, as UTF-16 does.", advice)
    return text


def _read(name: str, source: Callable[[], str | int], patience: int) -> bytes:
    """Reads to just past the limit, within `patience` milliseconds.

    It uses a thread, since some hosts never close stdin, and a named pipe may never even open.
    """
    outcome: queue.SimpleQueue[bytes | OSError] = queue.SimpleQueue()

    def read() -> None:
        try:
            with open(source(), "rb") as file:
                outcome.put(file.read(SIZE_LIMIT + 1))
        except OSError as error:
            outcome.put(error)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        data = outcome.get(timeout=min(patience / 1000, threading.TIMEOUT_MAX))
    except queue.Empty:
        raise invalid(f"{name} was not closed in time.", "Close it after the text, or give a file.") from None
    reader.join()
    if isinstance(data, OSError):
        raise invalid(f"{name} cannot be read: {data.strerror}.")
    return data
