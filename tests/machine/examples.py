"""Events and terms with short names."""

from agy_fsm.machine.events import (
    Activity,
    Answered,
    Cancelled,
    Diagnosed,
    Exited,
    Failed,
    Inspected,
    Passed,
    Reaped,
    Started,
    Tick,
)
from agy_fsm.machine.facts import Phase, ToolStep, Usage
from agy_fsm.machine.findings import Findings
from agy_fsm.machine.status import Status
from agy_fsm.machine.terms import Limits, Posture, Terms

from .trace import Trace

LAUNCH = (Passed("1.5.13"), Passed(directory="/w"), Started("subreaper"))
TEXT = Activity("Some text.")
READ = Activity(tool=ToolStep(1, "read_file", Phase.DONE, read_only=True))
COMMAND = Activity(tool=ToolStep(2, "run_command", Phase.DONE))
ANSWER = Answered("SUCCESS", "The answer.", usage=Usage(9, 1))
EMPTY_ANSWER = Answered("SUCCESS", " \n", usage=Usage(9, 1))
EMPTY_ERROR = Answered("ERROR", usage=Usage())
EXIT, GONE, CANCEL = Exited(0), Reaped(), Cancelled("SIGTERM")
UNCHANGED = Inspected(Findings(changed=0))
FAULT = Failed(Status.ERROR, "A fault.")


def terms(conversation="", continue_latest=False, limits=Limits(), **posture):  # noqa: B008
    return Terms(Posture("/w", **posture), limits, conversation, continue_latest)


def launched(**options):
    return Trace.start(terms(**options)).play(*LAUNCH)


def said(*signs):
    return Diagnosed("A line.", signs)


def at_deadline(trace):
    later = trace.then(Tick(at=trace.run.next_deadline))
    assert later is not trace
    return later
