"""Starting a process that shares no pipe, group or console with our caller."""

import subprocess
import sys
from functools import partial


def start_detached(argv: list[str]) -> subprocess.Popen[bytes]:
    start = partial(
        subprocess.Popen[bytes], argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            return start(creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The host's job keeps its members. If it kills the run, `wait` will say so.
            return start(creationflags=flags)
    return start(start_new_session=True)
