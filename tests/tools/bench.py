"""`make bench`: an installed copy, measured against baselines taken in the same run. See docs/performance.md."""

import importlib
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from ..files import repository
from ..host import ROOT, Host, until
from ..machine.examples import READ, launched
from . import benches

EMPTY_TYPER = "import typer\napp = typer.Typer()\n@app.command()\ndef nothing(): pass\napp()"
JSON_LOOP = """import json, sys, time
start = time.perf_counter()
for line in open(sys.argv[1]): json.loads(line)
print(time.perf_counter() - start)"""
# A child's peak memory starts from its parent's, so a small process does the launching.
PEAK = """import os, sys
print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"""
INSTANT_AGY = '#!/bin/sh\n[ "$1" = --version ] && exec echo 1.5.13\ncd "$AGY_SIMULATOR" && . ./turn\n'


def event(kind, **payload):
    return (
        json.dumps({"event": kind, kind: {"conversation_id": "3f2a9c1e-0000-4000-8000-000000000000", **payload}}) + "\n"
    )


WORDS = "a few words "
DELTA = event("step_update", step_index=1, state="ACTIVE", step_type="agent_response", text_delta=WORDS)
TOOL = "".join(
    event("step_update", step_index=2, state=state, step_type="tool", tool_name="read_file")
    for state in ("ACTIVE", "DONE")
)


class Bench:
    def __init__(self, folder):
        uv, self.python = [sys.executable, "-m", "uv", "-q"], folder / "venv/bin/python"
        subprocess.run([*uv, "venv", "-p", sys.executable, folder / "venv"], check=True)
        install = ["pip", "install", "-p", self.python, "--compile-bytecode", "--refresh-package", "agy-fsm"]
        subprocess.run([*uv, *install, "-c", ROOT / "requirements.lock", ROOT], check=True)
        self.command, self.host, self.missed = self.python.with_name("agy-fsm"), Host(folder / "host"), False
        del self.host.env["PYTHONPATH"]
        self.host.agy.write_text(INSTANT_AGY)
        repository(self.host.workspace, {"a.txt": "a"})
        self.put(init=event("init"), result=answer(0))

    def put(self, **files):
        for name, text in files.items():
            (self.host.stage / name).write_text(text)

    def output(self, *command, **env):
        options = {"cwd": self.host.workspace, "env": self.host.env | env, "input": b"", "capture_output": True}
        return subprocess.run(command, check=True, **options).stdout.decode()

    def seconds(self, *command, **env):
        start = time.perf_counter()
        self.output(*command, **env)
        return time.perf_counter() - start

    def run(self, turn="cat init result"):
        self.put(turn=turn)
        return self.seconds(self.command, "Do it.")

    def typer(self):
        return self.seconds(self.python, "-c", EMPTY_TYPER)

    def start(self, *arguments):
        return self.host.start(*arguments, command=[self.command])

    def row(self, work, figure, limit, unit, detail=""):
        self.missed |= figure > limit
        verdict = " MISSED" if figure > limit else ""
        print(f"| {work} | {figure:.3g}{unit}{verdict} | {limit}{unit} | {detail} |", flush=True)

    def ratio(self, work, ours, baseline, limit):
        self.row(work, ours / baseline, limit, "x", f"{ours * 1000:.0f} ms to {baseline * 1000:.0f} ms")


def answer(deltas):
    """agy's result repeats all the text that it streamed."""
    return event("result", status="SUCCESS", response=WORDS * deltas or "Done.")


def medians(rounds, *measures):
    """Interleaved, so that a change in the machine's load hits them all alike."""
    return map(median, zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True))


def whole_run(bench):
    bench.ratio("A whole run, to an empty typer command", *medians(61, bench.run, bench.typer), 1.7)


def deltas(bench):
    bench.put(body=DELTA * 100_000 + answer(100_000))
    loop = lambda: float(bench.output(bench.python, "-c", JSON_LOOP, bench.host.stage / "body"))  # noqa: E731
    full, empty, bare = medians(7, lambda: bench.run("cat init body"), bench.run, loop)
    bench.ratio("100,000 deltas beyond start-up, to a `json.loads` loop", full - empty, bare, 1.5)


def scaling(bench):
    for name, line, count, pipe in (
        ("deltas", DELTA, 100_000, 1),
        ("tool steps", TOOL, 50_000, 1),
        ("stderr lines", "I0101 a line of agy's log, of no consequence\n", 100_000, 2),
    ):
        bench.put(body=line * count)
        times, peaks = [], []
        for bodies in (1, 10):
            bench.put(ending=answer(count * bodies if line is DELTA else 0))
            bench.put(turn=f"cat init; cat {'body ' * bodies}>&{pipe}; cat ending")
            start = time.perf_counter()
            peaks.append(int(bench.output(bench.python, "-IS", "-c", PEAK, bench.command, "Do it.").split()[-1]))
            times.append(time.perf_counter() - start)
        small, large = (peak / (1024**2 if sys.platform == "darwin" else 1024) for peak in peaks)
        bench.ratio(f"1,000,000 {name}, to 100,000", times[1], times[0], 11)
        bench.row(f"Peak memory at 1,000,000 {name}", max(small, large), 64, " MiB", f"{small:.0f} MiB at 100,000")


def silence(bench):
    bench.put(turn="cat init; exec sleep 60")
    call = bench.start("Do it.")
    call.until_recorded("(wake)")
    ours = [supervisor := psutil.Process(call.pid), *supervisor.children()]
    used = lambda: sum(sum(process.cpu_times()[:2]) for process in ours)  # noqa: E731
    before = used()
    time.sleep(10)
    bench.row("CPU beside a silent agy", (used() - before) * 10, 0.5, "%", "supervisor and keeper, over 10 s")
    call.terminate()
    call.wait()


def exit_latency(bench):
    def ours():
        bench.put(turn=f"{shutil.which('cat')} init result; : > exited")
        bench.output(bench.command, "Do it.", PATH=str(bench.host.temp))  # Without git, nothing is compared.
        return time.time() - (bench.host.stage / "exited").stat().st_mtime

    (bench.host.temp / "echo").symlink_to(shutil.which("echo"))
    late, empty = medians(11, ours, lambda: bench.seconds(bench.python, "-c", "pass"))
    detail = f"{late * 1000:.0f} ms less {empty * 1000:.0f} ms"
    bench.row("From agy's exit to ours, beyond an empty Python", (late - empty) * 1000, 100, " ms", detail)


def audits(bench):
    def measure(lines):
        (file := bench.host.folder / f"{lines}.md").write_bytes(
            b"".join(launched().play(*[READ] * lines).receipt_pieces())
        )
        return lambda: bench.seconds(bench.command, "audit", file)

    bench.ratio("`audit` of 100,000 lines, to 10,000", *medians(3, measure(100_000), measure(10_000)), 11)


def waiting(bench):
    def late():
        os.mkfifo(gate := bench.host.stage / "gate")
        bench.put(turn="cat init gate result")
        started = bench.start("Do it.", "--detach").reply()
        waiter = bench.start("wait", started["run_id"])
        until(lambda: sum(psutil.Process(waiter.pid).cpu_times()[:2]) > 0.05)
        time.sleep(1)
        gate.write_text("")
        waiter.reply()
        gate.unlink()
        return time.time() - Path(started["receipt_path"]).stat().st_mtime

    bench.row(
        "From a run's end to the return of `wait`", max(late() for _ in range(5)) * 1000, 250, " ms", "worst of 5"
    )


def many_runs(bench):
    bench.put(turn="cat init result")
    few, many = (str(bench.host.folder / name) for name in ("few", "many"))
    bench.output(bench.command, "Do it.", AGY_FSM_HOME=few)
    [run] = Path(few, "runs").iterdir()
    for name in [run.name, *(f"20200101-000000-{number:08}" for number in range(999))]:
        shutil.copytree(run, Path(many, "runs", name), ignore=lambda *_: ["cancel"])

    def command(home, *arguments):
        return lambda: bench.seconds(bench.command, *arguments, AGY_FSM_HOME=home)

    bench.ratio(
        "`list` with 1,000 runs, to an empty typer command", *medians(11, command(many, "list"), bench.typer), 3
    )
    among_many, alone, empty = medians(
        21, command(many, "status", run.name), command(few, "status", run.name), bench.typer
    )
    bench.ratio("`status`, to an empty typer command", alone, empty, 1.15)
    bench.ratio("`status` with 1,000 runs, to one", among_many, alone, 1.2)


def live_readers(bench):
    """`status` by its time, and `watch` by the CPU that it has used after 3 s, on runs that still grow."""
    costs = []
    for lines in (100_000, 1000):
        bench.put(body=TOOL * (lines // 2), step=TOOL, last=event("step_update", step_type="tool", tool_name="last"))
        bench.put(turn="cat init body last; while sleep 0.2; do cat step; done")
        call = bench.start("Do it.")
        until(lambda: time.sleep(1) or b'"last"' in call.receipt_path.read_bytes())  # noqa: B023

        def status(call=call):
            start = time.perf_counter()
            bench.start("status", call.run_id).reply()
            return time.perf_counter() - start

        [status_time] = medians(11, status)
        watcher = bench.host.start("watch", call.run_id, command=[bench.command], stderr=subprocess.DEVNULL)
        time.sleep(3)
        costs.append((status_time, sum(psutil.Process(watcher.pid).cpu_times()[:2])))
        call.terminate()
        call.reply()
        watcher.reply()
    for command, (long, short) in zip(("status", "watch"), zip(*costs, strict=True), strict=True):
        bench.ratio(f"`{command}` on a live run of 100,000 lines, to 1,000", long, short, 2)


def main():
    measures = [whole_run, deltas, scaling, silence, exit_latency, audits, waiting, many_runs, live_readers]
    for module in pkgutil.iter_modules(benches.__path__):
        measures += importlib.import_module(f"{benches.__name__}.{module.name}").MEASURES
    if names := sys.argv[1:]:
        measures = [{measure.__name__: measure for measure in measures}[name] for name in names]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).resolve())
        print("| Work | Measured | At most | Detail |\n|---|---|---|---|")
        for measure in measures:
            if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
                measure(bench)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
