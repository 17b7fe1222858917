"""Showing a run that this command starts."""

import os
from functools import partial

from ..machine.events import Event, Passed
from ..machine.status import Status
from ..machine.step import Step
from ..records.result import Result
from ..records.store import RunFolder
from ..records.story import Story
from ..request.values import Request
from ..runner.preparation import AUTO_APPROVAL
from ..runner.supervisor import supervise
from . import output
from .progress import Progress, ProgressLines, notice


def delegate(request: Request, detached: bool, dry_run: bool, as_json: bool) -> int:
    if dry_run:
        from ..operations.dry_run import describe

        output.write("".join(map(notice, [*_dangers(request), *dict(request.warnings).values()])), 2)
        output.report(describe(request), as_json)
        return 0
    host = _Host(as_json, live=not detached and os.isatty(2) and os.environ.get("TERM") != "dumb")
    if not detached:
        return host.conclude(supervise(request, host)).exit_code
    from ..operations.detach import detach

    result, story = detach(request, partial(host.began, request=request))
    for warning in story.warnings.values():
        host.progress.warn(warning)
    return 0 if host.conclude(result) is Status.RUNNING else result.status.exit_code


class _Host:
    def __init__(self, as_json: bool, live: bool) -> None:
        self._as_json, self._live = as_json, live
        self._stdout, self._stderr = output.Outlet(1), output.Outlet(2)
        self.progress: Progress = ProgressLines(self._stderr.say)

    def began(self, folder: RunFolder, request: Request) -> None:
        outlet = self._stderr if self._as_json else self._stdout
        outlet.say(output.formatted({"receipt_path": folder.receipt}, as_json=False))
        outlet.flush(1)
        if self._live:
            from .live import LiveProgress

            self.progress = LiveProgress()
        for danger in _dangers(request):
            self.progress.warn(danger)

    def saw(self, event: Event, taken: Step, story: Story) -> None:
        for _, warning in event.warnings if isinstance(event, Passed) else ():
            self.progress.warn(warning)
        self.progress.show(event, taken, story)

    def conclude(self, result: Result) -> Status:
        self.progress.close()
        self._stderr.flush(1)
        keys = result.keys()
        if not self._as_json:
            del keys["receipt_path"]
        self._stdout.say(output.formatted(keys, self._as_json))
        self._stdout.flush(output.LAST_WORDS_PATIENCE)
        return result.status


def _dangers(request: Request) -> list[str]:
    return [f"--dangerously-skip-permissions {AUTO_APPROVAL}"] * request.terms.posture.skip_permissions
