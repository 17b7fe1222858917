"""Finishing the record of a run whose supervisor died. Its receipt is left as it is."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import files
from ..codec import decode, encode
from ..isolation.stages import with_discarded_by_abandoned
from ..jobs.ended_run import TREE_PATIENCE, findings_long_after, time_of_ending
from ..jobs.secrets import secrets_of_run
from ..machine.facts import Report
from ..machine.rules import ATTRIBUTE, BASELINING
from ..machine.status import Status
from ..masking import mask_within
from ..problem import Problem
from ..receipt.history import History
from ..receipt.reader import history_of
from ..report.publication import Publication
from ..runner.baseline import attribute
from ..store.folders import RunFolder


def conclude(folder: RunFolder) -> tuple[Status, Report, History]:
    """Compares the workspace and writes the handoff, unless an earlier reader has done so."""
    history = history_of(folder)
    publication = Publication(folder, history.status_if_unfinished, history)
    if folder.is_stored:
        with suppress(OSError), files.locked(folder.tree_lock, TREE_PATIENCE):
            return publication.status, _earlier_report(folder) or _write(publication), history
    return publication.status, publication.report_without_handoff(), history


def _earlier_report(folder: RunFolder) -> Report | None:
    with suppress(OSError, ValueError, TypeError):
        report: Report = decode(Report, json.loads(folder.abandoned_report.read_bytes()))
        return report
    return None


def _write(publication: Publication) -> Report:
    folder, history = publication.folder, publication.history
    if history.run.turns:
        findings = findings_long_after(folder, history, time_of_ending(folder))
        findings = with_discarded_by_abandoned(findings, folder, Path(history.run.terms.posture.workspace))
        history.run = replace(history.run, findings=findings)
    elif history.run.place in (*BASELINING, ATTRIBUTE):
        with suppress(Problem), secrets_of_run(history.run.terms.posture, folder.run_id):
            history.check_wrote = mask_within(attribute(folder, history, time_of_ending(folder))).check_wrote
    report = publication.write(folder.prompt.read_text("utf-8", "replace") if folder.prompt.exists() else "")
    files.write_private(folder.abandoned_report, json.dumps(encode(report)))
    return report
