"""What the private view costs."""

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


MEASURES = (plan_view,)
