"""Our stdout and stderr: UTF-8 whatever the console's encoding, and never able to stall a run."""

import json
import os
import queue
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from ..records.text import one_line

LAST_WORDS_PATIENCE = 5.0


class Outlet:
    """Writes from a thread, for a host that may stop reading."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._pending: queue.SimpleQueue[str | threading.Event] = queue.SimpleQueue()
        threading.Thread(target=self._drain, daemon=True).start()

    def say(self, text: str) -> None:
        self._pending.put(text)

    def flush(self, patience: float) -> None:
        self._pending.put(reached := threading.Event())
        reached.wait(patience)

    def _drain(self) -> None:
        while True:
            if isinstance(item := self._pending.get(), str):
                write(item, self._descriptor)
            else:
                item.set()


def write(text: str | bytes, descriptor: int = 1) -> None:
    data = memoryview(text.encode(errors="backslashreplace") if isinstance(text, str) else text)
    with suppress(OSError), open(descriptor, "wb", buffering=0, closefd=False) as stream:
        while data:
            if (count := stream.write(data)) is None:  # The host made its pipe non-blocking.
                time.sleep(0.01)
            data = data[count:]


def formatted(keys: Mapping[str, Any], as_json: bool) -> str:
    if as_json:
        return json.dumps(keys) + "\n"
    return "".join(f"{key}={one_line(str(value))}\n" for key, value in keys.items())


def report(keys: Mapping[str, Any], as_json: bool) -> None:
    write(formatted(keys, as_json))


def refuse(reason: str, advice: str, status: str, as_json: bool, to_stderr: bool = False) -> None:
    keys = {"reason": one_line(reason), "next": advice, "status": status}
    write(formatted(keys, as_json), 2 if to_stderr and not as_json else 1)


def guard_standard_streams() -> None:
    """A descriptor that the host left closed would go to the next file that we open: the receipt, perhaps."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def leave(code: int) -> NoReturn:
    """At once: every record is on disk, and a thread may be stuck on a pipe that nobody reads."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
