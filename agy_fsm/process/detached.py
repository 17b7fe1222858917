"""Starting a process that shares no pipe, group or console with our caller, and that we need not collect."""

import subprocess
import sys
from contextlib import suppress
from typing import Self

# The go-between exits at once. That leaves the program to init, so it never becomes a zombie of ours.
_GO_BETWEEN = "import os, sys\nif os.fork() == 0: os.setsid(); os.execv(sys.argv[1], sys.argv[1:])"


class Detached:
    """The pipes to a detached process. Closing them leaves it running, and leaves nothing of it in this process."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout

    def wait(self) -> None:
        """Returns when the process has ended, which closes its stdout."""
        self.stdout.read()

    def close(self) -> None:
        self.stdout.close()
        with suppress(OSError):  # It may have died before it read everything.
            self.stdin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


if sys.platform == "win32":

    def start_detached(argv: list[str]) -> Detached:
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            process = _start(argv, flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The host's job keeps its members. If it kills the run, `wait` will say so.
            process = _start(argv, flags)
        process.returncode = 0  # Windows has no zombies, so Popen may drop its handle without a warning.
        return Detached(process)

else:

    def start_detached(argv: list[str]) -> Detached:
        go_between = _start([sys.executable, "-IS", "-c", _GO_BETWEEN, *argv], 0)
        go_between.wait()
        return Detached(go_between)


def _start(argv: list[str], flags: int) -> subprocess.Popen[bytes]:
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=nothing, start_new_session=True, creationflags=flags)
