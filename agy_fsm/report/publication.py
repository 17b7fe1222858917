"""Writing the handoff, and the report that points to it."""

import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from pathlib import Path

from .. import files
from ..frozen import Frozen
from ..machine.check import showing_of
from ..machine.facts import Artifact, Call, Report, Review
from ..machine.findings import Findings
from ..machine.status import Status
from ..machine.warnings import Warn, warnings_of
from ..masking import mask
from ..receipt.history import History
from ..receipt.writer import write_artifact
from ..store.folders import RunFolder
from ..text import Next, sample
from ..workspace.secret_notes import masked_patch_file
from . import handoff
from .outcomes import advise
from .recovery import resume_call

# As JSON, so that a whole result stays within what the hosts show of a command's output.
RESPONSE_LIMIT = 16_000
CUT_MARK = "\n[Cut here. The whole response is at output_path.]"
_FIX = (("task", "Fix your findings."), ("mode", "accept-edits"), ("isolate", ""))


class Publication(Frozen):
    folder: RunFolder
    status: Status
    history: History
    # What the receipt does not have yet:
    warnings: Mapping[str, str] = field(default_factory=dict)
    artifacts: tuple[Artifact, ...] = ()
    raw_output: str = ""
    document: str = ""  # what agy wrote in its own folder in place of a reply
    marked_answer: str = ""  # the answer, if any of its citations had to be marked
    review: Review | None = None

    def report(self) -> Report:
        """All that can be said without writing a file."""
        history, run = self.history, self.history.run
        findings = run.findings or Findings()
        reason, step = advise(self.status, history)
        if self.status is Status.SUCCESS and self.review and self.review.findings:
            step = Next("If the user wants these fixed:", resume_call(history, *_FIX))
        step = _without_secrets(step)
        changed: int | str = "unknown" if findings.changed is None else findings.changed
        return Report(
            conversation_id=run.conversation,
            raw_output_path=self.raw_output,
            changed_files=changed if run.turns else "",
            patch_path=findings.patch_path,
            structured_output_path=findings.structured_output_path,
            check=showing_of(run) or "",
            attempts=2 if run.retried else 0,
            repairs=run.repairs,
            tokens=run.spent.tokens,
            warnings=tuple(self._warnings()),
            reason=mask(reason),
            next=step.text,
            call=step.call,
            response=self._response(),
            review=self.review,
            tools_completed=history.tools_completed,
            response_chars=history.response_chars,
            artifacts=(*self.artifacts, *_patch(findings)),
        )

    def report_without_handoff(self) -> Report:
        report = replace(self, warnings={**self.warnings, **dict([Warn.NO_HANDOFF.saying()])}).report()
        return replace(report, next="Read the receipt, since no handoff could be written.", call=None)

    def write(self, prompt: str, output: str = "", force: bool = False) -> Report:
        """Writes the handoff to `output`; or, by default or if that fails, into the store."""
        path = Path(output) if output else self._beside_handoffs("handoff.md")
        report = replace(self.report(), output_path=str(path), prompt_file_path=self._keep_staged_prompt(prompt))
        text = handoff.render(
            self.status, report, self.history, self._warnings(), prompt, self.document, self._answer()
        )
        try:
            written = write_artifact("handoff", path, text, replace=force or not output)
        except OSError as error:
            if not output:
                raise
            note = f"{output} could not be written ({error.strerror}), so the handoff is elsewhere."
            return replace(self, warnings={**self.warnings, Warn.OUTPUT_MOVED.code: note}).write(prompt)
        return replace(report, artifacts=(*report.artifacts, written))

    def _wrote_before_agy(self) -> dict[str, str]:
        run = self.history.run
        if not (wrote := self.history.check_wrote) or run.turns or run.terms.posture.isolate:
            return {}
        text = f"The first run of --verify changed {sample(wrote)}. agy never started, so that is in no patch."
        if self.folder.set_aside.exists():
            text += f" What it overwrote or removed is kept in {self.folder.set_aside}."
        return dict([Warn.VERIFY_WROTE.saying(text)])

    def _warnings(self) -> dict[str, str]:
        found = {**warnings_of(self.history.run), **self.history.warnings, **self.warnings, **self._wrote_before_agy()}
        if folders := list(self.history.subagent_folders):
            found[Warn.SUBAGENT_WORKTREE.code] = f"A sub-agent's work is not in the patch, but in {sample(folders)}."
        return found

    def _answer(self) -> handoff.Answer:
        answer = handoff.answer_of(self.status, self.history)
        return answer._replace(text=self.review.summary if self.review else self.marked_answer or answer.text)

    def _response(self) -> str:
        answer = self._answer()
        parts = ["[Partial: agy did not finish.]" if answer.partial else "", answer.text, self.document]
        whole = "\n\n".join(part[: RESPONSE_LIMIT + 1] for part in parts if part)
        kept = whole
        while (excess := len(json.dumps(kept)) - RESPONSE_LIMIT) > 0:
            kept = kept[: -max(1, excess // 12)]  # No character takes more than 12 in JSON.
        return kept if kept == whole else kept + CUT_MARK

    def _keep_staged_prompt(self, prompt: str) -> str:
        kept = self.folder.beside_handoffs(self.history.run.conversation, "prompt.md")
        if (self.folder.staging / "prompt.md").exists():
            files.write_private(self._beside_handoffs("prompt.md"), prompt)
        shutil.rmtree(self.folder.staging, ignore_errors=True)
        return str(kept) if kept.exists() else ""

    def _beside_handoffs(self, name: str) -> Path:
        path = self.folder.beside_handoffs(self.history.run.conversation, name)
        files.make_folder(path.parent)
        return path


def _patch(findings: Findings) -> Iterator[Artifact]:
    if findings.patch_path and findings.patch_sha256:
        masked = masked_patch_file(Path(findings.patch_path).parent)
        yield Artifact("patch", str(masked) if masked.exists() else findings.patch_path, findings.patch_sha256)


def _without_secrets(step: Next) -> Next:
    """The command is stored, so a secret that the user typed into an option is masked, and they are told."""
    if step.call is None:
        return Next(mask(step.text))
    masked = Call(step.call.verb, tuple((name, mask(value)) for name, value in step.call.arguments))
    return step if masked == step.call else Next(f"{step.text} With the masked secret put back:".lstrip(), masked)
