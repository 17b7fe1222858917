"""Containment on Windows: Job Objects, which the kernel empties when our last handle to them closes."""

import ctypes
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

assert sys.platform == "win32"

from ..paths import on_a_drive  # noqa: E402
from . import kernel32  # noqa: E402
from .pipes import Pipe  # noqa: E402

Argv = list[str] | str  # cmd.exe has quoting rules of its own, so its line is passed whole.

_KILL_ON_CLOSE = 0x2000
_CREATE_SUSPENDED = 0x4
_ASSIGN_AND_RESUME = 0x0901  # PROCESS_TERMINATE | PROCESS_SET_QUOTA | PROCESS_SUSPEND_RESUME
_BEAT = 0.25  # seconds between two datings of the lock
_MAIN_THREAD_WAIT = 0.1  # Ctrl-C raises nothing until a wait is over.
_PATIENCE = 1.5


def containment() -> str:
    return "job-object"


def shell_command(command: str) -> str:
    """cmd.exe would drop all after a line break, and report the first line's success. So the lines become a chain."""
    lines = [line.strip() for line in command.replace("\r", "\n").split("\n") if line.strip()]
    chain = "&& ".join(filter(None, map(_as_a_link, lines))) if len(lines) > 1 else "".join(lines)
    return f'"{_shell()}" /d /s /c "{chain}"'


def _as_a_link(line: str) -> str:
    """A comment, an `if`, a `for` or the right side of `||` would take in the rest of the chain."""
    line = re.sub(r"""(?i)("[^"]*")|(?:^|&+)[ @]*(?:rem\b|::).*""", lambda found: found[1] or "", line)
    return f"({line})" if re.search(r"(?i)(^|&)[ @]*(if|for) |\|\|", re.sub('"[^"]*"', "", line)) else line


def _shell() -> str:
    return os.environ.get("COMSPEC", "cmd.exe")


def _off_a_share(line: str, cwd: Path, env: Mapping[str, str]) -> tuple[str, Path, Mapping[str, str]]:
    """Started in a share, cmd.exe goes to C:\\Windows. So it starts on a drive that leads there, or else maps one."""
    if place := on_a_drive(cwd):
        return line, place, env
    # A variable between exclamation marks is filled in after the line is parsed, so its text stays whole.
    steps = 'pushd "!AGY_FSM_SHARE!" && ("!COMSPEC!" !AGY_FSM_LINE! & set CODE=!ERRORLEVEL!& popd & exit !CODE!)'
    given = {"COMSPEC": _shell(), "AGY_FSM_SHARE": str(cwd), "AGY_FSM_LINE": line.removeprefix(f'"{_shell()}" ')}
    return f'"{_shell()}" /d /v:on /s /c "{steps}"', Path(os.environ["SYSTEMROOT"]), {**env, **given}


class Tree:
    """A program and everything that it starts.

    Call `start` and the three waits in order, from one thread. Any thread may call `terminate`, `kill` and `close`.
    """

    def __init__(self, merge_output: bool = False, lock: int = -1) -> None:
        """The date of `lock` tells how long the tree lived, should we be killed."""
        self.stopped = False  # We asked for its end.
        self.expired = False  # It was ended at its deadline.
        self.cut_short = False  # The program was ended, rather than exiting by itself.
        self._merge_output, self._lock, self._ended = merge_output, lock, 0
        self._job: int | None = None  # from the start until the tree is closed
        self._using_job = threading.RLock()

    def start(self, argv: Argv, cwd: Path, env: Mapping[str, str], limit: float) -> Self:
        """Runs the program for `limit` seconds at most. If this raises, the tree is closed."""
        self._deadline = time.monotonic() + limit
        if isinstance(argv, str):
            argv, cwd, env = _off_a_share(argv, cwd, env)
        with ExitStack() as handles:
            job = _new_job()
            handles.callback(kernel32.close_handle, job)
            self._process = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if self._merge_output else subprocess.PIPE,
                cwd=cwd,
                env=env,
                # A console of its own keeps the host's Ctrl-C from reaching agy before it reaches the machine.
                creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
            )
            assert self._process.stdin
            assert self._process.stdout
            self.stdin = handles.enter_context(Pipe(self._process.stdin))
            self.stdout = handles.enter_context(Pipe(self._process.stdout))
            self.stderr = handles.enter_context(Pipe(self._process.stderr)) if self._process.stderr else None
            handles.callback(self._process.wait)
            handles.callback(self._process.kill)
            self._join_and_run(job)
            self._job, self._handles = job, handles.pop_all()
        return self

    def wait_for_start(self) -> None:
        """Returns at once: a program that cannot be executed has already raised."""

    def wait_for_exit(self) -> int | None:
        longest = _MAIN_THREAD_WAIT if threading.current_thread() is threading.main_thread() else _BEAT
        while self._process.poll() is None:
            if (left := self._deadline - time.monotonic()) <= 0:
                self.expired = True
                self.kill()
                break
            self._date_lock()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(min(left, longest))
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
        with self._using_job:
            if self._job is not None:
                self.cut_short = self.cut_short or self._process.poll() is None
                self._ended = max(self._ended, self._active())
                kernel32.terminate_job(self._job, 1)

    def close(self) -> None:
        """Ends the tree if it still runs, and closes the job and every pipe. Unread output is dropped."""
        with self._using_job:
            if self._job is None:
                return
            if self._process.poll() is None:
                self.stopped = True
            self.wait_until_empty()
            self._job = None
            self._handles.close()

    def _date_lock(self) -> None:
        """The tree dies in the instant that we do, and no keeper is left to note that. So we date it ahead."""
        with self._using_job, suppress(OSError):
            if self._job is not None and self._lock >= 0:
                kernel32.set_modified(self._lock, time.time() + 2 * _BEAT)

    def _join_and_run(self, job: int) -> None:
        handle = kernel32.open_process(_ASSIGN_AND_RESUME, False, self._process.pid)
        try:
            kernel32.assign_to_job(job, handle)
            kernel32.resume_process(handle)
        finally:
            kernel32.close_handle(handle)

    def _active(self) -> int:
        accounts = kernel32.JobAccounts()
        with self._using_job:
            if self._job is not None:
                kernel32.query_job(self._job, accounts.CLASS, ctypes.byref(accounts), ctypes.sizeof(accounts), None)
        return int(accounts.active)


def _new_job() -> int:
    job: int = kernel32.create_job(None, None)
    limits = kernel32.JobLimits(flags=_KILL_ON_CLOSE)
    kernel32.configure_job(job, limits.CLASS, ctypes.byref(limits), ctypes.sizeof(limits))
    return job
