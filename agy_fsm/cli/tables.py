"""The tables of `list` and `audit`. Every cell is a `Text`, so that nothing in it is read as markup."""

from pathlib import PurePath
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..text import clock, one_line, seconds

_COLOURS = {"SUCCESS": "green", "RUNNING": "cyan"}
_TIMELINE_ENDS = 30  # rows shown at each end of a long timeline
_ROOMY = 110  # columns


def show_runs(rows: list[dict[str, Any]]) -> None:
    console = _console()
    lines = [["RUN", "STATUS", "TIME", "WORKSPACE", "TASK"]]
    for row in rows:
        elapsed = "" if row["elapsed_seconds"] is None else clock(int(row["elapsed_seconds"] * 1000))
        lines.append([row["run_id"], row["status"], elapsed, one_line(PurePath(row["workspace"]).name), row["task"]])
    columns = [0, 1, 2, 3, 4] if console.width >= _ROOMY else [0, 1, 2, 4]
    widths = [min(27, max(Text(line[column]).cell_len for line in lines)) for column in range(4)]
    for number, line in enumerate(lines):
        cells = [Text(cell) for cell in line]
        cells[1].stylize(_COLOURS.get(line[1], "red") if number else "")
        for cell, width in zip(cells, widths, strict=False):
            cell.truncate(width, overflow="ellipsis", pad=True)
        text = Text("  ", "" if number else "bold").join(cells[column] for column in columns)
        console.print(text, no_wrap=True, overflow="ellipsis")


def show_audit(keys: dict[str, Any]) -> None:
    console = _console()
    if keys["posture"]:
        facts = {"run": keys["run_id"], **{name: keys.get(name) for name in ("started", "agy", "verdict")}}
        grid = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
        for name, value in {**facts, **keys["posture"]}.items():
            if value:
                shown = ", ".join(value) if isinstance(value, tuple) else "yes" if value is True else str(value)
                grid.add_row(name, Text(one_line(shown)))
        console.print(grid, "")
    timeline = Table(Column("TIME", justify="right"), "STATE", "RULE", box=None, pad_edge=False)
    skipped = len(keys["timeline"]) - 2 * _TIMELINE_ENDS
    for number, moment in enumerate(keys["timeline"]):
        if not _TIMELINE_ENDS <= number < _TIMELINE_ENDS + skipped:
            source, target = moment["source"], moment["target"]
            state = Text(source, "dim") if source == target else Text(f"{source} -> {target}", "bold")
            rule = f"{moment['rule']} x{moment['count']}" if moment["count"] > 1 else moment["rule"]
            timeline.add_row(f"{moment['at'] / 1000:.3f}s", state, Text(rule))
        elif number == _TIMELINE_ENDS:
            timeline.add_row("", f"({skipped} more, which --json lists)")
    console.print(timeline, "")
    spent = ", ".join(f"{state} {seconds(time)}" for state, time in keys["milliseconds_in_state"].items())
    console.print(Text(f"Time in each state: {spent or 'none'}"), soft_wrap=True)
    console.print(Text(one_line(keys["reason"]), "green" if keys["agrees"] else "bold red"), soft_wrap=True)


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = 200
    return console
