"""Where there is no subreaper (macOS), orphans go to init, and we must recognise ours by other means."""

import os
import sys
from contextlib import suppress

import psutil

assert sys.platform != "win32"

from .keeper import MARKER, Family, Keeper  # noqa: E402

_CLOCK_ERROR = 2  # seconds, between a process's start time and the time of day


class Descendants(Family):
    """Every process that a snapshot saw below us, that has this tree's random marker, or that shares their session.

    macOS hides the environment of its own programs, such as /bin/sh, so the marker alone would miss them. A session
    can only be inherited, so all of its members come from its leader. psutil knows a process by pid and start time,
    and checks both before it signals.
    """

    watch_interval = 0.25

    def __init__(self, marker: str) -> None:
        super().__init__()
        self._marker = marker
        self._known: dict[int, psutil.Process] = {}
        self._sessions: set[int] = set()

    def watch(self) -> None:
        if self.root and self.exit_code is None:
            self._sessions.add(self.root)  # It may have exited already, but its pid is ours until we reap it.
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
        session_of = {pid: session for pid in psutil.pids() if (session := _session(pid))}
        seen = self._sessions | {session_of[pid] for pid in self._known if pid in session_of}
        seen = seen.intersection(session_of.values()) - {os.getsid(0)}
        # A session whose leader is a living stranger was never ours, or has ended and its number is in use again.
        self._sessions = {session for session in seen if session in self._known or not _living(session)}
        for pid in session_of.keys() - self._known.keys():
            # Asked again, since the pid may have passed to another process meanwhile.
            if session_of[pid] in self._sessions and (process := _living(pid)) and _session(pid) in self._sessions:
                self._known[pid] = process

    def _is_marked(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            return process.pid != os.getpid() and process.environ().get(MARKER) == self._marker
        return False


class Marked(Descendants):
    """What the supervisor can still find of a tree whose keeper has died. Its own children are not that."""

    def __init__(self, marker: str, root: int = 0, started: int = 0) -> None:
        """`root` is the program's pid, and `started` the second at which the keeper started it."""
        super().__init__(marker)
        with suppress(psutil.Error):
            if root and (process := _living(root)) and process.create_time() < started + _CLOCK_ERROR:
                self._known[root] = process
                self._remember(process.children(recursive=True))

    def watch(self) -> None:
        pass


def main() -> None:
    """The keeper, where there is no subreaper."""
    Keeper(sys.argv[1:]).keep(Descendants(os.environ[MARKER]))


def _session(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid) if pid else None  # The kernel's pid 0 would stand for ourselves.
    return None


def _living(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return process if _lives(process := psutil.Process(pid)) else None
    return None


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
