"""Each option, status and warning has one home, and is complete there."""

import re
from dataclasses import fields

import pytest

from agy_fsm.machine.events import Identified
from agy_fsm.machine.rules import RULES
from agy_fsm.machine.status import VERDICTS, Status
from agy_fsm.machine.terms import Limits, Posture, Terms
from agy_fsm.machine.warnings import Warn
from agy_fsm.report.outcomes import OUTCOMES, advise, recovery_prompt
from agy_fsm.request import options
from agy_fsm.request.validation import resumed_request
from agy_fsm.request.values import Request

from ..host import ROOT
from ..machine.examples import ANSWER, GONE, TEXT, UNCHANGED, launched

SOURCE = {path: path.read_text("utf-8") for path in (ROOT / "agy_fsm").rglob("*.py")}


def names(*kinds):
    return [field.name for kind in kinds for field in fields(kind)]


def is_used_outside(home, pattern):
    return any(re.search(pattern, text) for path, text in SOURCE.items() if path.name not in home)


@pytest.mark.parametrize("option", options.OPTIONS, ids=lambda option: option.name)
def test_an_option_is_complete(option):
    assert names(Posture, Limits, Terms, Request).count(option.field) == 1
    assert option.help.endswith(".")
    assert bool(option.metavar) == (option.kind is not options.SWITCH)
    assert not (option.grants and option.on_resume in (options.FIXED, options.CARRIED))


def test_every_term_comes_from_an_option():
    assert set(names(Posture, Limits, Terms)) - {option.field for option in options.OPTIONS} == {"posture", "limits"}


def test_resume_keeps_every_restriction_as_it_is_and_no_authority(tmp_path):
    by_kind = {options.SWITCH: True, options.TEXT: "/app", options.LIST: ("/app",)}
    values = {option.field: by_kind[option.kind] for option in options.OPTIONS} | {"workspace": str(tmp_path)}
    earlier = Terms(Posture(**{name: values[name] for name in names(Posture)}), Limits(1, 2, 3, None, 5, 6), "c")

    later = resumed_request("Go on.", {}, earlier, keep_schema=False).terms

    assert len(list(options.grants(earlier))) == sum(option.grants for option in options.OPTIONS)
    assert list(options.grants(later)) == []
    kept = [option for option in options.OPTIONS if option.on_resume in (options.FIXED, options.CARRIED)]
    assert [option.value_in(later) for option in kept] == [option.value_in(earlier) for option in kept]
    assert {"scope", "sandbox", "confine", "isolate", "mode", "max_tokens"} <= {option.name for option in kept}


@pytest.mark.parametrize("status", Status)
def test_a_status_is_complete(status):
    history = launched().play(Identified("c"), TEXT, ANSWER, GONE, UNCHANGED).history()

    reason, step = advise(status, history)

    assert reason
    assert str(step)
    assert (OUTCOMES[status].exit_code == 0) == (status is Status.SUCCESS)
    assert recovery_prompt(status, history) or not (step.call and step.call.verb == "resume")
    raised = is_used_outside(("status.py", "outcomes.py"), rf"Status\.{status}\b")
    assert raised or status in VERDICTS or status in {rule.stops_as for rule in RULES}


@pytest.mark.parametrize("name", Warn.__members__)
def test_a_warning_is_complete(name):
    warning = Warn[name]

    assert warning.name == name
    assert warning.value.text.endswith(".")
    assert warning.value.condition or is_used_outside(("warnings.py",), rf"Warn\.{name}\b")
