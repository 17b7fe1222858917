"""A live view of a run, for a person at a terminal."""

import time
from collections.abc import Mapping
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from .. import api
from ..api.commands.wait import glance_at
from ..machine.events import Event
from ..machine.places import LIVE, State
from ..machine.step import Step
from ..receipt.history import Summary
from ..text import clock, one_line
from .output import notice

TAIL_LINES = 6
REFRESH = 0.25


class LiveProgress:
    def __init__(self) -> None:
        self._glance: Mapping[str, Any] = {}  # a copy, since rich draws from another thread
        self._began = time.monotonic()
        self._warnings: tuple[Text, ...] = ()
        self._console = Console(stderr=True)
        self._live = Live(console=self._console, get_renderable=self._draw, transient=True, redirect_stdout=False)
        self._live.start()

    def warn(self, warning: str) -> None:
        self._warnings += (Text(notice(warning).rstrip(), "yellow"),)

    def show(self, event: Event, taken: Step, summary: Summary) -> None:
        self._glance = glance_at(summary)

    def close(self) -> None:
        try:
            self._live.stop()
            self._console.print(Group(*self._warnings))
        except OSError:  # The terminal is gone, which is what SIGHUP was about.
            pass

    def _draw(self) -> RenderableType:
        elapsed = int((time.monotonic() - self._began) * 1000)
        return Group(*self._warnings, _panel(self._glance, elapsed, self._console))


def watch(run: str | None) -> str:
    """Shows the run until it ends, and returns its receipt's path."""
    console, glance = Console(stderr=True), api.glance(run).keys
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
        while True:
            live.update(_panel(glance, glance["milliseconds"], console), refresh=True)
            if glance["ended"]:
                break
            time.sleep(REFRESH)
            glance = api.glance(glance["receipt_path"]).keys
    if not console.is_terminal:  # There rich leaves the panel's last line open.
        console.line()
    return str(glance["receipt_path"])


def _panel(glance: Mapping[str, Any], elapsed: int, console: Console) -> Panel:
    state = glance.get("state", State.PREFLIGHT)
    idle = f", idle {clock(max(0, elapsed - glance['last_activity_at']))}" if state in LIVE else ""
    rows = {
        "state": Text(state, "bold yellow" if state == State.IDLE_WARNED else "bold"),
        "elapsed": Text(clock(elapsed) + idle),
        "tool": Text(f"{glance.get('tool') or 'none'} ({glance.get('tools_completed', 0)} completed)"),
        "conversation": Text(one_line(glance.get("conversation_id", ""))),
    }
    table = Table.grid(padding=(0, 2))
    for name, value in rows.items():
        table.add_row(Text(name, "dim"), value)
    parts: list[RenderableType] = [table]
    if tail := glance.get("tail", "").strip():
        text = Text("\n".join(map(one_line, tail.split("\n"))))
        parts += [Text(), *text.wrap(console, max(1, console.width - 4))[-TAIL_LINES:]]
    return Panel(Group(*parts), title=Text(one_line(glance.get("run_id", ""))), title_align="left")
