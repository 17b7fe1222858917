"""What agy needs from the machine that it runs on. A host's sandbox often withholds it."""

import os
import socket
from pathlib import Path

from ..machine.status import Status
from ..problem import SANDBOX_ADVICE, Problem

RUNTIME_FOLDERS = ("brain", "cache", "conversations", "crashes", "log", "presence", "scratch", "updater")


def state_folder() -> Path:
    return Path.home() / ".gemini" / "antigravity-cli"


def check_state_folder() -> None:
    state = state_folder()
    nearest = next(folder for folder in (state, *state.parents) if os.path.lexists(folder))
    for folder in (nearest, *filter(os.path.isdir, (state / name for name in RUNTIME_FOLDERS))):
        probe = folder / f".agy-fsm-probe-{os.urandom(6).hex()}"
        try:
            probe.touch(0o600, exist_ok=False)
            probe.unlink()
        except OSError as error:
            reason = f"agy must write to {folder}, which fails here: {error.strerror}."
            raise Problem(Status.HOST_SANDBOX_BLOCKED, reason, SANDBOX_ADVICE) from error


def check_loopback() -> None:
    try:
        socket.create_server(("127.0.0.1", 0)).close()
    except OSError as error:
        reason = f"agy must listen on a loopback port, which fails here: {error.strerror}."
        raise Problem(Status.HOST_SANDBOX_BLOCKED, reason, SANDBOX_ADVICE) from error
