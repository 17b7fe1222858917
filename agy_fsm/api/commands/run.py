"""`run`: delegating one task."""

from dataclasses import replace

from ...jobs.state import state_of
from ...process.caller import host_program
from ...request.validation import Options, new_request
from ...request.values import Caller, Request
from ...runner.observer import Observer
from ..reply import Reply, verb
from .status import Standing, running, standing_of


@verb
def run(
    task: str, options: Options | None = None, caller: Caller | None = None, observer: Observer | None = None
) -> Reply:
    """Runs the task to its verdict; or with `detach`, until agy has started. The options are those of `OPTIONS`."""
    return start(new_request(task, options or {}), caller, observer)


def start(request: Request, caller: Caller | None, observer: Observer | None) -> Reply:
    if request.dry_run:
        from ..dry_run import describe

        return describe(request)
    caller, observer = caller or Caller(), observer or Observer()
    request = replace(request, caller=replace(caller, host=caller.host or host_program()))
    if request.terms.detach:
        from ...runner.detach import detach

        folder, started = detach(request, observer)
        return running(folder).reply(code=0) if started else standing_of(folder).reply()
    from ...runner.supervisor import Supervisor

    with Supervisor(request, observer) as supervisor:
        folder, published, digest = supervisor.run_to_the_end()
    job = state_of(folder) if published.report.changed_files != "" else None
    return Standing(folder, folder.run_id, published.status, published.report, published.at, digest, job=job).reply()
