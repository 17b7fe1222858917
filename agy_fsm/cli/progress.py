"""Progress for a host that pays for each token of it."""

from collections.abc import Callable
from typing import Protocol

from ..machine.effects import Command
from ..machine.events import Activity, Event, Identified
from ..machine.states import State
from ..machine.step import Step
from ..machine.terms import MINUTE
from ..records.story import Story
from ..records.text import one_line, seconds, shortened

MOST_LINES = 100


class Progress(Protocol):
    def warn(self, warning: str) -> None: ...

    def show(self, event: Event, taken: Step, story: Story) -> None: ...

    def close(self) -> None: ...


class ProgressLines:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._count = 0
        self._summarised_at = 0
        self._warned_at = -MINUTE

    def warn(self, warning: str) -> None:
        self._say(notice(warning))

    def show(self, event: Event, taken: Step, story: Story) -> None:
        if not (line := _line(event, taken, story)):
            return
        self._count += 1
        if self._count > MOST_LINES:
            if Command.WARN_IDLE in taken.effects and event.at >= self._warned_at + MINUTE:
                self._warned_at = event.at
            elif event.at >= self._summarised_at + MINUTE:
                line = f"{story.completed_tools.total()} tools completed, response {story.streamed_chars} chars"
            else:
                return
        self._summarised_at = event.at
        self._say(f"[{seconds(event.at)}] {line}\n")
        if self._count == MOST_LINES:
            self._say("From here on, one summary a minute. The receipt has it all.\n")

    def close(self) -> None:
        pass


def notice(warning: str) -> str:
    return f"warning: {one_line(warning)}\n"


def _line(event: Event, taken: Step, story: Story) -> str:
    if isinstance(event, Identified):
        return f"conversation_id={one_line(event.conversation)}"
    if isinstance(event, Activity) and event.tool:
        return f"tool {shortened(event.tool.name, 30)} {event.tool.phase}"
    if Command.REPORT_PROGRESS in taken.effects:
        return f"response {story.streamed_chars} chars: …{one_line(story.tail(20))}"
    if Command.WARN_IDLE in taken.effects:
        where = f"in tool {shortened(story.open_tool, 30)}" if story.open_tool else "with no tool open"
        ending = "" if taken.run.deadline is None else f"; stopping it in {seconds(taken.run.deadline - event.at)}"
        return f"warning: agy has been idle for {seconds(event.at - story.last_activity_at)} {where}{ending}"
    if Command.VERIFY in taken.effects:
        return "running --verify"
    return "agy failed before doing any work; retrying once" if taken.run.state is State.RETRYING else ""
