"""A live view of a run, for a person at a terminal."""

import time
from dataclasses import dataclass

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ..machine.events import Event
from ..machine.states import LIVE, State
from ..machine.step import Step
from ..records.recorded import age_of, ending_of, read_through
from ..records.store import RunFolder
from ..records.story import Story
from ..records.text import clock, one_line
from .progress import notice

TAIL_LINES = 6
REFRESH = 0.25


@dataclass(frozen=True)
class Glance:
    """A copy of what is shown, since rich draws from another thread."""

    run_id: str = ""
    state: str = State.PREFLIGHT
    conversation: str = ""
    open_tool: str = ""
    tools_completed: int = 0
    last_activity_at: int = 0
    tail: str = ""

    @classmethod
    def at(cls, story: Story, state: str) -> "Glance":
        tail, completed = story.response[-600:] or story.tail(600), story.completed_tools.total()
        return cls(story.run_id, state, story.conversation, story.open_tool, completed, story.last_activity_at, tail)

    def panel(self, elapsed: int, console: Console) -> Panel:
        idle = f", idle {clock(max(0, elapsed - self.last_activity_at))}" if self.state in LIVE else ""
        rows = {
            "state": Text(self.state, "bold yellow" if self.state == State.IDLE_WARNED else "bold"),
            "elapsed": Text(clock(elapsed) + idle),
            "tool": Text(f"{one_line(self.open_tool) or 'none'} ({self.tools_completed} completed)"),
            "conversation": Text(one_line(self.conversation)),
        }
        table = Table.grid(padding=(0, 2))
        for name, value in rows.items():
            table.add_row(Text(name, "dim"), value)
        text = Text("\n".join(map(one_line, self.tail.strip().split("\n"))))
        tail = text.wrap(console, max(1, console.width - 4))[-TAIL_LINES:] if self.tail else []
        return Panel(Group(table, *[Text()] * bool(tail), *tail), title=Text(one_line(self.run_id)), title_align="left")


class LiveProgress:
    def __init__(self) -> None:
        self._glance, self._began = Glance(), time.monotonic()
        self._warnings: tuple[Text, ...] = ()
        self._console = Console(stderr=True)
        self._live = Live(console=self._console, get_renderable=self._draw, transient=True, redirect_stdout=False)
        self._live.start()

    def warn(self, warning: str) -> None:
        self._warnings += (Text(notice(warning).rstrip(), "yellow"),)

    def show(self, event: Event, taken: Step, story: Story) -> None:
        self._glance = Glance.at(story, taken.run.state)

    def close(self) -> None:
        try:
            self._live.stop()
            self._console.print(Group(*self._warnings))
        except OSError:  # The terminal is gone, which is what SIGHUP was about.
            pass

    def _draw(self) -> RenderableType:
        elapsed = int((time.monotonic() - self._began) * 1000)
        return Group(*self._warnings, self._glance.panel(elapsed, self._console))


def watch(folder: RunFolder) -> None:
    """Until the run ends."""
    size, console = -1, Console(stderr=True)
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
        while True:
            ended = not folder.is_live() or ending_of(folder)
            if size != (size := folder.receipt.stat().st_size):
                recorded = read_through(folder)
            elapsed = recorded.last.at if ended and recorded.last else age_of(recorded.header)
            live.update(Glance.at(recorded.story, recorded.state).panel(elapsed, console), refresh=True)
            if ended:
                return
            time.sleep(REFRESH)
