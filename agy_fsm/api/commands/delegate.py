"""`delegate`: a run that may edit the workspace."""

from ...request import presets
from ...request.validation import Options, new_request
from ...request.values import Caller
from ...runner.observer import Observer
from ..reply import Reply, verb
from .run import start


@verb
def delegate(
    task: str, options: Options | None = None, caller: Caller | None = None, observer: Observer | None = None
) -> Reply:
    """Runs the task in accept-edits mode, with agy's sandbox. agy may run the read-only set, and the check."""
    request = new_request(task, presets.of_delegate(options or {}))
    return start(request, presets.with_own_rules_noted(caller, options or {}), observer)
