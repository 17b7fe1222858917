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

from ..api.reply import Reply
from ..report.review import LISTS, as_list, indented
from ..text import one_line, visible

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


def formatted(keys: Mapping[str, Any], as_json: bool, with_response: bool = False) -> str:
    """One JSON object; or `key=value` lines, with a block of lines for each of `runs`.

    Findings are indented under their count, and so is the response if it is wanted or is their summary.
    """
    if as_json:
        return json.dumps(keys) + "\n"
    lines = []
    for key, value in keys.items():
        if key == "runs" and isinstance(value, list):
            lines += [f"{formatted(run, as_json)}\n" for run in value]
        elif key in LISTS:
            lines += [f"{key}={len(value)}\n", as_list(value)]
        elif key == "response":
            lines += ["response:\n", indented(value)] if with_response or "findings" in keys else []
        else:
            lines += [f"{key}={one_line(str(item))}\n" for item in (value if isinstance(value, list) else [value])]
    return "".join(lines)


def notice(warning: str) -> str:
    return f"warning: {one_line(warning)}\n"


def show(reply: Reply, as_json: bool) -> int:
    """Prints the reply, and returns its exit code."""
    if as_json or reply.body is None:
        write("".join(map(notice, reply.notices)), 2)
        write(formatted(reply.keys, as_json))
    else:
        # The bytes may be agy's, so a terminal gets them without control characters.
        write(visible(reply.body.decode(errors="replace")) if os.isatty(1) else reply.body)
        write("".join(map(notice, reply.notices)), 2)
    return reply.exit_code


def guard_standard_streams() -> None:
    """Fills any standard descriptor that the host left closed, which the next file that we open would take."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def leave(code: int) -> NoReturn:
    """Exits without waiting for threads, one of which may be stuck on a pipe that nobody reads."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
