"""Showing a run that this command starts, and passing the command's signals on to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..api.reply import Reply
from ..process.interrupts import on_signal
from ..runner.observer import Observer
from . import output
from .progress import Progress, ProgressLines

if TYPE_CHECKING:
    from ..machine.events import Event
    from ..machine.step import Step
    from ..receipt.history import Summary
    from ..store.folders import RunFolder

DANGER = "--dangerously-skip-permissions auto-approves every tool call, and --sandbox does not contain that."


class Terminal(Observer):
    _first_key = "receipt_path"  # printed before agy starts
    _lines = ProgressLines

    def __init__(self, options: Mapping[str, Any], as_json: bool) -> None:
        self._as_json, self._dangerous = as_json, options.get("dangerously_skip_permissions")
        self._live = not options["detach"] and os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._stdout, self._stderr = output.Outlet(1), output.Outlet(2)
        self._progress: Progress = self._lines(self._stderr.say)
        self._announced = False

    def may_cancel(self, cancel: Callable[[str], None]) -> None:
        on_signal(cancel)

    def began(self, folder: RunFolder) -> None:
        outlet = self._stderr if self._as_json else self._stdout
        known = {"receipt_path": folder.receipt, "run_id": folder.run_id}
        outlet.say(output.formatted({self._first_key: known[self._first_key]}, as_json=False))
        outlet.flush(1)
        self._announced = True
        if self._live:
            from .live import LiveProgress

            self._progress = LiveProgress()
        if self._dangerous:
            self.warned(DANGER)

    def warned(self, warning: str) -> None:
        self._progress.warn(warning)

    def saw(self, event: Event, taken: Step, summary: Summary) -> None:
        self._progress.show(event, taken, summary)

    def conclude(self, reply: Reply) -> int:
        if self._dangerous and not self._announced:  # It was a dry run.
            self.warned(DANGER)
        for warning in reply.notices:
            self.warned(warning)
        self._progress.close()
        self._stderr.flush(1)
        self._stdout.say(self._formatted(reply))
        self._stdout.flush(output.LAST_WORDS_PATIENCE)
        return reply.exit_code

    def _formatted(self, reply: Reply) -> str:
        return output.formatted(self._unannounced(reply.keys), self._as_json)

    def _unannounced(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in keys.items() if self._as_json or key != self._first_key}
