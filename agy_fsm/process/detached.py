"""Starting a process that shares no pipe, group or console with our caller."""

import subprocess
import sys


def start_detached(argv: list[str]) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            return _start(argv, flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The host's job keeps its members. If it kills the run, `wait` will say so.
            return _start(argv, flags)
    return _start(argv, 0)


def _start(argv: list[str], flags: int) -> subprocess.Popen[bytes]:
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=nothing, start_new_session=True, creationflags=flags)
