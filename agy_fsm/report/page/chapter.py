"""One run of an exported job, in the shapes that the page's templates lay out."""

from collections import Counter
from functools import cached_property
from pathlib import Path

from ...machine.facts import Report
from ...machine.findings import Findings
from ...machine.status import Status
from ...machine.warnings import Warn
from ...masking import mask
from ...receipt.artifacts import PATCH, PROMPT, CheckedFile, Condition
from ...receipt.opinion import Opinion
from ...receipt.trail import Deed
from ...text import shortened
from ..handoff import answer_of
from ..outcomes import OUTCOMES, advise
from . import authority, diff, grounds, picture
from .words import Excerpt, excerpt

MOST_STEPS, STEPS_IN_A_PART, MOST_STAYS = 20_000, 250, 200
_WARNINGS = {warning.code: warning.value.text for warning in Warn}


class Chapter:
    def __init__(self, number: int, folder: Path, opinion: Opinion) -> None:
        audit = opinion.audit
        assert audit.header
        assert audit.history
        self.number, self.folder, self.opinion = number, folder, opinion
        self.header, self.history, self.trail = audit.header, audit.history, audit.trail
        self.report = self.trail.published.report if self.trail.published else Report()
        self.findings = self.history.run.findings or Findings()
        self.milliseconds, self.tokens = audit.last.at, self.history.run.spent.tokens
        self.is_format_1 = self.header.format == 1

        self.powers = list(authority.powers(self.header))
        self.bounds = authority.bounds(self.header, self.history.can)
        self.grounds = [] if audit.problem else list(grounds.grounds(audit, self.status))
        self.picture, self.stays = picture.draw(self.trail.stays), self.trail.stays[:MOST_STAYS]
        self.check = mask(self.header.posture.verify)  # Format 1 stored it, its output and the prompt unmasked.

    @property
    def anchor(self) -> str:
        return f"run-{self.number}"

    @property
    def launched(self) -> bool:
        """Whether agy was started, or may have been after the damage in a receipt."""
        return bool(self.history.run.turns or self.opinion.audit.problem)

    # What was asked

    @cached_property
    def prompt(self) -> str:
        return mask(self._read(PROMPT))

    @cached_property
    def task(self) -> Excerpt:
        """The caller's own words in the prompt. If those imitate what follows them, too much is shown, never less."""
        rest = self.prompt.partition("\nTask:\n")[2] or self.prompt
        workspace = f"\n\nWorkspace: {self.history.seen_at}"
        return excerpt(rest.rpartition(workspace)[0] or rest, 10_000)

    @property
    def title(self) -> str:
        return shortened(self.task.text.strip().partition("\n")[0], 110) or f"Run {self.header.run_id}"

    @property
    def prompts(self) -> dict[str, Excerpt]:
        """All that agy was told, by the name of its file."""
        texts = {file.name: mask(self._read(file.name)) for file in self.opinion.files if file.role == "prompt"}
        return {name: excerpt(text) for name, text in texts.items() if text}

    # The verdict

    @property
    def status(self) -> str:
        if self.opinion.audit.problem:
            return "UNKNOWN"
        return self.opinion.verdict or self.history.status_if_unfinished

    @property
    def tone(self) -> str:
        if self.status == Status.SUCCESS:
            return "good"
        return "bad" if self.status in (*grounds.FAULTY_WORK, Status.ERROR, "UNKNOWN") else "unsure"

    @property
    def reason(self) -> str:
        if problem := self.opinion.audit.problem:
            return f"The receipt disagrees at line {problem.row}, and this page shows only what comes before it."
        return self.report.reason or mask(advise(Status(self.status), self.history)[0])

    @property
    def warnings(self) -> dict[str, str]:
        texts = _WARNINGS | self.history.warnings
        return {code: texts.get(code, "") for code in self.report.warnings or self.history.warnings}

    @property
    def diagnostics(self) -> Excerpt:
        return excerpt(mask("\n".join(self.history.diagnostics)))

    # What agy did

    @cached_property
    def answer(self) -> tuple[Excerpt, bool]:
        """What agy said, and whether that is less than its whole answer."""
        answer = answer_of(Status(self.status) if self.status in OUTCOMES else Status.ABANDONED, self.history)
        return excerpt(answer.text), answer.partial

    @property
    def answer_is_json(self) -> bool:
        return bool(self.header.posture.json_schema)

    def from_the_workspace(self, target: str) -> str:
        """A step's target without the folder that agy worked in, if it is a path there."""
        place = self.history.seen_at
        return target[len(place) + 1 :] if place and target.startswith((f"{place}/", f"{place}\\")) else target

    @property
    def tools(self) -> list[tuple[str, int]]:
        return Counter(deed.tool for deed in self.trail.deeds).most_common(12)

    @property
    def mishaps(self) -> list[Deed]:
        return [deed for deed in self.trail.deeds if not deed.went_well]

    @property
    def targets(self) -> dict[str, list[tuple[str, int]]]:
        """The distinct targets of the tools, each with how often it was named."""
        counts: dict[str, Counter[str]] = {tool: Counter() for tool, _ in self.tools}
        for deed in self.trail.deeds:
            if deed.target and deed.tool in counts:
                counts[deed.tool][self.from_the_workspace(deed.target)] += 1
        return {tool: sorted(targets.items()) for tool, targets in counts.items() if targets}

    @property
    def parts(self) -> list[list[Deed]]:
        deeds = self.trail.deeds[:MOST_STEPS]
        return [deeds[start : start + STEPS_IN_A_PART] for start in range(0, len(deeds), STEPS_IN_A_PART)]

    # What changed

    @property
    def patch_file(self) -> CheckedFile | None:
        return next((file for file in self.opinion.files if file.name == PATCH), None)

    @cached_property
    def diff(self) -> diff.Diff:
        if not self._has(PATCH):
            return diff.Diff()
        with (self.folder / PATCH).open("rb") as patch:
            return diff.parse(patch)

    def _has(self, name: str) -> bool:
        absent = (Condition.ELSEWHERE, Condition.MISSING, Condition.UNREADABLE)
        return any(file.name == name and file.condition not in absent for file in self.opinion.files)

    def _read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode(errors="replace") if self._has(name) else ""
