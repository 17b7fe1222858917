"""What the private view costs."""

from ...files import lay_out, repository
from ..bench import medians

VIEW, NO_VIEW = {"AGY_FSM_NO_VIEW": "0"}, {"AGY_FSM_NO_VIEW": "1"}


def run(bench, env, *options):
    return lambda: bench.seconds(bench.command, "Do it.", *options, **env)


def require_view(bench):
    bench.put(turn="cat init result")
    receipt = bench.host.start("Do it.", "--mode", "plan", command=[bench.command], env=VIEW).reply().receipt
    assert '"can":' in receipt, "this machine allows no private view"


def plan_view(bench):
    require_view(bench)
    plan = ("--mode", "plan")
    private, bare, empty = medians(21, run(bench, VIEW, *plan), run(bench, NO_VIEW, *plan), bench.typer)
    detail = f"{private * 1000:.0f} ms less {bare * 1000:.0f} ms, to {empty * 1000:.0f} ms"
    bench.row("What the view adds to a plan run, to an empty typer command", (private - bare) / empty, 0.3, "x", detail)


def ignored_folder(bench):
    def isolated(files):
        folder = repository(bench.host.folder / f"ignoring-{files}", {".gitignore": "node_modules/\n"})
        lay_out(folder / "node_modules", {f"{number // 100}/{number}.js": "" for number in range(files)})
        return run(bench, VIEW, "--isolate", "-w", folder)

    require_view(bench)
    times = medians(11, isolated(100_000), isolated(10))
    bench.ratio("An isolated run with an ignored folder of 100,000 files, to one of 10", *times, 1.2)


MEASURES = (plan_view, ignored_folder)
