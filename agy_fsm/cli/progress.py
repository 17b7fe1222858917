"""Progress for a host that pays for each token of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from ..machine.effects import Effect
from ..machine.events import Activity, Event, Identified
from ..machine.facts import Phase
from ..machine.places import State
from ..machine.status import soft_denied
from ..machine.terms import MINUTE
from ..text import one_line, seconds, shortened
from .output import notice

if TYPE_CHECKING:
    from ..machine.facts import ToolStep
    from ..machine.step import Step
    from ..receipt.history import Summary

MOST_LINES = 100


class Progress(Protocol):
    def warn(self, warning: str) -> None: ...

    def show(self, event: Event, taken: Step, summary: Summary) -> None: ...

    def close(self) -> None: ...


class ProgressLines:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._count = 0
        self._summarised_at = 0
        self._warned_at = -MINUTE

    def warn(self, warning: str) -> None:
        self._say(notice(warning))

    def show(self, event: Event, taken: Step, summary: Summary) -> None:
        if self._count < MOST_LINES:
            line = _line(event, taken, summary)
        elif Effect.WARN_IDLE in taken.effects and event.at >= self._warned_at + MINUTE:
            line, self._warned_at = _line(event, taken, summary), event.at
        elif event.at >= self._summarised_at + MINUTE and _line(event, taken, summary):
            line = f"{summary.tools_completed} tools completed, response {summary.streamed_chars} chars"
        else:
            return
        if line:
            self._count, self._summarised_at = self._count + 1, event.at
            self._say(f"[{seconds(event.at)}] {line}\n")
            if self._count == MOST_LINES:
                self._say("From here on, one summary a minute. The receipt has it all.\n")

    def close(self) -> None:
        pass


class WarningLines(ProgressLines):
    """For a host that pays for each line, and wants only those that it may have to act on."""

    def show(self, event: Event, taken: Step, summary: Summary) -> None:
        if Effect.WARN_IDLE in taken.effects:
            super().show(event, taken, summary)


def _line(event: Event, taken: Step, summary: Summary) -> str:
    run = taken.run
    if isinstance(event, Identified):
        return "" if run.repairs else f"conversation_id={one_line(event.conversation)}"
    if isinstance(event, Activity) and event.tool:
        return _step(event.tool)
    if Effect.REPORT_PROGRESS in taken.effects:
        return f"response {summary.streamed_chars} chars: …{one_line(summary.tail[-20:])}"
    if Effect.WARN_IDLE in taken.effects:
        tool = summary.open_tool
        where = f"in tool {shortened(f'{tool.name} {tool.target}', 90)}" if tool else "with no tool open"
        ending = "" if run.deadline is None else f"; stopping it in {seconds(run.deadline - event.at)}"
        return f"warning: agy has been idle for {seconds(event.at - summary.last_activity_at)} {where}{ending}"
    if Effect.BASELINE in taken.effects:
        return "running --verify before agy"
    if Effect.VERIFY in taken.effects:
        return "running --verify"
    if Effect.SET_ASIDE in taken.effects:
        return "running --verify without agy's changes to it"
    if run.place is State.RETRYING and run.findings:
        failure = "a step was refused" if soft_denied(run) else "the check failed"
        return f"{failure}; repair {run.repairs + 1} of at most {run.terms.posture.repair}"
    return "agy failed before doing any work; retrying once" if run.place is State.RETRYING else ""


def _step(tool: ToolStep) -> str:
    line = f"tool {shortened(tool.name, 30)} {tool.phase}"
    if tool.target and tool.phase is not Phase.DONE:
        return f"{line}: {shortened(tool.target, 60)}"
    return f"{line}, exit code {tool.exit_code}" if tool.exit_code else line
