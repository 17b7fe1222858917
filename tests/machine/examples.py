"""Events and terms with short names."""

from agy_fsm.machine.events import (
    Activity,
    Answered,
    Baselined,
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
from agy_fsm.machine.places import Stage, State
from agy_fsm.machine.status import Status
from agy_fsm.machine.terms import Limits, Posture, Terms

from .trace import Trace

PASSED, STARTED = Passed(), Started("subreaper")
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
    return probed(Trace.start(terms(**options)), until=State.LAUNCHING).play(STARTED)


def probed(trace, until):
    """The trace at that place, with a view that does all that is asked, and a check that fails at first."""
    while trace.run.place is not until:
        before = trace
        trace = trace.play(
            Baselined(1) if trace.run.place is Stage.BASELINE else Passed(can=trace.run.terms.posture.wants)
        )
        assert trace is not before, f"the run went past {until}"
    return trace


def said(*signs):
    return Diagnosed("A line.", signs)


def at_deadline(trace):
    later = trace.then(Tick(at=trace.run.next_deadline))
    assert later is not trace
    return later
