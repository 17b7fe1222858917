"""The handoff: what a host reads after a run. The most useful part is first, and each thing is said once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..machine.check import Showing, showing_of
from ..machine.facts import Report, Review, ReviewFinding
from ..machine.status import Status
from ..masking import mask
from ..receipt.history import History
from ..text import Next, bullets, fenced, fenced_in_parts, span
from .changes import changes
from .check import of_control
from .failures import cut_short
from .outcomes import OUTCOMES, recovery_prompt
from .recovery import got_the_task, resume_call
from .review import as_list

Block = str | list[str]  # whole, or in parts


class Answer(NamedTuple):
    text: str
    partial: bool = False
    note: str = ""


def answer_of(status: Status, history: History) -> Answer:
    """The best that agy said: its response, its structured output, or what it streamed."""
    findings = history.run.findings
    if history.response:
        finished = history.run.evidence.status == "SUCCESS" and status in (Status.INTERRUPTED, Status.ABANDONED)
        broke_off = status is Status.ERROR and cut_short(history)
        return Answer(history.response, broke_off or (OUTCOMES[status].partial and not finished))
    if findings and findings.structured_output_path and history.result:
        return Answer(history.result.structured)
    if (streamed := history.streamed).strip():
        ending = "." if len(streamed) == history.streamed_chars else "; its beginning is in the receipt."
        return Answer(streamed, True, f"agy gave no final response. This text was recovered from its stream{ending}")
    return Answer("", note="No response came from agy.")


def render(
    status: Status,
    report: Report,
    history: History,
    warnings: Mapping[str, str],
    prompt: str,
    document: str = "",
    answer: Answer | None = None,
) -> list[str]:
    """The handoff's Markdown, in parts, since joining them would copy a long response.

    `document` is what agy wrote in its own folder in place of a reply. `answer` stands in for the recorded one.
    """
    answer, review = answer or answer_of(status, history), report.review or Review("")
    response: list[Block] = [answer.note, fenced_in_parts(answer.text) if answer.text else ""]
    if document:
        response += ["agy put the rest in a file of its own:", fenced(document)]
    sections: dict[str, Sequence[Block]] = {
        "Response (partial)" if answer.partial else "Response": response,
        "Findings": _listed(review.findings),
        "Unconfirmed findings": _listed(review.unconfirmed),
        "Warnings": [bullets(f"`{code}`: {span(text)}" for code, text in warnings.items())],
        "Changes": list(changes(history, report)),
        "Verification": _lines([output] if (output := _check_output(history)) else []),
        "The check without agy's changes to it": list(_control_details(history)),
        "The check before agy": list(_baseline_details(history)),
        "Recovery": list(_recovery(status, report, history)),
        "Denied": _lines([f"{tool.name} {tool.denied}" for tool in history.denials]),
        "Run": [bullets(_facts(history))],
        "Diagnostics": _lines(_diagnostics(report, history)),
        "Prompt": [fenced(prompt)],
    }
    blocks: list[Block] = [f"# {status}", bullets(_summary(report, history))]
    for title, parts in sections.items():
        if any(parts):
            blocks += [f"## {title}", *filter(None, parts)]
    pieces = []
    for block in blocks:
        pieces += [block, "\n\n"] if isinstance(block, str) else [*block, "\n\n"]
    return [*pieces[:-1], "\n"]


def _summary(report: Report, history: History) -> Iterator[str]:
    run = history.run
    yield f"Reason: {span(report.reason)}"
    yield f"Next: {span(str(Next(report.next, report.call)))}"
    if run.findings and run.findings.diffstat:
        yield f"Changes: {run.findings.diffstat[-1]}"
    if run.terms.posture.verify:
        yield f"Verification: {span(mask(run.terms.posture.verify))}: {_verified(history)}"
    if baseline := history.baseline:
        yield f"Before agy: {_ending(baseline.code, passed=baseline.code == 0)}"


def _baseline_details(history: History) -> Iterator[str]:
    """Its output is shown only if it failed and no later run has replaced it."""
    if history.check_wrote:
        yield f"It changed {', '.join(map(span, history.check_wrote))}."
    if (baseline := history.baseline) and baseline.code != 0 and baseline.tail and not history.verification:
        yield fenced(baseline.tail)


def _control_details(history: History) -> Iterator[str]:
    findings, control = history.run.findings, history.control
    if findings and findings.check_changes and history.run.check.control_passed is not None:
        yield f"That run {span(of_control(history))}. It left out changes to these files:"
        yield bullets(map(span, findings.check_changes))
        if control and control.code != 0 and control.tail:
            yield fenced(control.tail)


def _check_output(history: History) -> str:
    return history.verification.tail if history.verification else ""


def _verified(history: History) -> str:
    check = history.verification
    if (showing := showing_of(history.run)) in (Showing.BLIND, Showing.ALTERED):
        return f"exit code 0, but {showing}"
    return "not run" if check is None else _ending(check.code, check.code == 0)


def _ending(code: int | None, passed: bool) -> str:
    return "stopped before it finished" if code is None else f"{'passed' if passed else 'failed'}, exit code {code}"


def _recovery(status: Status, report: Report, history: History) -> Iterator[str]:
    next_resumes = report.call is not None and report.call.verb == "resume"
    if not got_the_task(history.run):
        if next_resumes:
            yield "agy showed no sign of having read the task, so the command above sends it again."
    elif prompt := recovery_prompt(status, history):
        output = history.control.tail if history.control else _check_output(history)
        if output and prompt.endswith(output):
            prompt = prompt.removesuffix(output) + "(as above)"
        yield "Suggested recovery prompt" + (", which the command above sends:" if next_resumes else ":")
        yield fenced(prompt)
        if not next_resumes and not history.run.retried:
            yield f"To send it, with the same posture: {span(mask(str(Next(call=resume_call(history)))))}"


def _facts(history: History) -> Iterator[str]:
    run = history.run
    yield f"Run id: {span(history.run_id)}"
    if run.conversation:
        yield f"Conversation: {span(run.conversation)}"
    if run.retried:
        yield f"Attempts: 2; the first had conversation {span(run.turns[0].conversation or 'none')}"
    if not run.turns:
        yield "agy was not started, and no tokens were spent."
        return
    if history.commit:
        yield f"The job started from commit {span(history.commit)}"
    if run.terms.posture.isolate:
        yield f"Isolated copy: {span(history.directory)}"
    names = ", ".join(f"{span(name)} {count}" for name, count in history.completed_tools.most_common() if count)
    tools = f"{history.tools_completed} completed" + (f" ({names})" if names else "")
    yield f"Tools: {tools}, {history.failed_tools} failed, {len(history.open_tools)} left open"
    spent = f"{run.spent.input} in, {run.spent.output} out, {run.spent.cache_read} read from cache (this run only)"
    yield f"Tokens: {spent if run.spent.tokens else 'none reported'}"
    reported = span(history.result.status) if history.result else "none"
    code = "unknown" if history.exit_code is None else history.exit_code
    stopped = ", after we stopped it" if run.signalled else ""
    yield f"agy {history.agy_version}: status {reported}, exit code {code}{stopped}"
    yield f"Containment: {history.containment or 'none'}; processes ended by us: {history.processes_ended}"


def _diagnostics(report: Report, history: History) -> list[str]:
    """agy's stderr; with its result's error and our own faults, unless those have been said already."""
    error = [history.result.error] if history.result else []
    faults = [failure.reason for failure in history.failures if failure.status is Status.ERROR]
    said = "\n".join([report.reason, *history.diagnostics])
    return [*(text for text in (*error, *faults) if text not in said), *history.diagnostics]


def _listed(findings: Sequence[ReviewFinding]) -> list[str]:
    return [fenced(as_list(map(vars, findings)))] if findings else []


def _lines(lines: list[str]) -> list[str]:
    return [fenced("\n".join(lines))] if lines else []
