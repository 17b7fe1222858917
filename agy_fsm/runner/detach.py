"""A run that outlives its caller: the same supervisor, in a process of its own.

The caller sends the request on the child's stdin. The child answers in JSON lines, until the run is under way.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..codec import decode, encode
from ..machine.effects import Effect
from ..machine.events import Event, Started
from ..machine.status import Status
from ..problem import Problem
from ..process.detached import start_detached
from ..request.values import Request
from ..store.folders import RunFolder
from .observer import Observer

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..machine.step import Step
    from ..receipt.history import Summary

# A check that cannot start says so at once, and the caller should hear that. One that runs on keeps nobody waiting.
BASELINE_PATIENCE = 2.0  # seconds
_CHILD = f"import sys, json; sys.path[:], sys.argv = json.loads(sys.argv[1]); import {__name__} as it; it.serve()"


def detach(request: Request, observer: Observer) -> tuple[RunFolder, bool]:
    """Returns once agy or a long first check is under way, or the run has ended: its folder, and whether it goes on."""
    inherited = json.dumps([[*filter(os.path.isabs, sys.path)], sys.argv[:1]])
    folder = None
    with start_detached([sys.executable, "-P", "-c", _CHILD, inherited]) as child:
        with suppress(OSError), child.stdin:
            child.stdin.write(json.dumps(encode(request)).encode())
        for line in child.stdout:
            match json.loads(line):
                case {"problem": [status, reason, advice]}:
                    raise Problem(status, reason, advice)
                case {"receipt": receipt}:
                    observer.began(folder := RunFolder(Path(receipt)))
                case {"warning": warning}:
                    observer.warned(warning)
                case {"started": _} if folder:
                    return folder, True
    if folder is None:
        raise Problem(Status.ERROR, "The detached supervisor died before it began.", "Run it without --detach.")
    return folder, False


def serve() -> None:
    """The detached process's main function."""
    from .supervisor import Supervisor

    try:
        with Supervisor(decode(Request, json.load(sys.stdin.buffer)), _Caller()) as supervisor:
            supervisor.run_to_the_end()
    except Problem as problem:
        _tell(problem=[problem.status, problem.reason, problem.next])


class _Caller(Observer):
    def may_cancel(self, cancel: Callable[[str], None]) -> None:
        from ..process.interrupts import on_signal

        on_signal(cancel)  # This process is ours alone.

    def began(self, folder: RunFolder) -> None:
        _tell(receipt=str(folder.receipt))

    def warned(self, warning: str) -> None:
        _tell(warning=warning)

    def saw(self, event: Event, taken: Step, summary: Summary) -> None:
        if isinstance(event, Started) and len(taken.run.turns) == 1:
            _tell(started=summary.run_id)
        elif Effect.BASELINE in taken.effects:
            timer = threading.Timer(BASELINE_PATIENCE, _tell, kwargs={"started": summary.run_id})
            timer.daemon = True
            timer.start()


def _tell(**news: object) -> None:
    with suppress(OSError):  # The caller is free to die.
        os.write(1, json.dumps(news).encode() + b"\n")
