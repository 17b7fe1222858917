"""The turn that would pick a run up again: what agy is told in it, and the command that starts it."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ..agy.prompt import WAY_OUT
from ..machine.facts import Call, Sign
from ..machine.run import Run
from ..machine.status import soft_denied
from ..problem import call_on
from .check import changes_to_it, of_control

if TYPE_CHECKING:
    from ..receipt.history import History

_GO_ON = (
    "Check the workspace for what is already done, and do not repeat it. Finish only what remains of the task, "
    "then give your changes or findings, how you verified them, and any limits that remain open."
)
CUT_OFF = f"Your previous turn was cut off before it finished. {_GO_ON}"
DENIED = f"Your previous turn stopped at a permission request. Use only what is now allowed. {_GO_ON}"
NO_ANSWER = "Your previous turn ended without an answer. Do no more work; give your final answer now."


def of_schema_mismatch(history: History) -> str:
    findings = history.run.findings
    return f"Your structured output was not accepted: {findings and findings.schema_error}. Submit a valid one."


def of_failed_check(history: History) -> str:
    check = history.verification
    ending = "did not finish in time" if check is None or check.code is None else "did not pass"
    output = f"Its output ends:\n\n{check.tail}" if check and check.tail else "It printed nothing."
    return f"The check of your work {ending}. Fix the cause, and do not weaken the check. {WAY_OUT} {output}"


def of_altered_check(history: History) -> str:
    output = f" Its output ends:\n\n{history.control.tail}" if history.control and history.control.tail else ""
    return (
        f"The check passes only with your changes to {changes_to_it(history)}: its run without them "
        f"{of_control(history)}. Take those changes back, and fix the cause. {WAY_OUT}{output}"
    )


def of_denial(history: History) -> str:
    refused = "".join(dict.fromkeys(f"\n- {json.dumps(tool.denied, ensure_ascii=False)}" for tool in history.denials))
    return (
        "Your previous turn stopped at a step that needs a permission which you do not have. It stays refused, and so "
        "does any other way to the same end: another such step would end this turn too. Go on without it, or say why "
        f"the task cannot be done without it. {_GO_ON}" + (refused and f"\n\nRefused so far:{refused}")
    )


def of_repair(history: History) -> str:
    """What the repair that has just begun is told."""
    return of_denial(history) if history.run.turn.after_denial else _of_failure(history)


def _of_failure(history: History) -> str:
    findings = history.run.findings
    if findings and findings.schema_error:
        return of_schema_mismatch(history)
    return of_altered_check(history) if findings and findings.check_changes else of_failed_check(history)


def of_refused_repair(history: History) -> str:
    """What the repair would have been told, if it was one that could not start."""
    if not history.run.turns:
        return ""
    return of_denial(history) if soft_denied(history.run) else _of_failure(history)


def got_the_task(run: Run) -> bool:
    """Whether agy showed any sign of having read the prompt. If not, `resume` sends the task again."""
    evidence = run.evidence
    return evidence.worked or Sign.PROMPT_TAKEN in evidence.signs or evidence.status == "SUCCESS" or run.repairs > 0


def resume_call(history: History, *more: tuple[str, str], detach: bool | None = None) -> Call:
    """The `resume` that repeats the run's grants, with more options. By default it detaches if the run did."""
    from ..request.options import grants

    terms = history.run.terms
    arguments = [*grants(terms), *more]
    if terms.detach if detach is None else detach:
        arguments.append(("detach", ""))
    return call_on("resume", history.run_id, *dict.fromkeys(arguments))
