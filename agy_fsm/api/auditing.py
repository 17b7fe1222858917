"""`audit`: what an auditor is told about a receipt."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from ..machine.status import Status
from ..problem import invalid
from ..receipt.audit import Audit
from ..receipt.audit import audit as replay
from ..receipt.format import sha256 as digest_of
from ..receipt.reader import opened
from ..store.runs import find_run
from .reply import Reply, verb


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
            "started": header and header.started,
            "agy": header and header.agy,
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


@verb
def audit(run: str, sha256: str | None = None) -> Reply:
    if sha256 is not None and not re.fullmatch(r"[0-9a-f]{64}", sha256 := sha256.strip().lower()):
        raise invalid("--sha256 needs the 64 hexadecimal digits that the run printed as receipt_sha256.")
    with opened(find_run(run)) as file:
        found = replay(file)
        file.seek(0)
        opinion = Opinion(found, digest_of(file), sha256)
    return Reply(opinion.as_json(), 0 if opinion.agrees else 1)
