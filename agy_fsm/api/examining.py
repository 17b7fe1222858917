"""Every check that precedes a launch, made without launching."""

import os
from collections.abc import Callable
from pathlib import Path

from ..agy import account, host, installation, settings
from ..machine.status import Status
from ..machine.terms import Posture
from ..problem import Problem
from ..process.tree import containment
from ..request import parsers
from ..runner.preflight import AUTO_APPROVAL, check_trust
from ..store.homes import writable_home
from ..text import counted
from ..workspace.git import Uncomparable, locate
from .reply import Reply, verb

Keys = dict[str, str | int]


@verb
def doctor(
    workspace: str = ".", agy_binary: str | None = None, quota: bool = False, acknowledge_terms: bool = False
) -> Reply:
    posture = Posture(parsers.directory(parsers.Given("--workspace", workspace)), agy_binary=agy_binary or "")
    examination = Examination(posture, quota)
    return Reply(examination.keys, 3 if examination.failures else 0)


class Examination:
    def __init__(self, posture: Posture, with_quota: bool) -> None:
        self.keys: Keys = {}
        self.failures: list[Problem] = []
        saved, workspace = settings.load(), Path(posture.workspace)
        if self._check("agy", lambda: installation.find(posture.agy_binary)):
            self._examine_agy(Path(str(self.keys["agy"])), with_quota)
        self._check("agy_state", host.check_state_folder)
        self._check("loopback", host.check_loopback)
        self._check("store", _store)
        self._check("workspace_hooks", lambda: check_trust([workspace], posture, saved))
        self.keys |= {"comparison": _comparison(workspace), "containment": containment(), **_permissions(saved)}
        if self.failures:
            first = self.failures[0]
            self.keys |= {"reason": first.reason, "next": first.next, "status": first.status}
        else:
            unchecked = "" if with_quota else " --quota checks the sign-in too."
            self.keys |= {"next": f"A run could start.{unchecked}", "status": "READY"}

    def _examine_agy(self, agy: Path, with_quota: bool) -> None:
        if not self._check("agy_version", lambda: installation.version(agy)):
            return
        self._check("allow_option", lambda: "works" if installation.takes_settings(agy) else "needs a newer agy")
        if with_quota and self._check("sign_in", lambda: f"ok, {counted(account.count_models(agy), 'model')}"):
            self._check("quota", lambda: "; ".join(account.quota(agy)) or "unknown: agy's answer had no figures")

    def _check(self, name: str, check: Callable[[], object]) -> bool:
        try:
            self.keys[name] = str(check() or "ok")
        except Problem as problem:
            self.failures.append(problem)
            self.keys |= {name: f"FAILED: {problem.reason}", f"{name}_fix": problem.next}
            return False
        return True


def _store() -> Path:
    if running := os.environ.get(installation.RUN_ID_VARIABLE):
        raise Problem(Status.INVALID_REQUEST, f"This is agy itself, in run {running}.", "Do the task yourself.")
    return writable_home()


def _comparison(workspace: Path) -> str:
    try:
        repository = locate(workspace)
    except Uncomparable as why:
        return f"unavailable, since {why}"
    return f"git repository {repository.root}" if repository else "plain folder, compared if it is small enough"


def _permissions(saved: settings.Saved) -> Keys:
    if saved.unreadable:
        return {"permissions": f"unknown, since {saved.unreadable}"}
    keys: Keys = {
        f"permissions_{name}": ", ".join(map(str, saved.permissions.get(name) or ["none"]))
        for name in settings.RULE_LISTS
    }
    if saved.always_proceeds:
        keys["always_proceed"] = f"This saved setting {AUTO_APPROVAL}"
    return keys
