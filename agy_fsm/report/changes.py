"""The handoff's section on what changed."""

from collections.abc import Iterator, Sequence

from ..machine.facts import Report
from ..machine.findings import Findings
from ..problem import call_on
from ..receipt.history import History
from ..text import Next, bullets, fenced, span


def changes(history: History, report: Report) -> Iterator[str]:
    """Its blocks of Markdown. The totals are at the handoff's top, and are not repeated."""
    findings = history.run.findings
    if findings is None:
        return
    if findings.changed is None:
        yield f"Unknown: {span(findings.unknown_because)}"
    elif findings.changed == 0:
        beside = findings.ignored_summary or findings.ignored_changed or findings.git_changed
        yield "No file in the patch changed." if beside else "No file changed."
    else:
        yield fenced("\n".join(findings.diffstat[:-1]))
    if findings.patch_path:
        verb = "apply" if history.run.terms.posture.isolate else "undo"
        lines = [f"Patch: {span(findings.patch_path)}"]
        if report.call is None or report.call.verb != verb:
            lines.append(f"To {verb} it: {span(str(Next(call=call_on(verb, history.run_id))))}")
        yield bullets(lines)
    if findings.late_patch_path:
        yield f"What was touched after the run had ended has a patch of its own: {span(findings.late_patch_path)}"
    for title, paths in _listed_paths(findings).items():
        if paths:
            yield f"{title}:\n\n" + bullets([span(path) for path in paths])


def _listed_paths(findings: Findings) -> dict[str, Sequence[str]]:
    unseen = findings.ignored_writes + findings.outside_writes
    return {
        "Holding a secret, which `diff` masks and the files have in full": findings.secret_in_patch,
        "Outside `--scope`": findings.out_of_scope,
        "Written in the original workspace": findings.original_writes,
        "Git's own state, before and after": findings.git_changed,
        "Ignored files, and files behind links": findings.ignored_summary or findings.ignored_changed,
        "Not looked through": findings.not_looked_at,
        "Reverted by a later turn, though the change may have been the user's": findings.taken_back,
        "Changed by others, and left out": findings.changed_by_others,
        "Removed by others, or renamed by them and overwritten by agy": findings.old_content_kept,
        "Ignored files that others changed": findings.ignored_by_others,
        "Touched after the run had ended, and left out, since agy's part cannot be told": findings.changed_late,
        "Written, but ignored by git": findings.ignored_writes,
        "Written outside the workspace": findings.outside_writes,
        "Written, as the tool steps show": [path for path in findings.stray_writes if path not in unseen],
        "Written in the private view, and discarded": findings.discarded_writes,
        "Other runs in this workspace": findings.overlapping_runs,
    }
