"""A run that outlives its caller: the same supervisor, in a process of its own.

The caller sends the request on the child's stdin. The child answers in JSON lines, until agy has started.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..machine.events import Event, Started
from ..machine.step import Step
from ..process.detached import start_detached
from ..records.codec import decode, encode
from ..records.recorded import read_through
from ..records.result import Result
from ..records.store import RunFolder, StoreError
from ..records.story import Story
from ..request.values import Request
from . import status

_CHILD = f"import sys, json; sys.path[:], sys.argv = json.loads(sys.argv[1]); import {__name__} as it; it.serve()"


def detach(request: Request, announce: Callable[[RunFolder], None]) -> tuple[Result, Story]:
    """`RUNNING` once agy has started, or the verdict of a run that ended before that."""
    inherited = json.dumps([[*filter(os.path.isabs, sys.path)], sys.argv[:1]])
    child = start_detached([sys.executable, "-P", "-c", _CHILD, inherited])
    assert child.stdin
    assert child.stdout
    with suppress(OSError), child.stdin:
        child.stdin.write(json.dumps(encode(request)).encode())
    first = json.loads(child.stdout.readline() or b'{"error": "The detached supervisor died before it began."}')
    if "error" in first:
        raise StoreError(first["error"])
    announce(folder := RunFolder(Path(first["receipt"])))
    started = child.stdout.readline()
    recorded = read_through(folder)
    if started:
        return status.running(folder, recorded), recorded.story
    child.wait()
    return status.status(folder), recorded.story


def serve() -> None:
    from ..runner.supervisor import supervise

    caller = _Caller()
    try:
        supervise(decode(Request, json.load(sys.stdin.buffer)), caller)
    except StoreError as error:
        caller.tell(error=str(error))


class _Caller:
    def began(self, folder: RunFolder, request: Request) -> None:
        self.tell(receipt=str(folder.receipt))

    def saw(self, event: Event, taken: Step, story: Story) -> None:
        if isinstance(event, Started) and story.launches == 1:
            self.tell(started=story.run_id)

    def tell(self, **news: str) -> None:
        with suppress(OSError):  # The caller is free to die.
            os.write(1, json.dumps(news).encode() + b"\n")
