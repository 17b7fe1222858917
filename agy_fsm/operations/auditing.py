"""`audit` and `diagram`: what an auditor is told about a receipt."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from ..machine.status import Status
from ..records import receipt
from ..records.audit import Audit, audit
from ..records.diagram import Move
from ..records.recorded import opened
from ..records.store import RunFolder
from ..request.values import InvalidRequest


@dataclass(frozen=True)
class Opinion:
    audit: Audit
    sha256: str
    expected: str | None

    @property
    def agrees(self) -> bool:
        return self.audit.problem is None and self.expected in (None, self.sha256)

    @property
    def verdict(self) -> str:
        """The status that the run recorded; empty if it is unfinished."""
        recorded = self.audit.last.fields.get("status") if self.audit.finished else ""
        return str(recorded) if recorded in list(Status) else ""

    @property
    def reason(self) -> str:
        audit = self.audit
        if audit.problem:
            return f"The receipt disagrees at line {audit.problem.row}: {audit.problem.why}."
        if not self.agrees:
            return f"Digest mismatch: the receipt's SHA-256 is {self.sha256}, not {self.expected}."
        finding = f"All {audit.last.number} transitions agree with the rules"
        if audit.header and audit.run is None:
            finding = "The receipt is continuous, but it was not replayed, because another rule table wrote it"
        finding += "" if audit.finished else f"; it is unfinished, and stops in {audit.last.target}"
        return finding + ("; the digest matches." if self.expected else ".")

    def as_json(self) -> dict[str, Any]:
        audit, header = self.audit, self.audit.header
        return {
            "run_id": header and header.run_id,
            "agrees": self.agrees,
            "replayed": audit.run is not None,
            "finished": audit.finished,
            "line": audit.problem and audit.problem.row,
            "transitions": audit.last.number,
            "verdict": self.verdict or None,
            "receipt_sha256": self.sha256,
            "posture": header and asdict(header.posture),
            "milliseconds_in_state": dict(audit.time_in_state),
            "timeline": [vars(moment) for moment in audit.timeline],
            "reason": self.reason,
        }


def examine(folder: RunFolder, expected: str | None) -> Opinion:
    if expected is not None and not re.fullmatch(r"[0-9a-f]{64}", expected := expected.strip().lower()):
        raise InvalidRequest("--sha256 needs the 64 hexadecimal digits that the run printed as receipt_sha256.")
    with opened(folder) as file:
        found = audit(file)
        file.seek(0)
        return Opinion(found, receipt.sha256(file), expected)


def moves_taken(folder: RunFolder) -> set[Move]:
    with opened(folder) as file:
        return {(line.source, line.target, line.rule) for line in receipt.read(file)[1]}
