"""The step function of a job."""

from dataclasses import replace
from typing import NamedTuple

from ..table import Ignored, Table
from .events import JOB_EVENTS, JobEvent
from .memory import JobMemory
from .places import JobPlace
from .rules import JOB_IGNORED, JOB_RULES, REST, JobRule


class JobStep(NamedTuple):
    memory: JobMemory
    rule: JobRule | None = None  # None if the event is not accepted


def step_job(memory: JobMemory, event: JobEvent) -> JobStep:
    """The job after the event, and the rule that fired. It is pure."""
    if (rule := _TABLE.rule_for(memory.place, memory, event)) is None:
        return JobStep(memory)
    if rule.note:
        memory = rule.note(memory, event)
    if rule.to:
        memory = replace(memory, place=rule.to if isinstance(rule.to, JobPlace) else memory.place_of_rest)
    return JobStep(memory, rule)


_TABLE = Table([*JobPlace, REST], JOB_EVENTS, JOB_RULES, [*JOB_IGNORED, Ignored((REST,), JOB_EVENTS, "it is no place")])
