"""`status`: how a run and its job stand, as its supervisor or a reader finds them; and the keys that say so."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...frozen import Frozen
from ...jobs.state import JobState, state_of
from ...machine.facts import Report
from ...machine.places import State
from ...machine.status import Status
from ...problem import call_on
from ...receipt.format import FORMAT
from ...receipt.reader import age_of, digest_of, ending_of, header_of, summary_of
from ...report import review
from ...report.outcomes import OUTCOMES, exit_code
from ...store.folders import RunFolder
from ...store.runs import find_run
from ...text import Next, seconds, shortened
from ..reply import Reply, verb

if TYPE_CHECKING:
    from ...receipt.history import Summary


class Standing(Frozen):
    folder: RunFolder
    run_id: str
    status: Status
    report: Report
    elapsed: int = 0
    receipt_sha256: str = ""
    state: str = State.DONE
    last_event: str = "published"
    tool: str = ""
    job: JobState | None = None  # None while the run goes on, and if it never started agy

    @property
    def outcome(self) -> Status:
        """The run's status, unless a command is at work on its job."""
        return Status.RUNNING if self.job and self.job.is_in_use else self.status

    def reply(self, with_progress: bool = False, code: int | None = None) -> Reply:
        """The output keys, in their order. The exit code is the status's, unless one is given."""
        report, job = self.report, self.job
        progress = {
            "state": self.state,
            "last_event": self.last_event,
            "tool": self.tool,
            "tools_completed": report.tools_completed,
            "response_chars": report.response_chars,
        }
        keys = {
            "receipt_path": str(self.folder.receipt),
            "run_id": self.run_id,
            "conversation_id": report.conversation_id,
            "output_path": report.output_path,
            "prompt_file_path": report.prompt_file_path,
            "raw_output_path": report.raw_output_path,
            "changed_files": report.changed_files,
            "patch_path": report.patch_path,
            "structured_output_path": report.structured_output_path,
            "receipt_sha256": self.receipt_sha256,
            **(progress if with_progress else {}),
            "check": report.check,
            "attempts": report.attempts or "",
            "repairs": report.repairs or "",
            "tokens": "" if report.tokens is None else report.tokens,
            "response": report.response,
            **(review.keys_of(report.review) if report.review else {}),
            "warnings": ",".join(report.warnings),
            "job_state": job.place if job else "",
            "reason": f"{report.reason} {job.news}".rstrip() if job else report.reason,
            "next": job.next if job and job.next else Next(report.next, report.call),
            "elapsed": seconds(self.elapsed),
            "status": self.outcome,
        }
        return Reply(keys, exit_code(self.outcome) if code is None else code)


@verb
def status(run: str) -> Reply:
    return standing_of(find_run(run)).reply(with_progress=True)


def standing_of(folder: RunFolder) -> Standing:
    """Reads how the run stands. If it was abandoned, this also writes its missing handoff."""
    live = folder.is_live()  # Asked first: a run that ends in between has its ending in the receipt.
    run_id = (header := header_of(folder)).run_id
    if ending := ending_of(folder):
        if header.format < FORMAT:  # Its release did not know the values in env files.
            from ...jobs.secrets import secrets_of_job
            from ...masking import mask_within

            with secrets_of_job(folder):
                ending = mask_within(ending)
        job = state_of(folder) if ending.report.changed_files != "" else None
        return Standing(folder, run_id, ending.status, ending.report, ending.at, digest_of(folder), job=job)
    if live:
        return running(folder)
    from ..abandoned import conclude

    status, report, history = conclude(folder)
    last_event, job = history.last_event or "none", state_of(folder) if history.run.turns else None
    return Standing(folder, run_id, status, report, history.last_event_at, "", history.run.state, last_event, job=job)


def running(folder: RunFolder) -> Standing:
    summary = summary_of(folder)
    report = Report(
        conversation_id=summary.run.conversation,
        repairs=summary.run.repairs,
        tokens=summary.run.spent.tokens,
        warnings=tuple(summary.warnings),
        reason=str(OUTCOMES[Status.RUNNING].reason),
        call=call_on("wait", summary.run_id),
        tools_completed=summary.tools_completed,
        response_chars=summary.response_chars,
    )
    age, state, last_event = age_of(header_of(folder)), summary.run.state, summary.last_event or "none"
    return Standing(folder, summary.run_id, Status.RUNNING, report, age, "", state, last_event, open_step(summary))


def open_step(summary: Summary) -> str:
    """The step that agy is in, by its tool and its target."""
    tool = summary.open_tool
    return shortened(f"{tool.name} {tool.target}", 200) if tool else ""
