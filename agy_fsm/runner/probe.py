"""The work of `preflight` and of the stages of `probe`: all that is checked and set up before a token is spent."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import files
from ..agy import host
from ..agy.settings import Saved
from ..isolation import copies
from ..isolation.stages import Isolation
from ..jobs.inheritance import Inheritance
from ..jobs.tracking import Tracking
from ..machine.events import Baselined, Passed
from ..machine.facts import Artifact
from ..machine.warnings import Warn
from ..masking import mask
from ..problem import Problem, invalid
from ..receipt.history import History
from ..receipt.reader import history_of
from ..receipt.writer import write_artifact
from ..request.values import Request
from ..store import claims, jobs
from ..store.folders import RunFolder
from ..store.homes import own_folders
from ..store.runs import stored_run
from ..workspace.git import Uncomparable, ask_users_git
from .briefing import Briefing
from .preflight import Cleared, clear
from .trust import check_trust


class Probe:
    """Each method that returns `Passed` is the work of one place, and raises a `Problem` to refuse the run."""

    cleared: Cleared  # once `preflight` has passed

    def __init__(self, request: Request, folder: RunFolder, saved: Saved) -> None:
        self._request, self._folder, self._saved, self._posture = request, folder, saved, request.terms.posture
        self._claim = claims.Claim()
        self._briefing: Briefing | None = None
        self._choosing_briefing = threading.Lock()
        self._recorded: tuple[Artifact, ...] = ()
        self._ours = self._own_files()
        self.isolation, self.tracking = Isolation(request, folder, self._ours), Tracking(folder, self._posture)

    def preflight(self) -> Passed:
        posture = self._posture
        files.write_private(self._folder.task, mask(self._request.task))
        self.cleared = clear(self._request, self._saved)
        edits = posture.mode == "accept-edits" or posture.skip_permissions or self._saved.always_proceeds
        workspace = "" if posture.isolate else posture.workspace
        self._stake(claims.Claim(self._request.terms.conversation, workspace, edits, posture.read_only))
        return Passed(self.cleared.agy.version, warnings=(*self._request.warnings, *self.cleared.warnings.items()))

    def check_trust(self) -> Passed:
        """A view shows agy the original's ignored files in its copy, so both are searched."""
        return self._trusted(self._posture.workspace, self._request.copy)

    def recheck_trust(self) -> Passed:
        return self._trusted(str(self.isolation.site.directory))

    def check_host(self) -> Passed:
        host.check_state_folder()
        host.check_loopback()
        return Passed()

    def isolate(self, stage: Callable[[], Passed]) -> Passed:
        """Does one of the isolation's stages."""
        try:
            return stage()
        except Uncomparable as why:
            raise self._needs_a_comparison(why) from why

    def snapshot(self) -> Passed:
        site, warnings = self.isolation.site, []
        if self._posture.isolate:
            copies.join(site.directory, self._folder)
        try:
            self.tracking.begin(site.directory, self._ours)
        except Uncomparable as why:
            if self._posture.scope or self._posture.isolate:
                raise self._needs_a_comparison(why) from why
            warnings.append(Warn.CHANGES_UNKNOWN.saying(str(why)))
        earlier = self._first_to_launch(self._request.job)
        # A copy stays at its commit, even if the job that it was made for has ended.
        began_in = earlier or (self._first_to_launch(self._request.continues) if self._request.copy else None)
        # Nor is it as it was before agy, while an earlier job's work waits in it.
        waiting = Inheritance.load(self._folder).runs if self._request.copy else ()
        first = self._first_to_launch(waiting[0]) if waiting and not earlier else earlier
        self.isolation.wait_until_ready()
        return Passed(
            directory=str(site.directory),
            seen_at="" if site.seen_at == site.directory else str(site.seen_at),
            warnings=tuple(warnings),
            commit=began_in.commit if began_in else self._head(),
            mid_job=first is not None,
            check_passed_before=self._passed_before(first),
        )

    def brief(self, baseline: Baselined | None) -> Passed:
        briefing, cleared = self._brief(mapped=True, baseline=baseline), self.cleared
        briefing.stage()
        if briefing.reads_by_rule and not self._saved.unreadable and cleared.agy.takes_settings():
            self.cleared = cleared._replace(sends_settings=True)  # Otherwise agy's own access to temp files must do.
        artifacts = self.record_prompt()
        if self._request.job:  # Only now, so that a refused run never passes for its job's latest.
            jobs.join(self._folder, self._request.job)
        return Passed(artifacts=artifacts)

    @property
    def briefing(self) -> Briefing:
        """The one that `brief` made; or for a run that was refused before that, one for the handoff to show."""
        return self._briefing or self._brief(mapped=False)

    def record_prompt(self) -> tuple[Artifact, ...]:
        """Stores the prompt and its attachments, once."""
        if not self._recorded:
            attachments = enumerate(self._request.attachments, 1)
            self._recorded = (
                write_artifact("prompt", self._folder.prompt, mask(self.briefing.prompt)),
                *(write_artifact("attachment", self._folder.attachment(n), each.text) for n, each in attachments),
            )
        return self._recorded

    def claim_conversation(self, conversation: str) -> None:
        if conversation != self._claim.conversation:
            self._stake(replace(self._claim, conversation=conversation))

    def _trusted(self, *folders: str) -> Passed:
        check_trust(map(Path, filter(None, (*folders, *self._posture.add_dirs))), self._posture, self._saved)
        return Passed()

    def _needs_a_comparison(self, why: Uncomparable) -> Problem:
        option = "--isolate" if self._posture.isolate else "--scope"
        advice = f"Ask the user to fix that, or whether to run without {option}."
        return invalid(f"{option} needs to compare the workspace, but {why}.", advice)

    @staticmethod
    def _first_to_launch(run_id: str) -> History | None:
        """Of that run's job."""
        run = stored_run(run_id)
        for folder in jobs.runs_of(run) if run else ():
            with suppress(Problem):
                if (history := history_of(folder)).run.turns:
                    return history
        return None

    def _passed_before(self, first: History | None) -> bool | None:
        """The job's first run of the check says nothing about another command."""
        is_the_same = first and first.run.terms.posture.verify.split() == mask(self._posture.verify).split()
        return first.run.check.passed_before if first and is_the_same else None

    def _head(self) -> str:
        try:
            answer = ask_users_git(Path(self._posture.workspace), "rev-parse", "--quiet", "--verify", "HEAD")
        except Uncomparable:
            return ""
        return answer.stdout.decode().strip()

    def _brief(self, mapped: bool, baseline: Baselined | None = None) -> Briefing:
        """The first one stands. After a cancel, `brief` may still be at work while the run is being published."""
        site, hidden = self.isolation.site, self.isolation.hidden
        briefing = Briefing(self._request, site, hidden, self._folder.staging, self._saved, mapped, baseline)
        with self._choosing_briefing:
            self._briefing = self._briefing or briefing
            return self._briefing

    def _stake(self, claim: claims.Claim) -> None:
        claims.stake(self._folder, claim)
        self._claim = claim

    def _own_files(self) -> list[Path]:
        """What we write ourselves, and must not take for a change if it lies in the workspace."""
        outputs = filter(None, (self._request.output, self._request.raw_output))
        ours = [*own_folders(), self._folder.staging, *map(Path, outputs)]
        return [path for path in ours if not Path(self._posture.workspace).is_relative_to(path)]
