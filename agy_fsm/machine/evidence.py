"""How each event adds to the evidence. Evidence of work is never taken back."""

from dataclasses import replace

from .events import Activity, Answered, Diagnosed
from .facts import Phase, Sign, Usage
from .run import Evidence

# agy's reply to our own SIGTERM says nothing about the turn.
ECHOES_OF_OUR_SIGNAL = {Sign.INTERRUPTED, Sign.FATAL}


def with_signs(evidence: Evidence, *signs: Sign) -> Evidence:
    return replace(evidence, signs=evidence.signs.union(signs))


def with_activity(evidence: Evidence, event: Activity) -> Evidence:
    if event.text or _spent(event.usage):
        evidence = replace(evidence, worked=True)
    if event.text.strip():
        evidence = replace(evidence, ended_on_denial=False)
    if event.tool is None:
        return evidence
    if event.tool.phase in (Phase.SOFT_DENIED, Phase.VETOED):
        evidence = with_signs(evidence, Sign.TOOL_DENIED)
    return replace(
        evidence,
        worked=True,
        may_have_written=evidence.may_have_written or not event.tool.read_only,
        ended_on_denial=evidence.ended_on_denial or event.tool.phase is Phase.SOFT_DENIED,
    )


def with_diagnostic(evidence: Evidence, event: Diagnosed, signalled: bool) -> Evidence:
    signs = set(event.signs) - ECHOES_OF_OUR_SIGNAL if signalled else set(event.signs)
    if Sign.OVERSIZED in signs:
        # The line that was dropped may have been any step at all.
        evidence = replace(evidence, worked=True, may_have_written=True)
    return with_signs(evidence, *signs)


def with_result(evidence: Evidence, event: Answered) -> Evidence:
    return replace(
        with_signs(with_late_result(evidence, event), *event.signs),
        status=event.status,
        has_response=bool(event.response.strip()),
        reported_no_usage=event.usage == Usage(),
    )


def with_late_result(evidence: Evidence, event: Answered) -> Evidence:
    worked = bool(event.response.strip() or event.structured) or _spent(event.usage)
    return replace(evidence, worked=evidence.worked or worked)


def _spent(usage: Usage | None) -> bool:
    return usage not in (None, Usage())
