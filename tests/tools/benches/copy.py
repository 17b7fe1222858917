"""What an isolated run costs in a large repository."""

import os
from statistics import median

from ...files import git, repository
from .view import NO_VIEW, VIEW, require_view

ROUNDS = 5


def with_cpu(bench, *command, **env):
    """The seconds that pass, and those that the command and its children compute."""
    before = os.times()
    seconds, after = bench.seconds(*command, **env), os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def isolated_run(bench):
    require_view(bench)
    files = {f"d{number % 200}/f{number}.txt": f"line {number}\n" * 100 for number in range(20_000)}
    git(bench.host.folder, "init", "-q", large := bench.host.folder / "to-isolate")
    git(large, "config", "gc.autoDetach", "false")  # The commit then packs the objects before we measure.
    repository(large, files)
    run = (bench.command, "Do it.", "--isolate", "--mode", "accept-edits", "-w", large)
    rounds = [
        (
            with_cpu(bench, "git", "-C", large, "worktree", "add", "--detach", bench.host.folder / f"added-{number}"),
            with_cpu(bench, *run, **VIEW),
            with_cpu(bench, *run, **NO_VIEW),
        )
        for number in range(ROUNDS)
    ]
    (added, added_cpu), *runs = (map(median, zip(*times, strict=True)) for times in zip(*rounds, strict=True))
    for name, (seconds, cpu) in zip(("with", "without"), runs, strict=True):
        work = f"An isolated run on 20,000 files {name} a view, to `git worktree add`"
        detail = f"{seconds * 1000:.0f} ms to {added * 1000:.0f} ms; {cpu / added_cpu:.3g}x in CPU time"
        bench.row(work, seconds / added, 4, "x", detail)


MEASURES = (isolated_run,)
