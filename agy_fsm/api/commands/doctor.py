"""Every check that precedes a launch, made without launching."""

import os
from collections.abc import Callable
from pathlib import Path

from ...agy import account, host, installation, remedies, settings, sign_in
from ...agy.rule_mistakes import mistake_in
from ...isolation.view import support
from ...machine.status import Status
from ...machine.terms import Posture
from ...masking import mask
from ...problem import Problem
from ...process.tree import containment
from ...request import parsers
from ...runner.preflight import AUTO_APPROVAL, terms_warning
from ...runner.trust import check_trust
from ...store.homes import writable_home
from ...text import counted, shortened
from ...workspace.git import Uncomparable, locate
from ..reply import Reply, verb

Keys = dict[str, str | int]
LONGEST_RULE_LIST = 2000


@verb
def doctor(
    workspace: str = ".", agy_binary: str | None = None, quota: bool = False, acknowledge_terms: bool = False
) -> Reply:
    """Reports on all that a run needs. It writes nothing, apart from the acknowledgement when asked to."""
    posture = Posture(parsers.directory(parsers.Given("--workspace", workspace)), agy_binary=agy_binary or "")
    if acknowledge_terms:
        _refuse_agy_itself()
        sign_in.acknowledge_terms()
    examination = Examination(posture, quota)
    notices = [sign_in.TERMS_NOTICE] if acknowledge_terms else []
    return Reply(examination.keys, 3 if examination.failures else 0, notices=notices)


class Examination:
    def __init__(self, posture: Posture, with_quota: bool) -> None:
        self.keys: Keys = {}
        self.failures: list[Problem] = []
        saved, workspace = settings.load(), Path(posture.workspace)
        self._examine_agy(posture.agy_binary, with_quota)
        self.keys |= _sign_in(saved)
        if self.keys["sign_in"] == "api-key":
            self._check("api_key", _check_key)
        self._check("agy_state", host.check_state_folder)
        self._check("loopback", host.check_loopback)
        self._check("store", _store)
        self._check("workspace_hooks", lambda: check_trust([workspace], posture, saved))
        self.keys |= {"comparison": _comparison(workspace), "containment": containment()}
        self.keys |= {"view": support.state(support.why_no_view()), **_permissions(saved)}
        if self.failures:
            # A host's sandbox explains the other failures, such as an agy that cannot start in it.
            first = min(self.failures, key=lambda problem: problem.status != Status.HOST_SANDBOX_BLOCKED)
            self.keys |= {"reason": first.reason, "next": first.next, "status": first.status}
        else:
            unchecked = "" if with_quota else " --quota checks the sign-in too."
            self.keys |= {"next": f"A run could start.{unchecked}", "status": "READY"}

    def _examine_agy(self, named: str, with_quota: bool) -> None:
        try:
            agy = installation.locate(named)
        except Problem as problem:
            self._fail("agy" if problem.status == Status.AGY_NOT_FOUND else "agy_version", problem)
            return
        self.keys |= {"agy": str(agy.path), "agy_version": agy.version}
        self._check("allow_option", lambda: "works" if agy.takes_settings() else "needs a newer agy")
        if with_quota and self._check("signed_in", lambda: f"ok, {counted(account.count_models(agy.path), 'model')}"):
            self._check("quota", lambda: "; ".join(account.quota(agy.path)) or "unknown: agy's answer had no figures")

    def _check(self, name: str, check: Callable[[], object]) -> bool:
        try:
            self.keys[name] = str(check() or "ok")
        except Problem as problem:
            self._fail(name, problem)
            return False
        return True

    def _fail(self, name: str, problem: Problem) -> None:
        self.failures.append(problem)
        self.keys |= {name: f"FAILED: {problem.reason}", f"{name}_fix": problem.next}


def _sign_in(saved: settings.Saved) -> Keys:
    route = sign_in.route(saved)
    if route != "account":
        return {"sign_in": route}
    terms = "acknowledged" if sign_in.terms_acknowledged() else terms_warning()
    return {"sign_in": route, "account_terms": terms}


def _check_key() -> None:
    if not os.environ.get("GEMINI_API_KEY"):
        raise Problem(
            Status.AUTH_REQUIRED, "agy is set to use an API key, but GEMINI_API_KEY is not set.", remedies.SET_KEY
        )


def _store() -> Path:
    _refuse_agy_itself()
    return writable_home()


def _refuse_agy_itself() -> None:
    if running := os.environ.get(installation.RUN_ID_VARIABLE):
        raise Problem(Status.INVALID_REQUEST, f"This is agy itself, in run {running}.", "Do the task yourself.")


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
        f"permissions_{name}": shortened(mask(", ".join(map(str, saved.rules(name) or ["none"]))), LONGEST_RULE_LIST)
        for name in settings.RULE_LISTS
    }
    rules = (rule for name in settings.RULE_LISTS for rule in saved.rules(name))
    if mistaken := [f"{rule} should be {mistake.right}" for rule in rules if (mistake := mistake_in(rule))]:
        text = f"These saved rules do not match what they seem to: {'; '.join(mistaken)}"
        keys["permissions_mistaken"] = shortened(mask(text), LONGEST_RULE_LIST)
    if saved.always_proceeds:
        keys["always_proceed"] = f"This saved setting {AUTO_APPROVAL}"
    return keys
