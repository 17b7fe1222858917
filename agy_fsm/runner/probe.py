"""The work of `preflight` and `probe`: all that is checked and set up before a token is spent."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import files
from ..agy import host
from ..agy.settings import Saved
from ..isolation.site import Site
from ..jobs.tracking import Tracking
from ..machine.events import Passed
from ..machine.facts import Artifact
from ..machine.warnings import Warn
from ..masking import mask
from ..problem import Problem, invalid
from ..receipt.reader import history_of
from ..receipt.writer import write_artifact
from ..request.values import Request
from ..store import claims, jobs
from ..store.folders import RunFolder
from ..store.homes import own_folders
from ..store.runs import stored_run
from ..workspace.git import Uncomparable, ask_users_git
from .briefing import Briefing
from .preflight import Cleared, check_trust, clear


class Preparation:
    cleared: Cleared  # once `preflight` has passed

    def __init__(self, request: Request, folder: RunFolder, saved: Saved) -> None:
        self._request, self._folder, self._saved, self._posture = request, folder, saved, request.terms.posture
        self._claim = claims.Claim()
        self._briefing: Briefing | None = None
        self._choosing_briefing = threading.Lock()
        self._recorded: tuple[Artifact, ...] = ()
        self.site, self.tracking = Site(request, folder), Tracking(folder, self._posture)

    def preflight(self) -> Passed:
        posture = self._posture
        files.write_private(self._folder.task, mask(self._request.task))
        self.cleared = clear(self._request, self._saved)
        edits = posture.mode == "accept-edits" or posture.skip_permissions or self._saved.always_proceeds
        workspace = "" if posture.isolate else posture.workspace
        self._stake(claims.Claim(self._request.terms.conversation, workspace, edits, posture.read_only))
        return Passed(self.cleared.version, warnings=(*self._request.warnings, *self.cleared.warnings.items()))

    def probe(self) -> Passed:
        host.check_state_folder()
        host.check_loopback()
        site, ours, warnings = self.site, self._own_files(), {}
        try:
            warnings = site.open(ours)
            self.tracking.begin(site.directory, ours)
        except Uncomparable as why:
            if self._posture.scope or self._posture.isolate:
                option = "--isolate" if self._posture.isolate else "--scope"
                advice = f"Ask the user to fix that, or whether to run without {option}."
                raise invalid(f"{option} needs to compare the workspace, but {why}.", advice) from why
            warnings[Warn.CHANGES_UNKNOWN.code] = str(why)
        self._brief(mapped=True).stage()
        artifacts = self.record_prompt()
        if self._request.job:  # Only now, so that a refused run never passes for its job's latest.
            jobs.join(self._folder, self._request.job)
        seen_at = "" if site.seen_at == site.directory else str(site.seen_at)
        said = tuple(warnings.items())
        return Passed("", str(site.directory), said, seen_at, site.can, site.no_view, self._commit(), artifacts)

    @property
    def briefing(self) -> Briefing:
        """The one that `probe` made; or for a run that was refused before that, one for the handoff to show."""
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

    def check_trust_again(self) -> None:
        """An earlier turn may have written start-up files, which the next launch would execute."""
        check_trust([self.site.directory, *map(Path, self._posture.add_dirs)], self._posture, self._saved)

    def claim_conversation(self, conversation: str) -> None:
        if conversation != self._claim.conversation:
            self._stake(replace(self._claim, conversation=conversation))

    def _brief(self, mapped: bool) -> Briefing:
        """The first one stands. After a cancel, `probe` may still be at work while the run is being published."""
        briefing = Briefing(self._request, self.site, self._folder.staging, self._saved, mapped)
        with self._choosing_briefing:
            self._briefing = self._briefing or briefing
            return self._briefing

    def _commit(self) -> str:
        """The one that the job started from. Later runs of the job keep it, wherever HEAD has moved."""
        with suppress(Problem, Uncomparable):
            if self._request.job or self._request.copy:
                earlier = stored_run(self._request.job or self._request.continues)
                return history_of(earlier).commit if earlier else ""
            answer = ask_users_git(Path(self._posture.workspace), "rev-parse", "--quiet", "--verify", "HEAD")
            return answer.stdout.decode().strip()
        return ""

    def _stake(self, claim: claims.Claim) -> None:
        claims.stake(self._folder, claim)
        self._claim = claim

    def _own_files(self) -> list[Path]:
        """What we write ourselves, and must not take for a change if it lies in the workspace."""
        outputs = filter(None, (self._request.output, self._request.raw_output))
        ours = [*own_folders(), self._folder.staging, *map(Path, outputs)]
        return [path for path in ours if not Path(self._posture.workspace).is_relative_to(path)]
