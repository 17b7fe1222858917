"""The checks of `preflight`: that there is an agy which can do what is asked, and that it will run nothing unasked."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..agy import installation, settings, sign_in, startup
from ..machine.status import Status
from ..machine.terms import Posture
from ..machine.warnings import Warn
from ..masking import reread_environment
from ..problem import Problem, invalid
from ..request.values import Request
from ..store.homes import writable_home

AUTO_APPROVAL = "auto-approves every tool call, and --sandbox does not contain that."
HOW_TO_ACKNOWLEDGE = "Tell the user. They alone may end this notice, with `agy-fsm doctor --acknowledge-terms`."
MOST_FILES_NAMED = 10


class Cleared(NamedTuple):
    agy: Path
    version: str
    sends_settings: bool
    warnings: dict[str, str]


def clear(request: Request, saved: settings.Saved) -> Cleared:
    """Raises a `Problem` if the run cannot start."""
    posture = request.terms.posture
    reread_environment()
    agy = installation.locate(posture.agy_binary, memory=writable_home() / "agy-answers.json")
    sends_settings = _sends_settings(posture, saved, agy)
    check_trust(map(Path, (posture.workspace, *posture.add_dirs)), posture, saved)
    if request.copy and not saved.trusts(Path(posture.workspace)):
        check_trust([Path(request.copy)], posture, saved)
    return Cleared(agy.path, agy.version, sends_settings, warnings_about(saved))


def warnings_about(saved: settings.Saved) -> dict[str, str]:
    """What the user should know of agy's own settings before it starts."""
    warnings = []
    if sign_in.route(saved) == "account" and not sign_in.terms_acknowledged():
        warnings.append(Warn.ACCOUNT_TERMS.saying(f"{sign_in.TERMS_NOTICE} {HOW_TO_ACKNOWLEDGE}"))
    if saved.always_proceeds:
        warnings.append(Warn.ALWAYS_PROCEED.saying(f"agy's saved always-proceed setting {AUTO_APPROVAL}"))
    if saved.unreadable:
        warnings.append(Warn.SETTINGS_UNREADABLE.saying(f"{saved.unreadable}."))
    return dict(warnings)


def check_trust(directories: Iterable[Path], posture: Posture, saved: settings.Saved) -> None:
    """Refuses start-up files, unless the user trusts the directory that agy is given or the one that holds them."""
    if posture.trust_workspace or posture.skip_permissions:
        return
    for directory in directories:
        holders = [] if saved.trusts(directory) else startup.searched_directories(directory)
        if found := [str(file) for holder in holders if not saved.trusts(holder) for file in startup.files_in(holder)]:
            more = f" and {len(found) - MOST_FILES_NAMED} more" if len(found) > MOST_FILES_NAMED else ""
            reason = f"At start-up agy would execute, unasked, what is in {', '.join(found[:MOST_FILES_NAMED])}{more}."
            advice = "Ask the user whether they trust what it runs; if so, add --trust-workspace."
            raise Problem(Status.WORKSPACE_UNTRUSTED, reason, advice)


def _sends_settings(posture: Posture, saved: settings.Saved, agy: installation.Installation) -> bool:
    if posture.allow and saved.unreadable:
        reason = f"--allow must be sent along with the saved permission rules, but {saved.unreadable}."
        raise invalid(reason, "Ask the user to repair that file.")
    if saved.go_with(posture) and agy.takes_settings():
        return True
    if posture.allow:
        reason = f"--allow needs agy's --settings flag, which agy {agy.version} lacks."
        raise Problem(Status.AGY_VERSION_UNSUPPORTED, reason, installation.UPDATE_ADVICE)
    return False
