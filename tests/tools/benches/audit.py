"""What the trail costs a run, and `usage` over a large store."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

from ...host import ROOT
from ..bench import event, medians

RELEASED = "a3c6a0a"  # the last commit whose receipts had no trail
STEPS, RUNS = 20_000, 10_000
# Each step differs from the others, as real ones do, so that no cache makes its masking free.
TOOLS = (
    ("read_file", "Path", "/home/user/project/src/package/module_{}.py"),
    ("run_command", "CommandLine", "grep -rn 'handle_request_{}' --include=*.py src tests | head -20"),
)


def released_command(bench):
    source, python = bench.host.folder / "released", bench.host.folder / "released-venv/bin/python"
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(source, filter="data")
    uv = [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "-p", sys.executable, python.parents[1]], check=True)
    install = ["pip", "install", "-p", python, "--compile-bytecode", "-c", source / "requirements.lock", source]
    subprocess.run([*uv, *install], check=True)
    return python.with_name("agy-fsm")


def step(index):
    name, parameter, target = TOOLS[index % len(TOOLS)]
    info = {"name": name, "parameters": {parameter: target.format(index)}}
    return "".join(
        event("step_update", step_index=index, state=state, step_type="tool", tool_name=name, tool_info=info | more)
        for state, more in (("ACTIVE", {}), ("DONE", {"output": "Command exited with code 0.\n\nA line of output."}))
    )


def tool_step(bench):
    def run(command, turn):
        def measure():
            bench.put(turn=turn)
            return bench.seconds(command, "Do it.", AGY_FSM_HOME=str(command.parents[1] / "store"))

        return measure

    bench.put(body="".join(map(step, range(STEPS))))
    turns, commands = ("cat init body result", "cat init result"), (bench.command, released_command(bench))
    full, empty, full_before, empty_before = medians(5, *(run(each, turn) for each in commands for turn in turns))
    now, before = (full - empty) / STEPS, (full_before - empty_before) / STEPS
    detail = f"{now * 1e6:.0f} µs to {before * 1e6:.0f} µs"
    bench.row("A tool step, to one of the release before the trail", now / before, 1.5, "x", detail)


def usage(bench):
    """With receipts of this format, and with those of format 1, whose tokens must be added up from their events."""
    bench.put(body="".join(map(step, range(20))), turn="cat init body result")
    current = bench.host.start("Do it.", command=[bench.command]).reply().receipt
    format_1 = (ROOT / "tests/receipt/receipts/format-1/SUCCESS.md").read_text()
    for name, receipt in (("runs", current), ("runs of format 1", format_1)):
        home = str(bench.host.folder / name)
        for number in range(RUNS):
            (folder := Path(home, "runs", f"20200101-000000-{number:08}")).mkdir(parents=True)
            (folder / "receipt.md").write_text(receipt)
        assert f'"runs": {RUNS},' in bench.output(bench.command, "usage", "--json", AGY_FSM_HOME=home)
        times = medians(5, lambda home=home: bench.seconds(bench.command, "usage", AGY_FSM_HOME=home), bench.typer)
        bench.ratio(f"`usage` over {RUNS:,} {name}, to an empty typer command", *times, 10)


MEASURES = (tool_step, usage)
