"""The handoff: what a host reads after a run, most useful part first."""

from collections.abc import Iterator, Mapping, Sequence

from ..machine.facts import Findings, Report
from ..machine.run import Run
from ..machine.status import Status
from .recovery import recovery_prompt, resume_command
from .story import Story
from .text import fenced, our_command, span

WARNINGS = {
    "tool_denied": "A deny rule or a hook refused a tool, and agy carried on without it.",
    "unparsed_lines": "Some of agy's stdout was not an event that we know, and was skipped.",
    "oversized_line": "A line of agy's output was longer than 64 MiB, and was skipped.",
    "mode_dropped": "agy warned that it did not apply --mode.",
    "agy_reported_errors": "agy reported SUCCESS, but also printed an error; see the diagnostics.",
    "forced_exit": "agy did not exit after its result, so its process tree was ended.",
    "survivors": "Some processes that the run started could not be ended, and may still be running.",
    "changes_unknown": "The workspace could not be compared, so files may have changed unseen.",
    "no_changes": "The run could edit files, but none changed, whatever the response says.",
    "changed_by_others": "Files changed although agy used only read-only tools, so someone else changed them.",
    "outside_writes": "agy wrote outside the workspace. Those files are not in the patch.",
    "ignored_writes": "agy wrote files that git ignores. They are not in the patch, and undo leaves them.",
    "original_changed": "The original workspace changed while this run worked in its copy.",
    "overlapping_runs": "Other runs shared the workspace, so their changes cannot be told from this run's.",
}


def render(status: Status, report: Report, run: Run, story: Story, notes: Mapping[str, str], prompt: str) -> list[str]:
    """In parts, since joining them would copy the response. `notes` explains this run's particular warnings."""
    sections = {
        **_response(status, run, story),
        "Warnings": [_bullets([f"`{code}`: {_explained(code, notes)}" for code in report.warnings])],
        "Changes": list(_changes(run, story)),
        "Verification": list(_verification(run, story)),
        "Recovery": list(_recovery(status, run, story)),
        "Denied": [fenced("\n".join(f"{tool.name} {tool.denied}" for tool in story.denials))] * bool(story.denials),
        "Run": [_bullets(list(_facts(run, story)))],
        "Diagnostics": list(_diagnostics(story)),
        "Prompt": [fenced(prompt)],
    }
    blocks = [f"# {status}", _bullets(list(_summary(report, run, story)))]
    for title, parts in sections.items():
        if any(parts):
            blocks += [f"## {title}", *parts]
    return [*(part for block in blocks[:-1] for part in (block, "\n\n")), blocks[-1], "\n"]


def _summary(report: Report, run: Run, story: Story) -> Iterator[str]:
    yield f"Reason: {span(report.reason)}"
    yield f"Next: {span(report.next)}"
    if run.findings and run.findings.diffstat:
        yield f"Changes: {run.findings.diffstat[-1]}"
    if run.terms.posture.verify:
        yield f"Verification: {_verified(run, story)}"


def _response(status: Status, run: Run, story: Story) -> dict[str, list[str]]:
    if story.response:
        whole = status not in _PARTIAL
        return {"Response" if whole else "Response (partial)": [fenced(story.response)]}
    if run.findings and run.findings.structured_output_path and story.result:
        return {"Response": [fenced(story.result.structured)]}
    if (streamed := story.streamed).strip():
        note = "agy gave no final response. This text was recovered from its stream"
        note += "." if len(streamed) == story.streamed_chars else "; its beginning is in the receipt."
        return {"Response (partial)": [note, fenced(streamed)]}
    return {"Response": ["No response came from agy."]}


_PARTIAL = {
    *(Status.TIMEOUT, Status.IDLE_TIMEOUT, Status.INCOMPLETE),
    *(Status.HEADLESS_PERMISSION_BLOCKED, Status.QUOTA_EXHAUSTED),
}


def _explained(code: str, notes: Mapping[str, str]) -> str:
    return span(notes[code]) if code in notes else WARNINGS[code]


def _changes(run: Run, story: Story) -> Iterator[str]:
    findings = run.findings
    if findings is None:
        return
    if findings.changed is None:
        yield f"Unknown: {span(findings.unknown_because)}"
    elif findings.changed == 0:
        yield "No file changed."
    else:
        yield fenced("\n".join(findings.diffstat))
    if findings.patch_path:
        verb = "apply" if run.terms.posture.isolate else "undo"
        command = span(our_command(verb, story.run_id))
        yield _bullets([f"Patch: {span(findings.patch_path)}", f"To {verb} it: {command}"])
    for title, paths in _listed_paths(findings).items():
        if paths:
            yield f"{title}:\n\n" + _bullets([span(path) for path in paths])


def _listed_paths(findings: Findings) -> dict[str, Sequence[str]]:
    unseen = findings.ignored_writes + findings.outside_writes
    return {
        "Outside `--scope`": findings.out_of_scope,
        "Written in the original workspace": findings.original_writes,
        "Written, but ignored by git": findings.ignored_writes,
        "Written outside the workspace": findings.outside_writes,
        "Written, as the tool steps show": [path for path in findings.stray_writes if path not in unseen],
        "Other runs in this workspace": findings.overlapping_runs,
    }


def _verified(run: Run, story: Story) -> str:
    if story.verification is None:
        return "not run"
    if story.verification.code is None:
        return "stopped before it finished"
    return f"{'passed' if run.verified else 'failed'}, exit code {story.verification.code}"


def _verification(run: Run, story: Story) -> Iterator[str]:
    if run.terms.posture.verify:
        yield f"{span(run.terms.posture.verify)}: {_verified(run, story)}."
    if story.verification and story.verification.tail:
        yield fenced(story.verification.tail)


def _recovery(status: Status, run: Run, story: Story) -> Iterator[str]:
    if prompt := recovery_prompt(status, story):
        yield "Suggested recovery prompt:"
        yield fenced(prompt)
        yield "This command sends it, with the same posture:"
        yield fenced(resume_command(story.run_id, run.terms.posture))


def _facts(run: Run, story: Story) -> Iterator[str]:
    yield f"Run id: {span(story.run_id)}"
    if story.conversation:
        yield f"Conversation: {span(story.conversation)}"
    if run.launches > 1:
        yield f"Attempts: 2; the first had conversation {span(story.first_attempt or 'none')}"
    if not run.launches:
        yield "agy was not started, and no tokens were spent."
        return
    if run.terms.posture.isolate:
        yield f"Isolated copy: {span(story.directory)}"
    names = ", ".join(f"{span(name)} {count}" for name, count in story.completed_tools.most_common())
    tools = f"{story.completed_tools.total()} completed" + (f" ({names})" if names else "")
    yield f"Tools: {tools}, {story.failed_tools} failed, {len(story.open_tools)} left open"
    yield f"Tokens: {_tokens(run, story)}"
    reported = span(story.result.status) if story.result else "none"
    code = "unknown" if story.exit_code is None else story.exit_code
    stopped = ", after we stopped it" if run.signalled else ""
    yield f"agy {story.agy_version}: status {reported}, exit code {code}{stopped}"
    yield f"Containment: {story.containment or 'none'}; processes ended by us: {story.processes_ended}"


def _tokens(run: Run, story: Story) -> str:
    # A result's totals include every earlier turn, so on a resume only the steps tell of this run.
    total = None if run.terms.resumes or story.result is None else story.result.usage
    usage = total if total and total.input + total.output else story.usage
    if not usage.input + usage.output:
        return "none reported"
    return f"{usage.input} in, {usage.output} out, {usage.cache_read} read from cache (this run only)"


def _diagnostics(story: Story) -> Iterator[str]:
    error = [story.result.error] if story.result and story.result.error else []
    faults = [failure.reason for failure in story.failures if failure.status is Status.ERROR]
    if lines := error + story.diagnostics + faults:
        yield fenced("\n".join(lines))


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
