"""A command that redirects into a file has said where it writes. In plan mode that counts, wherever the file lies."""

import os
from dataclasses import replace
from pathlib import Path

from ..machine.facts import Capability
from ..machine.findings import Findings
from ..receipt.history import History
from ..store.folders import RunFolder
from .description import sample_of
from .tool_writes import is_scratch


def with_redirects(findings: Findings, folder: RunFolder, history: History) -> Findings:
    posture, seen_at = history.run.terms.posture, Path(history.seen_at)
    if not (posture.read_only and history.redirects):
        return findings
    exposed = [seen_at, *map(Path, (posture.workspace, *posture.add_dirs))]
    paths = [Path(target) for targets in history.redirects.values() for target in targets]
    if Capability.DISCARD in history.can:  # The view stopped most, so the disk must show which it did not.
        began = folder.supervisor_lock.stat().st_mtime
        outside = (path for path in paths if not any(map(path.is_relative_to, exposed)))
        paths = [path for path in outside if os.path.isfile(path) and path.stat().st_ctime >= began]
    if Capability.DISCARD in history.can or not posture.is_review:  # A build that is allowed may keep a log.
        paths = [path for path in paths if not is_scratch(path, exposed)]
    compared = {Path(os.path.normpath(seen_at / path)) for path in findings.changed_by_agy}
    paths = [path for path in paths if path not in compared]
    return replace(
        findings,
        stray_writes=sample_of([*findings.stray_writes, *paths]),
        outside_writes=sample_of([*findings.outside_writes, *(p for p in paths if not p.is_relative_to(seen_at))]),
    )
