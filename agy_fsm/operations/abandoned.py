"""Finishing the record of a run whose supervisor died. Its receipt is left as it is."""

import json
from contextlib import suppress
from dataclasses import replace

from .. import files
from ..machine.facts import Report
from ..machine.run import Run
from ..machine.status import Status
from ..records.audit import audit
from ..records.codec import decode, encode
from ..records.recorded import Recorded, opened
from ..records.store import RunFolder
from ..runner.inspection import inspect
from ..runner.publishing import Publication

TREE_PATIENCE = 15.0  # The keeper holds the tree's lock until agy is gone; after that, whoever concludes does.
CLOCK_SLACK = 2.0


def conclude(folder: RunFolder, recorded: Recorded) -> Report:
    with opened(folder) as file:
        run = audit(file).run or Run(recorded.header.terms, launches=recorded.story.launches)
    publication = Publication(folder, Status.ABANDONED, run, recorded.story)
    if folder.is_stored:
        with suppress(OSError), files.locked(folder.tree_lock, TREE_PATIENCE):
            return _earlier_report(folder) or _write(publication)
    report = publication.report()
    return replace(report, warnings=(*report.warnings, "no_handoff"))


def _earlier_report(folder: RunFolder) -> Report | None:
    with suppress(OSError, ValueError, TypeError):
        report: Report = decode(Report, json.loads(folder.abandoned_report.read_bytes()))
        return report
    return None


def _write(publication: Publication) -> Report:
    folder, run, story = publication.folder, publication.run, publication.story
    if run.launches:
        ended_at = None if run.terms.posture.isolate else _ended_at(folder)  # Nobody else writes in a copy.
        run = replace(run, findings=story.findings or inspect(folder, run, story, ended_at))
    prompt = folder.prompt.read_text("utf-8", "replace") if folder.prompt.exists() else ""
    report = replace(publication, run=run).write(prompt)
    files.write_private(folder.abandoned_report, json.dumps(encode(report)))
    return report


def _ended_at(folder: RunFolder) -> float:
    """The keeper dates its lock when the tree is gone. If it died too, the last record is all that we have."""
    dated, last_record = folder.tree_lock.stat().st_mtime, folder.receipt.stat().st_mtime
    return dated if dated > last_record else last_record + CLOCK_SLACK
