"""The tables of `list` and `usage`. Every cell is a `Text`, so that nothing in it is read as markup."""

from pathlib import PurePath
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..text import clock, one_line, sample

_COLOURS = {"SUCCESS": "green", "RUNNING": "cyan"}
_MOST_WORKSPACES = 50
_ROOMY = 120  # columns


def show_runs(rows: list[dict[str, Any]]) -> None:
    console = wide_console()
    lines = [["RUN", "STATUS", "JOB", "TIME", "WORKSPACE", "TASK"]]
    for row in rows:
        elapsed = "" if row["elapsed_seconds"] is None else clock(int(row["elapsed_seconds"] * 1000))
        folder = one_line(PurePath(row["workspace"]).name)
        lines.append([row["run_id"], row["status"], row["job_state"] or "", elapsed, folder, row["task"]])
    columns = [0, 1, 2, 3, 4, 5] if console.width >= _ROOMY else [0, 1, 2, 5]
    widths = [min(27, max(Text(line[column]).cell_len for line in lines)) for column in range(5)]
    for number, line in enumerate(lines):
        cells = [Text(cell) for cell in line]
        cells[1].stylize(_COLOURS.get(line[1], "red") if number else "")
        cells[2].stylize("red" if line[2] == "unfinished" else "")
        for cell, width in zip(cells, widths, strict=False):
            cell.truncate(width, overflow="ellipsis", pad=True)
        text = Text("  ", "" if number else "bold").join(cells[column] for column in columns)
        console.print(text, no_wrap=True, overflow="ellipsis")


def show_usage(keys: dict[str, Any]) -> None:
    console = wide_console()
    if not keys["runs"]:
        console.print("No run is stored" + (" from that time." if keys["since"] else "."))
    for name, rows in (("day", [*keys["by_day"], {**keys, "day": "total"}]), ("workspace", keys["by_workspace"])):
        figures = (Column(title, justify="right", no_wrap=True) for title in ("RUNS", "TIME", "TOKENS"))
        table = Table(Column(name.upper(), overflow="fold"), *figures, "OUTCOMES", box=None, pad_edge=False)
        for row in rows[:_MOST_WORKSPACES] if name == "workspace" else rows:
            cells = row["runs"], clock(int(row["elapsed_seconds"] * 1000)), row["tokens"]
            table.add_row(Text(one_line(row[name])), *map(str, cells), _outcomes(row["outcomes"]))
        if keys["runs"]:
            print_table(console, table, end="\n" if name == "day" else "")
    if (more := len(keys["by_workspace"]) - _MOST_WORKSPACES) > 0:
        console.print(f"({more} more with fewer tokens, which --json lists)")
    if keys["unreadable"]:
        console.print(Text(f"Left out, since their receipts cannot be read: {sample(keys['unreadable'])}", "red"))


def _outcomes(counts: dict[str, int]) -> Text:
    return Text(", ").join(Text(f"{n} {one_line(status)}", _COLOURS.get(status, "red")) for status, n in counts.items())


def print_table(console: Console, table: Table, end: str = "\n") -> None:
    """Without the spaces that pad its lines, for which a host would pay in tokens."""
    for segments in console.render_lines(table, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
    console.print(end=end)


def wide_console() -> Console:
    """For a pipe it is wide enough that hardly a cell wraps."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console
