"""Containment on Windows: Job Objects, which the kernel empties when our last handle to them closes."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path

assert sys.platform == "win32"

from . import win32  # noqa: E402

Argv = list[str] | str  # cmd.exe has quoting rules of its own, so its line is passed whole.

_KILL_ON_CLOSE = 0x2000
_CREATE_SUSPENDED = 0x4
_ASSIGN_AND_RESUME = 0x0901  # PROCESS_TERMINATE | PROCESS_SET_QUOTA | PROCESS_SUSPEND_RESUME
_THIS_PROCESS = -1
_PATIENCE = 1.5


@cache
def containment() -> str:
    """Also puts us in a job, so that a child is contained from birth, before it joins its own."""
    win32.assign_to_job(_new_job(), _THIS_PROCESS)
    return "job-object"


def shell_command(command: str) -> str:
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /s /c "{command}"'


class Tree:
    """Call the three waits in order, from one thread. Any thread may call `terminate` and `kill`."""

    def __init__(
        self,
        argv: Argv,
        cwd: Path,
        env: Mapping[str, str],
        limit: float,
        merge_output: bool = False,
        lock: int = -1,
    ) -> None:
        """`limit` and `lock` are for a keeper. None is needed where the tree dies in the instant that we do."""
        containment()
        self.stopped = False
        self._ended = 0
        self._job = _new_job()
        self._process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
            cwd=cwd,
            env=env,
            # A console of its own keeps the host's Ctrl-C from reaching agy before it reaches the machine.
            creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
        )
        handle = win32.open_process(_ASSIGN_AND_RESUME, False, self._process.pid)
        win32.assign_to_job(self._job, handle)
        win32.resume_process(handle)
        win32.close_handle(handle)
        assert self._process.stdin
        assert self._process.stdout
        self.stdin, self.stdout, self.stderr = self._process.stdin, self._process.stdout, self._process.stderr

    def wait_for_start(self) -> None:
        """Nothing to wait for: a program that cannot be executed has already raised."""

    def wait_for_exit(self) -> int | None:
        return self._process.wait()

    def wait_until_empty(self) -> tuple[int, int]:
        """How many processes were ended, and how many survive."""
        self.kill()
        deadline = time.monotonic() + _PATIENCE
        while self._active() and time.monotonic() < deadline:
            time.sleep(0.005)
        return self._ended, self._active()

    def terminate(self) -> None:
        self.stopped = True
        self.kill()

    def kill(self) -> None:
        self._ended = max(self._ended, self._active())
        win32.terminate_job(self._job, 1)

    def _active(self) -> int:
        accounts = win32.JobAccounts()
        win32.query_job(self._job, accounts.CLASS, ctypes.byref(accounts), ctypes.sizeof(accounts), None)
        return int(accounts.active)


def _new_job() -> int:
    job: int = win32.create_job(None, None)
    limits = win32.JobLimits(flags=_KILL_ON_CLOSE)
    win32.configure_job(job, limits.CLASS, ctypes.byref(limits), ctypes.sizeof(limits))
    return job
