"""What comparing a large repository costs, in time and in the store."""

import os
from pathlib import Path

from ...files import git, lay_out, repository
from ..bench import medians

SNAPSHOTS = """import sys, time, pathlib
from agy_fsm.workspace.comparing import comparison, snapshot
workspace, folder = map(pathlib.Path, sys.argv[1:])
start = time.perf_counter()
snapshot.snapshot(workspace, folder)
comparison.changes_since(folder)
print(time.perf_counter() - start)"""


def large_repository(folder):
    """20,000 tracked files, beside an ignored folder of 100,000 whose name does not give it away as build output."""
    if not folder.exists():
        repository(folder, {".gitignore": "data\n.env\n"} | {f"d{n % 200}/f{n}.txt": f"{n}\n" for n in range(20_000)})
        for group in range(100):
            (folder / f"data/{group}").mkdir(parents=True)
            for number in range(1000):
                os.close(os.open(folder / f"data/{group}/{number}", os.O_CREAT))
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

    work = "Both snapshots of 20,000 files beside 100,000 ignored ones, to `git status`"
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


MEASURES = (snapshots, run_folder)
