"""What comparing a large repository costs, in time and in the store."""

import shutil
import sys
from pathlib import Path

from ...files import git, lay_out, repository
from ..bench import PEAK, medians

SNAPSHOTS = """import sys, time, pathlib
from agy_fsm.workspace.comparing import comparison, snapshot
workspace, folder = map(pathlib.Path, sys.argv[1:])
start = time.perf_counter()
snapshot.snapshot(workspace, folder)
comparison.changes_since(folder)
print(time.perf_counter() - start)"""


def large_repository(folder):
    """20,000 tracked files, and an ignored one."""
    if not folder.exists():
        repository(folder, {".gitignore": ".env\n"} | {f"d{n % 200}/f{n}.txt": f"{n}\n" for n in range(20_000)})
        lay_out(folder, {".env": "KEY=value\n" * 10_000})
        git(folder, "status")
    return folder


def snapshots(bench):
    large = large_repository(bench.host.folder / "large")
    folders = (bench.host.folder / f"snapshot-{number}" for number in range(99))

    def ours():
        return float(bench.output(bench.python, "-c", SNAPSHOTS, large, next(folders)))

    def status():
        return bench.seconds("git", "-C", large, "status")

    work = "Both snapshots of 20,000 files, to `git status`"
    bench.ratio(work, *medians(11, ours, status), 6)


def run_folder(bench):
    sizes = []
    for workspace in (large_repository(bench.host.folder / "large"), bench.host.workspace):
        bench.put(turn=f"echo more >> '{workspace}/a.txt'; cat init result")
        reply = bench.start("Do it.", "-w", workspace, "--mode", "accept-edits").reply()
        files = (file for file in Path(reply["receipt_path"]).parent.rglob("*") if file.is_file())
        sizes.append(sum(file.stat().st_size for file in files) / 1024)
    detail = f"{sizes[1]:.1f} KiB in a one-file repository"
    bench.row("A run's folder after one edit there", sizes[0], 16, " KiB", detail)


def with_ignored_files(bench, count):
    """In a folder whose name does not give it away as build output, so that copies are taken too."""
    folder = bench.host.folder / f"ignoring-{count}"
    if not folder.exists():
        repository(folder, {".gitignore": "data\n"})
        for group in range(count // 1000):
            (folder / f"data/{group}").mkdir(parents=True)
            for number in range(1000):
                (folder / f"data/{group}/{number}.csv").write_bytes(b"%d,%d\n" % (group, number))
    return folder


def run_in(bench, workspace):
    bench.put(turn="cat init result")
    return lambda: bench.seconds(bench.command, "Do it.", "-w", workspace)


def ignored_files(bench):
    many, none = (with_ignored_files(bench, count) for count in (100_000, 0))

    def find():
        return bench.seconds("find", many / "data", "-printf", r"%p %s %T@ %C@ %i %m\n")

    full, empty, baseline = medians(9, run_in(bench, many), run_in(bench, none), find)
    bench.ratio("What 100,000 ignored files add to a run, to one `find -printf`", full - empty, baseline, 5)


def a_million_ignored_files(bench):
    most, many = (with_ignored_files(bench, count) for count in (1_000_000, 100_000))
    times = medians(3, run_in(bench, most), run_in(bench, many))
    bench.ratio("A run with 1,000,000 ignored files, to 100,000", *times, 11)
    peak = int(bench.output(bench.python, "-IS", "-c", PEAK, bench.command, "Do it.", "-w", most).split()[-1])
    mebibytes = peak / (1024**2 if sys.platform == "darwin" else 1024)
    bench.row("Peak memory with 1,000,000 ignored files", mebibytes, 256, " MiB")
    shutil.rmtree(most)


MEASURES = (snapshots, run_folder, ignored_files, a_million_ignored_files)
