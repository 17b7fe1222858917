"""What `audit` prints for a person. Every cell is a `Text` or a `Segment`, so that nothing in it is read as markup."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from ..request.options import OPTIONS
from ..text import one_line, sample, seconds
from .tables import print_table, wide_console

_TIMELINE_ENDS = 30  # rows shown at each end of a long timeline
_NOT_RECORDED = "(not recorded)"


def show_audit(keys: dict[str, Any]) -> None:
    console = wide_console()
    for run in keys.get("runs", [keys]):
        if run["posture"]:
            _show_facts(console, run)
        _show_timeline(console, run)
        if run["trail"]:
            # A line for each step, unwrapped, so that grep finds it; and no `Table`, which is slow with many rows.
            console.print(Segments(_trail(run)), crop=False)
        for file in run["files"]:
            console.print(Text(one_line(f"{file['role']}: {file['path']} ({file['condition']})")), soft_wrap=True)
        if run is not keys:
            _show_reason(console, run)
        console.print()
    if keys.get("job_state"):
        for operation in keys["operations"]:
            console.print(Text(one_line(_told(operation))), soft_wrap=True)
        console.print(f"job_state={keys['job_state']}\n")
    _show_reason(console, keys)


def _told(operation: dict[str, Any]) -> str:
    who = " via ".join(filter(None, (operation["user"], operation["host"]))) or _NOT_RECORDED
    line = f"{operation['at'] or _NOT_RECORDED}  {operation['operation']} by {who}: {operation['result']}"
    if operation["files"]:
        line += f"; {sample([file['path'] for file in operation['files']])}"
    if check := operation["check"]:
        ending = "no result" if check["exit_code"] is None else f"exit {check['exit_code']}"
        line += f"; check {check['command']} (by: {check['granted_by']}), {ending}"
    if operation["still_changed"]:
        line += f"; left: {', '.join(operation['still_changed'])}"
    return line + (f"; {operation['obstacle']}" if operation["obstacle"] else "")


def _show_reason(console: Console, keys: dict[str, Any]) -> None:
    console.print(Text(one_line(keys["reason"]), "green" if keys["agrees"] else "bold red"), soft_wrap=True)


def _show_facts(console: Console, run: dict[str, Any]) -> None:
    facts = {"folder": run.get("folder"), "run": run["run_id"]}
    for name in ("continues", "started", "user", "host", "sign_in", "agy", "commit", "verdict"):
        facts[name] = _NOT_RECORDED if name in run["not_recorded"] else run[name]
    grid = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
    shown_as_grants = {option.field for option in OPTIONS if option.grants and run["grants"]}
    for name, value in {**facts, **run["posture"]}.items():
        if value and name not in shown_as_grants:
            shown = ", ".join(value) if isinstance(value, tuple) else "yes" if value is True else str(value)
            grid.add_row(name, Text(one_line(shown)))
    if run["grants"] is None:
        grid.add_row("grants", _NOT_RECORDED)
    for grant in run["grants"] or ():
        grid.add_row(
            "grant", Text(one_line(f"{grant['option']} {grant['value']}") + f" (by: {one_line(grant['given_by'])})")
        )
    print_table(console, grid)


def _show_timeline(console: Console, run: dict[str, Any]) -> None:
    timeline = Table(Column("TIME", justify="right"), "STATE", "RULE", box=None, pad_edge=False)
    skipped = len(run["timeline"]) - 2 * _TIMELINE_ENDS
    for number, moment in enumerate(run["timeline"]):
        if not _TIMELINE_ENDS <= number < _TIMELINE_ENDS + skipped:
            source, target = moment["source"], moment["target"]
            state = Text(source, "dim") if source == target else Text(f"{source} -> {target}", "bold")
            rule = f"{moment['rule']} x{moment['count']}" if moment["count"] > 1 else moment["rule"]
            timeline.add_row(f"{moment['at'] / 1000:.3f}s", state, Text(rule))
        elif number == _TIMELINE_ENDS:
            timeline.add_row("", f"({skipped} more, which --json lists)")
    print_table(console, timeline)
    spent = ", ".join(f"{state} {seconds(time)}" for state, time in run["milliseconds_in_state"].items())
    console.print(Text(f"Time in each state: {spent or 'none'}\n"), soft_wrap=True)


def _trail(run: dict[str, Any]) -> Iterator[Segment]:
    """Steps that repeat each other exactly share a line."""
    no_target = _NOT_RECORDED if "targets" in run["not_recorded"] else ""
    width = min(24, max(len(step["tool"]) for step in run["trail"]))
    yield Segment(f"{'TIME':>10}  TURN  {'ENDING':10}  {'TOOL':{width}}  TARGET\n", Style(bold=True))
    for _, same in groupby(run["trail"], itemgetter("turn", "tool", "target", "ending", "exit_code")):
        step, *repeats = same
        ending = f"exit {step['exit_code']}" if step["exit_code"] else step["ending"]
        target = one_line((step["target"] or no_target).replace("\n", " ⏎ "))
        if "folder" in step:
            target += f" (in {one_line(step['folder'])})"
        if repeats:
            target += f" (x{len(repeats) + 1})"
        line = f"{step['at'] / 1000:9.3f}s  {step['turn']:4}  {ending:10}  {one_line(step['tool']):{width}}  {target}"
        yield Segment(f"{line.rstrip()}\n", None if ending == "done" else Style(color="red"))
    yield Segment.line()
