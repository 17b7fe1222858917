"""`audit`: what an auditor is told about a run, a receipt or an exported folder."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...jobs.ended_run import EndedRun
from ...jobs.journal import StoredJournal
from ...jobs.secrets import secrets_of_job
from ...jobs.state import journal_if_any, state_of
from ...jobs.stored import StoredChanges
from ...machine.job.events import Apply, Planned
from ...machine.job.places import JobPlace
from ...masking import mask_within
from ...problem import Problem, invalid
from ...receipt.artifacts import CheckedFile
from ...receipt.bundle import (
    RECEIPT,
    REPORT,
    STATEMENT,
    BundleOpinion,
    audit_bundle,
    covered_by,
    is_bundle,
    job_in,
    objections_to_journal,
)
from ...receipt.journal import JOURNAL, Journal
from ...receipt.operations import Operation, operations_in
from ...receipt.opinion import Opinion, as_reason, of_exported_run, of_run
from ...receipt.trail import Deed
from ...store.folders import RunFolder
from ...store.runs import find_run, stored_run
from ...text import counted, sample
from ..reply import Reply, verb


@verb
def audit(run: str, sha256: str | None = None) -> Reply:
    """Changes nothing. `sha256` is the digest that the run, the export, or a command on the job printed."""
    if sha256 is not None and not re.fullmatch(r"[0-9a-f]{64}", sha256 := sha256.strip().lower()):
        raise invalid(
            "--sha256 needs the 64 hexadecimal digits of a receipt_sha256, a journal_sha256 or a statement_sha256."
        )
    if bundle := _bundle_named(run):
        keys = _keys_of_bundle(audit_bundle(bundle), sha256)
    else:
        folder = _run_named(run)
        opinion = of_exported_run(folder.receipt) if is_bundle(folder.path.parent) else of_run(folder)
        with secrets_of_job(folder):
            keys = mask_within(_keys_of_lone_run(folder, opinion, sha256))
    return Reply(keys, 0 if keys["agrees"] else 1)


def _bundle_named(reference: str) -> Path | None:
    path = Path(reference)
    folder = path.parent if path.name in (STATEMENT, REPORT) else path
    return folder if reference and not stored_run(reference) and is_bundle(folder) else None


def _run_named(reference: str) -> RunFolder:
    if stored_run(reference) or not os.path.isdir(reference):
        return find_run(reference)
    if not os.path.isfile(receipt := os.path.join(reference, RECEIPT)):
        raise invalid(f"{reference} holds no {STATEMENT} and no {RECEIPT}.", "Name a folder that `export` wrote.")
    return find_run(receipt)


def _keys_of_lone_run(folder: RunFolder, opinion: Opinion, expected: str | None) -> dict[str, Any]:
    history, journal, state = opinion.audit.history, None, None
    if folder.is_stored and history and history.run.turns and (opinion.verdict or not folder.is_live()):
        with suppress(Problem):  # A receipt that cannot be read is its own objection.
            journal, state = journal_if_any(folder), state_of(folder).place
    objections = opinion.objections or _objections_to_stored_changes(folder, opinion, state)
    if journal is None:
        return _keys_of_run(opinion, objections, expected) | {"job_state": state, "operations": []}
    objections = [*objections, *objections_to_journal(journal, [opinion]), *_objections_to_records(journal)]
    is_the_journals = any(entry.sha256 == expected for entry in journal.entries)
    keys = _keys_of_run(opinion, objections, None if is_the_journals else expected)
    if keys["agrees"]:
        keys["reason"] += f" {_finding_on(journal, expected)}"
    return keys | _keys_of_journal(journal, state)


def _objections_to_records(journal: StoredJournal) -> Iterator[str]:
    """Beside the journal lies what each `apply` and `undo` wrote."""
    for entry in journal.entries:
        if isinstance(plan := entry.event, Planned):
            try:
                StoredChanges.load(journal.folder.place_of(plan.record), plan.record_sha256)
            except Problem as problem:
                yield problem.reason


def _finding_on(journal: Journal, expected: str | None) -> str:
    finding = f"The journal's {counted(len(journal.entries), 'transition')} agree with the job's rules."
    covered = next((number for number, entry in enumerate(journal.entries, 1) if entry.sha256 == expected), 0)
    return finding + (f" The given digest covers the first {covered}." if covered else "")


def _keys_of_journal(journal: Journal, state: JobPlace | None) -> dict[str, Any]:
    operations = [*map(_keys_of_operation, operations_in(journal))]
    return {"job_state": state, "journal_sha256": journal.sha256, "operations": operations}


def _keys_of_operation(operation: Operation) -> dict[str, Any]:
    command, checked = operation.command, operation.check
    check = None
    if isinstance(command, Apply) and command.check:
        check = {
            "command": command.check,
            "granted_by": command.check_granted_by,
            "exit_code": checked and checked.code,
        }
    return {
        "operation": operation.verb,
        "job": command.job,
        **{name: value or None for name, value in operation.actor._asdict().items()},
        "files": [asdict(file) for file in operation.plan.files] if operation.plan else [],
        "check": check,
        "result": operation.result,
        "obstacle": operation.obstacle or None,
        "still_changed": list(operation.still_changed),
    }


def _objections_to_stored_changes(folder: RunFolder, opinion: Opinion, state: JobPlace | None) -> list[str]:
    """Beside the patch lie the bytes that `apply` and `undo` write, for which the receipt has a digest too."""
    findings = opinion.audit.history and opinion.audit.history.run.findings
    if not (folder.is_stored and opinion.audit.trail.published and findings and findings.changes_sha256):
        return []
    try:
        ended = EndedRun(folder)
        for stored in (ended.job_changes, ended.turn_changes):  # Loading them compares their digests.
            if state is not JobPlace.DISCARDED and not _is_being_discarded(folder):
                stored.with_its_bytes()
    except Problem as problem:
        return [problem.reason]
    return []


def _is_being_discarded(folder: RunFolder) -> bool:
    journal = journal_if_any(folder)
    return journal is not None and journal.memory.place is JobPlace.DISCARDING


def _keys_of_run(opinion: Opinion, objections: list[str], expected: str | None = None) -> dict[str, Any]:
    """A value that the receipt does not have is None, and `not_recorded` names what its format lacks."""
    found, header = opinion.audit, opinion.audit.header
    if expected not in (None, opinion.sha256):
        objections = [*objections, f"Digest mismatch: the receipt's SHA-256 is {opinion.sha256}, not {expected}."]
    finding = opinion.finding + (" The receipt's own digest matches." if expected else "")
    facts = ("run_id", "started", "agy", "user", "host", "sign_in", "job", "continues")
    return {
        **{name: getattr(header, name, "") or None for name in facts},
        "commit": (found.history and found.history.commit) or None,
        "agrees": not objections,
        "replayed": found.replayed,
        "finished": found.finished,
        "line": found.problem and found.problem.row,
        "transitions": found.last.number,
        "verdict": opinion.verdict or None,
        "receipt_sha256": opinion.sha256,
        "posture": header and asdict(header.posture),
        "grants": [asdict(grant) for grant in header.grants] if header and header.format > 1 else None,
        "not_recorded": list(opinion.not_recorded),
        "trail": [_keys_of_deed(deed) for deed in found.trail.deeds],
        "checks": [{"turn": check.turn, "exit_code": check.code} for check in found.trail.checks],
        "files": [_keys_of_file(file) for file in opinion.files],
        "milliseconds_in_state": dict(found.time_in_state),
        "timeline": [vars(moment) for moment in found.timeline],
        "reason": as_reason(objections) or finding,
    }


def _keys_of_deed(deed: Deed) -> dict[str, Any]:
    return {
        "turn": deed.turn,
        "at": deed.at,
        "tool": deed.tool,
        "target": deed.target or None,
        "ending": deed.ending,
        "exit_code": deed.exit_code,
        "milliseconds": deed.milliseconds,
        **({"folder": deed.folder} if deed.folder else {}),
    }


def _keys_of_file(file: CheckedFile) -> dict[str, Any]:
    keys = {"role": file.role} if file.role else {}
    return keys | {"path": file.path, "sha256": file.sha256 or None, "condition": file.condition}


def _keys_of_bundle(bundle: BundleOpinion, expected: str | None) -> dict[str, Any]:
    objections, findings = list(bundle.objections), [f"All {counted(len(bundle.files), 'file')} match {STATEMENT}."]
    if in_part := [name for name, run in bundle.runs.items() if not run.is_whole]:
        findings.append(f"Checked only in part, for the reason given with each: {', '.join(in_part)}.")
    here = {"", *(run.run_id for run in bundle.runs.values())}
    continued = (run.audit.header.continues for run in bundle.runs.values() if run.audit.header)
    findings += [
        f"Run {run_id}, which was resumed, is not in the folder." for run_id in continued if run_id not in here
    ]
    if bundle.masked:
        findings.append(f"These differ from the run's own files, because a secret is masked: {sample(bundle.masked)}.")
    journal, of_journal = bundle.journal, {}
    if journal:
        findings.append(_finding_on(journal, expected))
        of_journal = _keys_of_journal(journal, journal.memory.state(job_in(journal, bundle.runs.values())))
    if expected is None:
        findings.append("Without --sha256 or a signature, this shows only that the folder agrees with itself.")
    elif expected == bundle.sha256:
        findings.append("The statement's own digest matches, and covers every file.")
    elif covered := covered_by(expected, bundle.runs):
        others = ", ".join([*(name for name in bundle.runs if name not in covered), REPORT])
        findings.append(f"The given digest is a receipt's: it covers {', '.join(covered)}, but not {others}.")
    elif not (journal and any(entry.sha256 == expected for entry in journal.entries)):
        objections.append(
            f"Digest mismatch: neither {STATEMENT}, the journal nor a receipt has the SHA-256 {expected}."
        )
        if any(name.endswith((RECEIPT, JOURNAL)) for name in bundle.masked):
            objections.append("Masking has changed a record in this export, so only statement_sha256 is sure to match.")
    return {
        "agrees": not objections,
        "statement_sha256": bundle.sha256,
        "files": [_keys_of_file(file) for file in bundle.files],
        "masked": list(bundle.masked),
        "runs": [{"folder": name, **_keys_of_run(run, run.objections)} for name, run in bundle.runs.items()],
        **of_journal,
        "reason": as_reason(objections) or " ".join(findings),
    }
