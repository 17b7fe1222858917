"""An auditor's opinion of one run: its receipt replayed, and its files compared with their digests."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..frozen import Frozen
from ..machine.status import Status
from ..store.folders import RunFolder
from ..store.runs import stored_run
from ..text import counted, one_line
from .artifacts import NAMES, CheckedFile, Condition, condition_of, location, named_files, place_in_store
from .audit import Audit, audit
from .format import sha256
from .reader import opened

MOST_NAMED = 10
# What a receipt of format 1 says nothing about.
NOT_IN_FORMAT_1 = ("user", "host", "sign_in", "continues", "grants", "targets", "stages", "digests")


class Opinion(Frozen):
    audit: Audit
    sha256: str  # of the receipt
    files: list[CheckedFile]

    @property
    def run_id(self) -> str:
        return self.audit.header.run_id if self.audit.header else ""

    @property
    def verdict(self) -> str:
        """The status that the run recorded; empty if it is unfinished."""
        recorded = self.audit.last.fields.get("status") if self.audit.finished else ""
        return str(recorded) if recorded in list(Status) else ""

    @property
    def not_recorded(self) -> tuple[str, ...]:
        return NOT_IN_FORMAT_1 if self.audit.header and self.audit.header.format == 1 else ()

    @property
    def objections(self) -> list[str]:
        """One sentence for each thing that disagrees."""
        problem = self.audit.problem
        damage = [f"The receipt disagrees at line {problem.row}: {problem.why}."] if problem else []
        return [*damage, *faults_of(self.files)]

    @property
    def is_whole(self) -> bool:
        """Whether nothing was left unchecked."""
        matching = all(file.condition is Condition.MATCHES for file in self.files)
        return self.audit.replayed and self.audit.finished and matching

    @property
    def finding(self) -> str:
        """What holds if there is no objection, and what could not be checked."""
        audit = self.audit
        finding = f"All {audit.last.number} transitions agree with the rules"
        if audit.header and not audit.replayed:
            finding = "The receipt is continuous, but it was not replayed, because another rule table wrote it"
        if not audit.finished:
            finding += f"; it is unfinished, and stops in {audit.last.target}"
        return " ".join([f"{finding}.", *self._findings_on_files()])

    def _findings_on_files(self) -> Iterator[str]:
        if matching := sum(file.condition is Condition.MATCHES for file in self.files):
            yield f"The receipt's digests match {counted(matching, 'file')}."
        unrecorded = [file.name for file in self.files if not file.sha256]
        if unrecorded:
            yield f"Digests are not recorded for {', '.join(unrecorded)}."
        if absent := [file.name for file in self.files if file.sha256 and file.condition is Condition.ELSEWHERE]:
            yield f"Not here, and so not checked: {', '.join(absent)}."


def of_run(folder: RunFolder) -> Opinion:
    """For a stored run, or a copy of a receipt. A copy's paths are followed only into this machine's store."""
    found, digest = _read(folder)
    run_id = found.header.run_id if found.header else ""
    stored = folder if folder.is_stored else stored_run(run_id)
    files = []
    for name, artifact in named_files(found).items():
        in_store = place_in_store(artifact, run_id) is not None
        if stored and (in_store or folder.is_stored):
            path = location(artifact, stored)
            condition = condition_of(path, artifact.sha256, required=in_store)
            files.append(CheckedFile(name, artifact.role, str(path), artifact.sha256, condition))
        else:
            files.append(CheckedFile(name, artifact.role, artifact.path, artifact.sha256, Condition.ELSEWHERE))
    return Opinion(found, digest, files)


def of_exported_run(receipt: Path) -> Opinion:
    """For a receipt with its files beside it. Their paths are given from the root of the export."""
    found, digest = _read(RunFolder(receipt))
    run_id, folder = found.header.run_id if found.header else "", receipt.parent
    files, named = [], named_files(found)
    for name, artifact in named.items():
        condition = condition_of(folder / name, artifact.sha256, required=place_in_store(artifact, run_id) is not None)
        files.append(CheckedFile(name, artifact.role, f"{folder.name}/{name}", artifact.sha256, condition))
    for role, name in NAMES.items():  # Those of an abandoned run were written after its receipt had ended.
        if name not in named and (condition := condition_of(folder / name, "")) is not Condition.ELSEWHERE:
            files.append(CheckedFile(name, role, f"{folder.name}/{name}", "", condition))
    return Opinion(found, digest, files)


def faults_of(files: Iterable[CheckedFile]) -> list[str]:
    faults = []
    for file in files:
        if file.condition.is_fault:
            ending = " from its recorded digest" if file.condition is Condition.DIFFERS else ""
            faults.append(f"{one_line(file.path)} {file.condition}{ending}.")
    return faults


def as_reason(objections: list[str]) -> str:
    more = [f"And {len(objections) - MOST_NAMED} more."] if len(objections) > MOST_NAMED else []
    return " ".join([*objections[:MOST_NAMED], *more])


def _read(folder: RunFolder) -> tuple[Audit, str]:
    with opened(folder) as file:
        found = audit(file)
        file.seek(0)
        return found, sha256(file)
