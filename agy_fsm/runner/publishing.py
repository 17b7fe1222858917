"""Writing the handoff, and the report that points to it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import files
from ..machine.facts import Findings, Report
from ..machine.run import Run
from ..machine.status import Status
from ..machine.warnings import warnings_of
from ..records import handoff
from ..records.advice import advise
from ..records.store import RunFolder
from ..records.story import Story


@dataclass(frozen=True)
class Publication:
    folder: RunFolder
    status: Status
    run: Run
    story: Story
    notes: Mapping[str, str] = field(default_factory=dict)  # warnings that the receipt does not have yet
    raw_output: str = ""

    def report(self) -> Report:
        """All that can be said without writing a file."""
        run, story, findings = self.run, self.story, self.run.findings or Findings()
        advice = advise(self.status, run, story)
        changed: int | str = "unknown" if findings.changed is None else findings.changed
        return Report(
            conversation_id=story.conversation,
            raw_output_path=self.raw_output,
            changed_files=changed if run.launches else "",
            patch_path=findings.patch_path,
            structured_output_path=findings.structured_output_path,
            attempts=run.launches if run.launches > 1 else 0,
            warnings=tuple(dict.fromkeys([*warnings_of(run), *story.warnings, *self.notes])),
            reason=advice.reason,
            next=advice.next,
            tools_completed=story.completed_tools.total(),
            response_chars=story.response_chars,
        )

    def write(self, prompt: str, output: str = "", force: bool = False) -> Report:
        path = Path(output) if output else self._beside_handoffs("handoff.md")
        report = replace(self.report(), output_path=str(path), prompt_file_path=self._keep_staged_prompt(prompt))
        text = handoff.render(self.status, report, self.run, self.story, {**self.story.warnings, **self.notes}, prompt)
        try:
            files.write_private(path, text, replace=force or not output)
        except OSError as error:
            if not output:
                raise
            note = {"output_moved": f"{output} could not be written ({error.strerror}), so the handoff is elsewhere."}
            return replace(self, notes={**self.notes, **note}).write(prompt)
        return report

    def _keep_staged_prompt(self, prompt: str) -> str:
        kept = self.folder.beside_handoffs(self.story.conversation, "prompt.md")
        if self.folder.staging.exists():
            files.write_private(self._beside_handoffs("prompt.md"), prompt)
            shutil.rmtree(self.folder.staging, ignore_errors=True)
        return str(kept) if kept.exists() else ""

    def _beside_handoffs(self, name: str) -> Path:
        path = self.folder.beside_handoffs(self.story.conversation, name)
        files.make_folder(path.parent)
        return path
