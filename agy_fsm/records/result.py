"""What a host is told about a run: the output keys, in their order."""

from dataclasses import dataclass, field

from ..machine.facts import Report
from ..machine.status import Status
from .store import RunFolder
from .text import seconds

Keys = dict[str, str | int]


@dataclass(frozen=True)
class Result:
    folder: RunFolder
    run_id: str
    status: Status
    report: Report = field(default_factory=Report)
    elapsed: int = 0
    sha256: str = ""
    state: str = "done"
    last_event: str = ""

    def keys(self, with_progress: bool = False) -> Keys:
        report = self.report
        progress: Keys = {
            "state": self.state,
            "last_event": self.last_event,
            "tools_completed": report.tools_completed,
            "response_chars": report.response_chars,
        }
        keys: Keys = {
            "receipt_path": str(self.folder.receipt),
            "run_id": self.run_id,
            "conversation_id": report.conversation_id,
            "output_path": report.output_path,
            "prompt_file_path": report.prompt_file_path,
            "raw_output_path": report.raw_output_path,
            "changed_files": report.changed_files,
            "patch_path": report.patch_path,
            "structured_output_path": report.structured_output_path,
            "receipt_sha256": self.sha256,
            **(progress if with_progress else {}),
            "attempts": report.attempts or "",
            "warnings": ",".join(report.warnings),
            "reason": report.reason,
            "next": report.next,
            "elapsed": seconds(self.elapsed),
            "status": self.status,
        }
        return {key: value for key, value in keys.items() if value != ""}
