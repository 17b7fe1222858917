"""Where there is no subreaper (macOS), orphans go to init, and we must recognise ours by other means."""

import os
import sys
from contextlib import suppress

import psutil

assert sys.platform != "win32"

from .keeper import MARKER, Family, Keeper  # noqa: E402


class Descendants(Family):
    """Every process that a snapshot saw below us, or that inherited this tree's random marker.

    psutil knows a process by pid and start time, and checks both before it signals.
    """

    watch_interval = 0.25

    def __init__(self, marker: str) -> None:
        super().__init__()
        self._marker = marker
        self._known: dict[int, psutil.Process] = {}

    def watch(self) -> None:
        self._remember(psutil.Process().children(recursive=True))
        self.reap()

    def members(self) -> set[int]:
        self.watch()
        self._remember([process for process in psutil.process_iter() if self._is_marked(process)])
        return set(self._known)

    def send(self, pid: int, signum: int) -> None:
        with suppress(psutil.Error):
            self._known[pid].send_signal(signum)

    def _remember(self, found: list[psutil.Process]) -> None:
        self._known = {process.pid: process for process in (*self._known.values(), *found) if _lives(process)}

    def _is_marked(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            return process.pid != os.getpid() and process.environ().get(MARKER) == self._marker
        return False


class Marked(Descendants):
    """What the supervisor can still find of a tree whose keeper has died. Its own children are not that."""

    def watch(self) -> None:
        pass


def main() -> None:
    """The keeper, where there is no subreaper."""
    Keeper(sys.argv[1:]).keep(Descendants(os.environ[MARKER]))


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
