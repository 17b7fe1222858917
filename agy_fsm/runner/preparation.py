"""The work of `preflight` and `probe`: all that is checked and set up before a token is spent."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .. import files
from ..agy import host, installation, settings
from ..agy.refusal import Refusal
from ..machine.events import Passed
from ..machine.status import Status
from ..machine.terms import Posture
from ..records import claims, copies
from ..records.store import RunFolder, own_folders
from ..records.text import our_command
from ..request.values import Request
from ..workspace.git import Uncomparable
from ..workspace.isolation import isolate
from ..workspace.snapshot import snapshot
from .briefing import Briefing

AUTO_APPROVAL = "auto-approves every tool call, and --sandbox does not contain that."


class Preparation:
    agy: Path

    def __init__(self, request: Request, folder: RunFolder) -> None:
        self._request, self._folder, self._posture = request, folder, request.terms.posture
        self._workspace = Path(self._posture.workspace)
        self._claim = claims.Claim()
        self.settings_to_send: settings.Saved | None = None
        self.briefing = Briefing.of(request, self._workspace, folder.staging)

    def preflight(self) -> Passed:
        posture, saved = self._posture, settings.load()
        files.write_private(self._folder.prompt, self.briefing.prompt)
        self.agy = installation.find(posture.agy_binary)
        version = installation.version(self.agy)
        warnings = dict(self._request.warnings)
        if saved.always_proceeds:
            warnings["always_proceed"] = f"agy's saved always-proceed setting {AUTO_APPROVAL}"
        if saved.unreadable:
            warnings["settings_unreadable"] = f"{saved.unreadable}."
        self.settings_to_send = saved if self._sends_settings(saved, version) else None
        check_trust(map(Path, (posture.workspace, *posture.add_dirs)), posture, saved)
        if self._request.copy and not saved.trusts(self._workspace):
            check_trust([Path(self._request.copy)], posture, saved)
        edits = posture.mode == "accept-edits" or posture.skip_permissions or saved.always_proceeds
        self._stake(claims.Claim(self._request.terms.conversation, "" if posture.isolate else posture.workspace, edits))
        return Passed(version, warnings=tuple(warnings.items()))

    def probe(self) -> Passed:
        host.check_state_folder()
        host.check_loopback()
        ours = [*own_folders(), self._folder.staging, *map(Path, filter(None, self._outputs))]
        ours = [path for path in ours if not self._workspace.is_relative_to(path)]
        directory = self._isolate(ours) if self._posture.isolate else self._workspace
        if staged := self.briefing.staged:
            staged.parent.mkdir(0o700)
            files.write_private(staged, self.briefing.prompt)
        try:
            snapshot(directory, self._folder.snapshot, [] if self._posture.isolate else ours)
        except Uncomparable as why:
            if self._posture.scope or self._posture.isolate:
                raise _needs_comparison("--scope" if self._posture.scope else "--isolate", why) from why
            return Passed(directory=str(directory), warnings=(("changes_unknown", str(why)),))
        return Passed(directory=str(directory))

    def claim_conversation(self, conversation: str) -> None:
        if conversation != self._claim.conversation:
            self._stake(replace(self._claim, conversation=conversation))

    @property
    def _outputs(self) -> tuple[str, str]:
        return self._request.output, self._request.raw_output

    def _sends_settings(self, saved: settings.Saved, version: str) -> bool:
        allow = self._posture.allow
        if allow and saved.unreadable:
            reason = f"--allow must be sent along with the saved permission rules, but {saved.unreadable}."
            raise Refusal(Status.INVALID_REQUEST, reason, "Ask the user to repair that file.")
        if saved.go_with(self._posture) and installation.takes_settings(self.agy):
            return True
        if allow:
            reason = f"--allow needs agy's --settings flag, which agy {version} lacks."
            raise Refusal(Status.AGY_VERSION_UNSUPPORTED, reason, "Ask the user to run `agy update`.")
        return False

    def _stake(self, claim: claims.Claim) -> None:
        try:
            claims.stake(self._folder, claim)
        except claims.Busy as busy:
            holder = busy.holder.run_id
            if busy.what == "conversation":
                status, reason = Status.CONVERSATION_BUSY, f"Run {holder} is still using this conversation."
            else:
                status, reason = Status.WORKSPACE_BUSY, f"Run {holder} is editing this workspace; wait, or --isolate."
            raise Refusal(status, reason, our_command("wait", holder)) from busy
        self._claim = claim

    def _isolate(self, ours: list[Path]) -> Path:
        try:
            if self._request.copy:
                directory = Path(self._request.copy)
            else:
                copy = copies.new_copy(self._folder)
                directory = isolate(self._workspace, copy / "workspace", ours)
            snapshot(self._workspace, self._folder.snapshot_of_original, ours)
        except Uncomparable as why:
            raise _needs_comparison("--isolate", why) from why
        copies.join(directory, self._folder)
        self.briefing = Briefing.of(self._request, directory, self._folder.staging)
        files.write_private(self._folder.prompt, self.briefing.prompt)
        return directory


def check_trust(directories: Iterable[Path], posture: Posture, saved: settings.Saved) -> None:
    if posture.trust_workspace or posture.skip_permissions:
        return
    for directory in directories:
        if (found := settings.startup_files(directory)) and not saved.trusts(directory):
            reason = f"agy would execute {' and '.join(map(str, found))} at start-up, unasked."
            advice = "Ask the user whether they trust what it runs; if so, add --trust-workspace."
            raise Refusal(Status.WORKSPACE_UNTRUSTED, reason, advice)


def _needs_comparison(option: str, why: Uncomparable) -> Refusal:
    reason = f"{option} needs to compare the workspace, but {why}."
    return Refusal(Status.INVALID_REQUEST, reason, f"Ask the user to fix that, or whether to run without {option}.")
