"""Our ends of a program's pipes, made so that one thread can close them while another waits on them."""

import os
import select
import sys
import threading
from typing import IO, Self

CHUNK = 64 * 1024
EOF_PATIENCE = 2.0  # seconds; a process that escaped us could hold a pipe open for ever


class Pipe:
    """One end of a pipe. Once it is closed, it reads as ended, and a write raises BrokenPipeError.

    `alarm` is a descriptor that becomes readable when every waiter must give up: a process that escaped us could
    hold the other end for ever. Windows needs none, since nothing escapes a Job Object.
    """

    def __init__(self, file: IO[bytes], alarm: int = -1) -> None:
        self._file, self._alarm = file, alarm
        self._in_use = threading.Lock()  # A descriptor's number is reused, so it must not be closed under a reader.
        if sys.platform != "win32":
            os.set_blocking(file.fileno(), False)

    def read(self, size: int) -> bytes:
        """Waits for some bytes. Returns none at the end."""
        with self._in_use:
            return os.read(self._file.fileno(), size) if self._wait_until_ready() else b""

    def write(self, data: bytes) -> int:
        """Waits for room, and returns how many bytes fitted."""
        with self._in_use:
            if not self._wait_until_ready():
                raise BrokenPipeError
            return os.write(self._file.fileno(), data)

    def close(self) -> None:
        with self._in_use:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait_until_ready(self) -> bool:
        if self._file.closed:
            return False
        if sys.platform == "win32":
            return True
        else:  # noqa: RET505 (mypy skips only the branch of another platform)
            waiting = select.poll()
            waiting.register(self._file, select.POLLIN if self._file.readable() else select.POLLOUT)
            waiting.register(self._alarm, select.POLLIN)
            return self._alarm not in dict(waiting.poll())
