"""The task's text, from exactly one source."""

import io
import os
import queue
import threading
from collections.abc import Callable

from ..process.stdin import has_data_waiting
from .values import InvalidRequest

SIZE_LIMIT = 16 * 1024**2
_HOW = "Give the task in one way: as an argument, with --task or --task-file, or on stdin."


def read_task(argument: str | None, options: list[str], files: list[str], patience: int, required: bool = True) -> str:
    """`patience` is how many milliseconds a pipe may take. Empty only if no task is required, and none is given."""
    given = [("TASK", argument)] if argument is not None else []
    given += [("--task", text) for text in options] + [("--task-file", file) for file in files]
    if len(given) > 1:
        raise InvalidRequest(f"The task is given more than once: {' and '.join(name for name, _ in given)}.", _HOW)
    if not given and not required and not has_data_waiting():
        return ""
    if not given or given[0][1] in ("-", "/dev/stdin"):
        if os.isatty(0):
            raise InvalidRequest("No task is given.", _HOW)
        return _checked(read_text("stdin", lambda: os.dup(0), patience), "stdin")
    if has_data_waiting():
        advice = "Put the task and that data together on stdin or in --task-file; or redirect stdin from nothing."
        raise InvalidRequest("A task is given, but data is waiting on stdin too, and would be lost.", advice)
    [(name, value)] = given
    if files:
        return _checked(read_text(value, lambda: os.path.expanduser(value), patience), value)
    return _checked(_decoded(value.encode(errors="surrogatepass"), name), name)


def read_text(name: str, source: Callable[[], str | int], patience: int) -> str:
    """From a thread, since some hosts never close stdin, and a named pipe may never even open."""
    outcome: queue.SimpleQueue[bytes | OSError] = queue.SimpleQueue()

    def read() -> None:
        try:
            with open(source(), "rb") as file:
                outcome.put(file.read(SIZE_LIMIT + 1))
        except OSError as error:
            outcome.put(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        data = outcome.get(timeout=min(patience / 1000, threading.TIMEOUT_MAX))
    except queue.Empty:
        raise InvalidRequest(f"{name} was not closed within the idle timeout.", _HOW) from None
    if isinstance(data, OSError):
        raise InvalidRequest(f"{name} cannot be read: {data.strerror}.")
    return _decoded(data, name)


def _decoded(data: bytes, name: str) -> str:
    if len(data) > SIZE_LIMIT:
        advice = "Put the bulk in a file in the workspace, and name it with --file."
        raise InvalidRequest(f"{name} holds more than the limit of {SIZE_LIMIT >> 20} MiB.", advice)
    advice = "Save it as UTF-8 text, and run the command again."
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"{name} is not UTF-8: byte {error.start} is in another encoding.", advice) from error
    if "\0" in text:
        raise InvalidRequest(f"{name} is not UTF-8 text: it has NUL bytes, as UTF-16 does.", advice)
    return text


def _checked(task: str, name: str) -> str:
    if not task.strip():
        raise InvalidRequest(f"The task from {name} is empty.", _HOW)
    return task
