"""Containment on Linux and macOS: the supervisor's side of the keeper."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from . import keeper

assert sys.platform != "win32"

Argv = list[str]
_PACKAGE_PARENT = str(Path(__file__).parents[2])


@cache
def containment() -> str:
    """Also makes us a subreaper, so that the tree falls to us if the keeper dies."""
    wanted = not os.environ.get("AGY_FSM_NO_SUBREAPER")
    return "subreaper" if wanted and keeper.prctl(keeper.PR_SET_CHILD_SUBREAPER, 1) else "snapshots"


def shell_command(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


class Tree:
    """Call the three waits in order, from one thread. Any thread may call `terminate` and `kill`."""

    def __init__(
        self,
        argv: list[str],
        cwd: Path,
        env: Mapping[str, str],
        limit: float,
        merge_output: bool = False,
        lock: int = keeper.NO_LOCK,
    ) -> None:
        self.stopped = False
        self._orphans: keeper.Family
        search_path = ""
        if containment() == "subreaper":
            self._orphans = _Adopted()
        else:
            from .descendants import MARKER, Marked

            env = {**env, MARKER: os.urandom(16).hex()}
            self._orphans = Marked(env[MARKER])
            search_path = os.pathsep.join([_PACKAGE_PARENT, *filter(os.path.isabs, sys.path)])

        (lifeline, lifeline_end), (reports, reports_end) = os.pipe(), os.pipe()
        self._lifeline, self._reports = os.fdopen(lifeline_end, "wb", 0), os.fdopen(reports)
        settings = map(str, (lifeline, reports_end, lock, limit, search_path))
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-IS", keeper.__file__, *settings, *argv],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
                cwd=cwd,
                env=env,
                pass_fds={lifeline, reports_end, lock} - {keeper.NO_LOCK},
                start_new_session=True,
            )
        finally:
            os.close(lifeline)
            os.close(reports_end)
        assert self._keeper.stdin
        assert self._keeper.stdout
        self.stdin, self.stdout, self.stderr = self._keeper.stdin, self._keeper.stdout, self._keeper.stderr

    def wait_for_start(self) -> None:
        """Raises OSError if the program cannot be executed."""
        if (report := self._next_report())[:1] == ["failed"]:
            self._keeper.wait()
            raise OSError(int(report[1]), os.strerror(int(report[1])))

    def wait_for_exit(self) -> int | None:
        """The program's exit code, or None if the keeper died first."""
        report = self._next_report()
        return int(report[1]) if report else None

    def wait_until_empty(self) -> tuple[int, int]:
        """How many processes were ended, and how many survive."""
        if report := self._next_report():
            return int(report[1]), int(report[2])
        self._keeper.wait()
        return keeper.sweep(self._orphans, grace=0)

    def terminate(self) -> None:
        self.stopped = True
        self._lifeline.close()

    def kill(self) -> None:
        """For a keeper that is stuck: `wait_until_empty` then does its job."""
        self._keeper.kill()

    def _next_report(self) -> list[str]:
        return self._reports.readline().split()


class _Adopted(keeper.Family):
    """The orphans of a dead keeper: not the children that we had before it, nor any in our own session."""

    def __init__(self) -> None:
        super().__init__()
        self._earlier: set[int] = set()
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # Spares most runs the search.
            self._earlier = keeper.children()

    def members(self) -> set[int]:
        members: set[int] = set()
        while found := {pid for pid in keeper.children() - self._earlier - members if self._is_orphan(pid)}:
            # A death hands us the next generation, so look again until nothing new turns up.
            members |= {pid for pid in found if not os.waitpid(pid, os.WNOHANG)[0]}
        return members

    @staticmethod
    def _is_orphan(pid: int) -> bool:
        with suppress(ProcessLookupError):
            return os.getsid(pid) != os.getsid(0)
        return False
